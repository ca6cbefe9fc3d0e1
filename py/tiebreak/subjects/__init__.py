"""The nine programs of Rungta and Mercer's study (SPIN 2007), each with a known concurrency bug.

Each function takes the study's parameters in order, and `fixed=True` for a repaired program.
Eight follow the Java programs of Dwyer, Person and Elbaum (FSE 2006), without the data that never
affects control. The repairs and the preferred threads are Tiebreak's own.
"""

from ._airline import airline
from ._barbershop import barbershop
from ._buffers import piper, prod_cons
from ._events import clean, rax_extended
from ._races import reorder, two_stage, wrong_lock

__all__ = [
    "airline",
    "barbershop",
    "clean",
    "piper",
    "prod_cons",
    "rax_extended",
    "reorder",
    "two_stage",
    "wrong_lock",
]
