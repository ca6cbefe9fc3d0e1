"""The version, in a module of its own, so that importing the package loads no compiled code."""

from .._native import VERSION

__version__ = VERSION
