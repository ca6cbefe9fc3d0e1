"""Tiebreak searches a state space for a counterexample.

>>> import tiebreak as tb
>>> model = tb.Model(1, lambda n: [("double", n * 2), ("add 3", n + 3)], goal=lambda n: n == 10)
>>> [step.label for step in tb.check(model, strategy="bfs").trace]
['double', 'add 3', 'double']
"""

import lazy_loader

# Each name of `__init__.pyi` is imported when it is first used, so that a command starts sooner.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
