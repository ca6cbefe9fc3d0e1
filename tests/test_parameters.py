"""What a model's function gets for a value that was typed on a command line."""

import inspect
import math

import pytest

import tiebreak as tb
from tiebreak._load.parameters import Typed, fitted


def model(
    anything, fixed=False, size=3, rate=0.5, mode="fast", safe: "bool | None" = None, pair=()
):
    pass


def read(param):
    name, _, text = param.partition("=")
    return fitted(inspect.signature(model), {name: Typed(text)})[name]


@pytest.mark.parametrize(
    ("param", "meant"),
    [
        ("fixed=false", False),
        ("fixed=TRUE", True),
        ("fixed=no", False),
        ("fixed=Off", False),
        ("safe=yes", True),
        ("size=1e3", 1000),
        ("size=007", 7),
        ("size=none", None),
        ("rate=1e3", 1000.0),
        ("rate=inf", math.inf),
        ("mode=off", "off"),
        ("mode=none", "none"),
        ("anything=false", False),
        ("anything=null", None),
        ("anything=[1, 2]", [1, 2]),
        ("pair=False,True", (False, True)),
        ("anything=tso", "tso"),
        ("anything='no'", "no"),
    ],
)
def test_values(param, meant):
    assert (read(param), type(read(param))) == (meant, type(meant))


@pytest.mark.parametrize(
    "param",
    [
        "fixed=",
        "fixed=flase",
        "fixed='False'",
        "size=ten",
        "anything=no",
        "anything=[true, false]",
        "anything=false,false",
        "pair=a,b",
        "fixed=False,",
    ],
)
def test_doubtful_values_are_refused(param):
    with pytest.raises(tb.UsageError, match=f"the parameter {param.partition('=')[0]} must be"):
        read(param)
