"""What the tests of scenarios share."""

import threading

import tiebreak as tb


def check(function, longest_delay=float("inf"), **options):
    scenario = tb.Scenario(function, longest_delay=longest_delay)
    return tb.check(scenario, **{"seed": 1, "max_seconds": 120} | options)


def outcomes(function, **options):
    """All that it can return."""
    seen = set()
    result = check(lambda: seen.add(function()), **options)
    assert result.verdict == "exhausted", result
    return seen


def beside(function, other):
    """What `other` returns while `function` runs."""
    thread = threading.Thread(target=function)
    thread.start()
    try:
        return other()
    finally:
        thread.join()
