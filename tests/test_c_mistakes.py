"""Slips in a C model that a search or an audit should find."""

import pytest
from conftest import ROOT

import tiebreak as tb

NONE, LEFTOVERS, POINTER, STATIC_SCRATCH, LOCKED_SCRATCH = 0, 3, 4, 5, 6


@pytest.fixture
def careless(plugin):
    library = plugin(ROOT / "tests/c/careless_plugin.c")
    return lambda fault, **more: tb.load(library, params={"fault": fault, **more})


def reasons(report):
    return " | ".join(witness.reason for witness in report.witnesses)


@pytest.mark.parametrize("printer", [0, 1])
def test_an_audit_finds_padding_that_repeats_at_every_call(careless, printer):
    report = tb.audit(careless(LEFTOVERS, printer=printer))
    assert report.grade == "NonDet"
    assert "states differ in bytes 1-3 " in reasons(report)


def test_an_address_is_flagged_and_a_change_behind_it_is_an_error(careless):
    assert "bytes 8-15 of a state hold an address" in reasons(tb.audit(careless(POINTER)))
    for cell in 0, 5:
        with pytest.raises(tb.ModelError, match="memory that byte 8 of its state points to"):
            tb.explore(careless(POINTER, cell=cell))


def test_a_false_claim_to_be_thread_safe_is_caught(careless):
    model = careless(STATIC_SCRATCH)
    assert tb.explore(model, workers=1).states == 100
    assert "not thread_safe" in reasons(tb.audit(model))
    for _ in range(5):
        with pytest.raises(tb.ModelError, match="says that it is thread_safe"):
            tb.explore(model, workers=2)


@pytest.mark.parametrize("fault", [NONE, LOCKED_SCRATCH])
def test_a_careful_model_is_not_accused(careless, fault):
    assert tb.audit(careless(fault, printer=0)).grade == "Det"
    assert tb.explore(careless(fault), workers=2).states == 100
