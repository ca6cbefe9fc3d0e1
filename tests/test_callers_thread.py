"""A model behaves on the search's threads as it would on the caller's, or is refused."""

import asyncio
import contextlib
import contextvars
import decimal
import os
import sqlite3
import threading
import uuid
from decimal import Decimal
from pathlib import Path

import pytest
from conftest import python
from scenario_checks import beside, check, outcomes

import tiebreak as tb

USER = contextvars.ContextVar("user")


def test_every_worker_of_a_spec_rounds_as_the_caller_does():
    spec = tb.Spec(a=0, b=0)
    seen = set()

    @spec.action(name="ab")
    def count(g, name):
        seen.add((threading.get_ident(), Decimal("2.665").quantize(Decimal("0.01"))))
        setattr(g, name, (g.a + g.b + 1) % 150)

    spec.always("small", lambda g: g.a < 150)
    with decimal.localcontext() as context:
        context.rounding = decimal.ROUND_HALF_UP
        assert tb.check(spec, workers=2).verdict == "exhausted"
    assert {rounded for _, rounded in seen} == {Decimal("2.67")}
    assert len(seen) > 1


def test_only_the_first_thread_of_a_scenario_has_the_callers_values():
    own = threading.local()
    own.tenant = "acme"

    def values():
        return USER.get(None), getattr(own, "tenant", None), decimal.getcontext().prec

    def scenario():
        first, others = values(), []
        beside(lambda: others.append(values()[1]), int)
        USER.set("bob")
        own.tenant, decimal.getcontext().prec = "other", 9
        return first, *others

    token = USER.set("ada")
    with decimal.localcontext() as context:
        context.prec = 3
        assert outcomes(scenario) == {(("ada", "acme", 3), None)}
        assert values() == ("ada", "acme", 3)
    USER.reset(token)


def test_the_callers_event_loop_and_connection_are_refused():
    with (
        contextlib.closing(asyncio.new_event_loop()) as loop,
        pytest.raises(tb.ModelError, match="event loop does that was made outside"),
    ):
        check(lambda: loop.run_until_complete(loop.create_future()))
    with (
        contextlib.closing(sqlite3.connect(":memory:")) as base,
        pytest.raises(tb.ModelError, match="connection that was opened outside"),
    ):
        check(lambda: base.execute("select 1"))


def test_computing_with_a_uuid_gives_no_proof():
    assert check(lambda: uuid.uuid4().int % 3 > 0).reason == "sampled_inputs"


def test_a_thread_that_was_left_in_c_does_not_abort_the_exit():
    code = """
import ctypes, os, time, tiebreak as tb
class Late:
    def __del__(self, sleep=time.sleep):
        sleep(2)
sleep, os.late = ctypes.CDLL(None).usleep, Late()
try:
    tb.check(tb.Scenario(lambda: sleep(3_500_000)))
except tb.ModelError:
    print("refused")
"""
    assert python(code).stdout == "refused\n"


@pytest.mark.parametrize("workers", ["auto", 2])
def test_a_spec_keeps_the_callers_local_values(workers):
    settings, spec = threading.local(), tb.Spec(x=0, y=0)
    settings.corner = 280
    spec.action(lambda g, axis: setattr(g, axis, (g[axis] + 1) % 300), name="move", axis="xy")
    spec.always("inside", lambda g: not g.x == g.y == getattr(settings, "corner", -1))
    assert tb.check(spec, workers=workers, minimize=None).verdict == "found"


def test_each_model_of_an_experiment_keeps_its_own_folder_and_precision(tmp_path):
    def maker(limit, digits):
        def make():
            (tmp_path / str(limit)).mkdir(exist_ok=True)
            os.chdir(tmp_path / str(limit))
            Path("limit").write_text(str(limit))
            if digits:
                decimal.getcontext().prec = digits
            return tb.Model(0, lambda n: [], always=is_right)

        return make

    def is_right(_):
        return Path("limit").read_text() != "1" and Decimal(100) + 1 == 101

    before = os.getcwd(), decimal.getcontext().prec
    models = {"folder": maker(1, None), "precision": maker(2, 2), "right": maker(3, None)}
    rows = tb.experiment(models, {"auto": {}}, 1).rows
    assert {row.model for row in rows if row.verdict == "found"} == {"folder", "precision"}
    assert [row.verdict for row in rows].count("exhausted") == 1
    assert (os.getcwd(), decimal.getcontext().prec) == before
