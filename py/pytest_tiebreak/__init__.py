"""Tiebreak's plug-in for pytest, which searches the schedules of each test that is marked for it.

It is a package of its own, so that Tiebreak is imported only when such a test runs.
"""

import contextvars
import copy
import functools
import hashlib
import inspect
import unittest
from collections.abc import Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    import tiebreak as tb

_DEFAULT_SECONDS = 5.0
_VERDICT = "tiebreak"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tiebreak")
    about = "the most seconds to search each test, whatever its mark says"
    group.addoption("--tiebreak-seconds", type=float, metavar="N", help=about)
    group.addoption("--tiebreak-seed", type=int, metavar="N", help="repeat the search of this seed")


def pytest_configure(config: pytest.Config) -> None:
    about = "run the test under many schedules. It takes longest_delay and the options of tb.check"
    config.addinivalue_line("markers", f"tiebreak(**options): {about}")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    mark = item.get_closest_marker("tiebreak")
    if mark is None or not isinstance(item, pytest.Function):
        yield
        return
    test = item.obj

    def searched(*arguments: Any, **fixtures: Any) -> None:
        __tracebackhide__ = True
        if mark.args:
            raise TypeError(f"the mark tiebreak takes only keywords, not {mark.args[0]!r}")
        _search(item, _one_run(item, test, arguments, fixtures), dict(mark.kwargs))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(item, "obj", searched)
        if inspect.iscoroutinefunction(test) and not isinstance(item.instance, unittest.TestCase):
            # pytest-asyncio would run it on a loop of its own.
            patch.setattr(item, "runtest", functools.partial(pytest.Function.runtest, item))
        yield


def _one_run(
    item: pytest.Function, test: Any, arguments: tuple[Any, ...], fixtures: dict[str, Any]
) -> Callable[[], object]:
    """A test's class is set up for each run, on a copy of its instance."""
    instance = item.instance

    def in_test_case() -> None:
        case = copy.copy(instance)
        vars(case).pop(item.name, None)
        vars(case).update(_outcome=None, _cleanups=[], _asyncioRunner=None, _asyncioTestLoop=None)
        vars(case).update(_asyncioTestContext=contextvars.copy_context())
        try:
            case.debug()
        finally:
            # After a failure, its finalizer would run the loop when the run is over.
            vars(case).update(_asyncioRunner=None, _asyncioTestLoop=None)

    def in_class() -> None:
        own = copy.copy(instance)

        def call(name: str) -> None:
            if method := getattr(own, name, None):
                method(*[test][: method.__code__.co_argcount - 1])

        call("setup_method")
        if inspect.iscoroutine(answer := test.__func__(own, *arguments, **fixtures)):
            asyncio.run(answer)
        call("teardown_method")

    if isinstance(instance, unittest.TestCase):
        return in_test_case
    if hasattr(instance, "setup_method") and inspect.ismethod(test):
        import asyncio

        return in_class
    return functools.partial(test, *arguments, **fixtures)


def _saved_trace(item: pytest.Item) -> Path | None:
    cache = getattr(item.config, "cache", None)
    name = hashlib.sha256(item.nodeid.encode()).hexdigest()[:16]
    return Path(cache.mkdir("tiebreak")) / f"{name}.json" if cache else None


def _replayed(scenario: "tb.Scenario", saved: Path | None) -> "tb.Result | None":
    """The last failure, if it still happens."""
    import tiebreak as tb

    if saved is None or not saved.exists():
        return None
    try:
        result = tb.replay(scenario, saved)
        if result.verdict == "found":
            return result
    except tb.UsageError:
        pass  # The code has changed, or the file is damaged.
    saved.unlink(missing_ok=True)
    return None


def _search(item: pytest.Function, test: Callable[[], object], options: dict[str, Any]) -> None:
    __tracebackhide__ = True
    import tiebreak as tb

    own = {name: options.pop(name) for name in ("longest_delay",) if name in options}
    scenario, saved = tb.Scenario(test, name=item.name, **own), _saved_trace(item)
    flags = {"max_seconds": "tiebreak_seconds", "seed": "tiebreak_seed"}
    given = {name: item.config.getoption(flag) for name, flag in flags.items()}
    given = {name: value for name, value in given.items() if value is not None}
    options = {"max_seconds": _DEFAULT_SECONDS, "progress": False} | options | given
    try:
        earlier = _replayed(scenario, saved)
        result = tb.check(scenario, **options) if earlier is None else earlier
    except tb.ModelError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    item.user_properties.append((_VERDICT, str(result.verdict)))
    if result.trace is None:
        if not result.stats.runs:
            why = "The test hangs, or needs a larger max_seconds"
            pytest.fail(f"not one run ended before the search did. {why}", pytrace=False)
        return
    lines = [result.trace._summary()]
    if saved:
        result.trace.save(saved)
        lines.append(f"This schedule is in {saved}, and is tried first in the next run.")
    schedule = "\n".join(lines)
    if scenario.error is None:
        pytest.fail(f"{result.property}\n{schedule}", pytrace=False)
    item.add_report_section("call", "schedule", schedule)
    raise scenario.error


def pytest_terminal_summary(terminalreporter: Any) -> None:
    passed = terminalreporter.stats.get("passed", [])
    verdicts = [value for each in passed for key, value in each.user_properties if key == _VERDICT]
    if verdicts:
        proved = verdicts.count("exhausted")
        unproved = f"{len(verdicts) - proved} searched in part"
        terminalreporter.write_line(f"tiebreak: {proved} proved for every schedule, {unproved}")
