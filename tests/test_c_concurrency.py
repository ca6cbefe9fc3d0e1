"""Small concurrent C programs get the verdicts that they state."""

import html
import re

import pytest
from c_cases import PROPERTIES, all_states, case, check, declared

import tiebreak as tb

BUGS = declared("BUG")


@pytest.mark.parametrize(("name", "violated", "words"), BUGS, ids=[bug[0] for bug in BUGS])
def test_a_bug_is_found_and_its_repair_is_proved(name, violated, words):
    result = check(case(name), strategy="bfs")
    assert (result.verdict, result.property) == ("found", violated), result
    # The first line names every global, and a quoted BUG has the words too.
    # The HTML table has what the text has, and wraps nothing. Its second row is the start.
    rows = result.trace._repr_html_().split("</tr>", 2)[2]
    assert words in re.sub(r'BUG\(.*?"\)', "", html.unescape(re.sub("<.*?>", "\n", rows)))
    repaired = check(case(name, "fixed"))
    assert repaired.verdict == "exhausted", repaired
    assert repaired.checked == PROPERTIES


@pytest.mark.parametrize("name", [name for (name,) in declared("PROOF")])
def test_a_correct_program_is_proved(name):
    result = check(case(name))
    assert result.verdict == "exhausted", result


@pytest.mark.parametrize(("name", "reason"), declared("GAP"))
def test_what_was_not_checked_is_not_proved(name, reason):
    result = check(case(name))
    assert (result.verdict, result.reason) == ("inconclusive", reason), result
    if reason != "program_limit":
        assuming = check(case(name, sequential_consistency=True))
        assert (assuming.verdict == "exhausted") == (reason == "weak_memory")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("assembly", "assembly"),
        ("unknown_call", "nobody_defines_this"),
        ("lock_that_prefers_writers", "prefers writers"),
    ],
)
def test_what_is_not_understood_is_an_error_once_it_is_reached(name, words):
    with pytest.raises(tb.ModelError, match=words) as caught:
        check(case(name))
    assert re.search(r"traps\.c:\d+", str(caught.value))
    assert check(case(name, "fixed")).verdict == "exhausted"


def test_a_copy_of_a_struct_tears_when_races_are_left_out():
    assert check(case("torn_copy"), properties=["assertion"]).property == "assertion"
    assert check(case("torn_copy", "fixed")).verdict == "exhausted"


def test_a_property_that_is_left_out_is_not_reported():
    others = [name for name in PROPERTIES if name != "data race"]
    assert check(case("race_on_a_global"), properties=others).verdict == "exhausted"
    assert check(case("lock_order"), properties=["assertion"]).verdict == "exhausted"
    assert check(case("null_pointer"), properties=["assertion"]).verdict == "inconclusive"


@pytest.mark.parametrize("name", ["write_before_a_failure", "write_before_an_assumption"])
def test_a_write_is_seen_although_its_thread_cannot_go_on(name):
    assert check(case(name), properties=["assertion"]).property == "assertion"


def test_uninitialised_memory_is_a_sampled_input_if_it_is_no_error():
    options = {"properties": ["assertion"], "on_error": "prune"}
    assert check(case("uninitialised_is_not_zero"), **options).reason == "sampled_inputs"
    assert check(case("uninitialised_is_tried"), **options).property == "assertion"


def test_dead_locals_do_not_multiply_states():
    def count(*args, **settings):
        return len(all_states(case("dead_locals", *args, **settings)))

    assert count() == count("fixed") < count(without=("clearing",))


def test_unrelated_allocations_in_either_order_give_one_state():
    assert sum("main" not in state for state in all_states(case("unrelated_allocations"))) == 1


def test_a_signal_wakes_any_one_sleeper():
    states = all_states(case("signal_one_of_three", spurious_wakeups=False))
    assert {state["flag"] for state in states if "main" not in state} == {0, 1, 2, 3}


def test_spurious_wakeups_can_be_turned_off():
    assert check(case("spurious_wakeup", spurious_wakeups=False)).verdict == "exhausted"
    assert check(case("lost_signal", spurious_wakeups=False)).property == "deadlock"


def test_each_function_runs_although_there_is_no_room_for_all_threads(tmp_path):
    file = tmp_path / "crowd.c"
    file.write_text("""
#include <assert.h>
#include <pthread.h>
_Atomic int has_produced;
void *produce(void *_) { has_produced = 1; return 0; }
void *consume(void *_) { assert(!has_produced); return 0; }
int main(void) {
  pthread_t threads[2000];
  for (int i = 0; i < 2000; i++) pthread_create(&threads[i], 0, i < 1000 ? produce : consume, 0);
  pthread_exit(0);
}
""")
    result = tb.check(tb.load(file), seed=1, max_states=2000)
    assert (result.verdict, result.property) == ("found", "assertion")
    assert tb.replay(tb.load(file), result).verdict == "found"
