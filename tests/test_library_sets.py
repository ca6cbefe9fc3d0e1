"""A proof rests neither on a set that a library makes for itself, nor on `hash` or on chance."""

import cProfile
import graphlib
import importlib
import random
import sys
import weakref
import zlib
from dataclasses import dataclass

import cachetools
import numpy
import pytest
from test_set_order import callbacks, spec

import tiebreak as tb

LIBRARY = """
import functools

KNOWN = {"w", "x", "y", "z"}


def _any_of(members):
    return next(iter(members))


def _distinct(names):
    return set(names)


def decorated(function):
    @functools.wraps(function)
    def wrapper(names):
        return function(list(_distinct(names)))

    return wrapper


class Group:
    def __init__(self, names):
        self._members = set(names)

    @property
    def leader(self):
        return _any_of(self._members)

    def __iter__(self):
        yield from self._members

    def __str__(self):
        return f"{self._members}"[1:-1] + "".join(self._members)


def unique(names):
    return list(set(names))


def passed_on(names):
    return _any_of(_distinct(names))


def popped(names):
    return set(names).pop()


def as_text(names):
    return str(set(names))


def of_its_own(names):
    return _any_of(KNOWN)


def by_name(names):
    return globals()["passed" + "_on"](names)


def imported_late(names):
    from picking_library import late

    return late.first(names)


def piped(value, *functions):
    for function in functions:
        value = function(value)
    return value


def compiled_anew(names):
    return eval(compile("lambda s: len([*set(s)])", __file__, "eval"))(names)


first = decorated(lambda names: names[0])


def least(names):
    return min(list(_distinct(names)))


def count(names):
    return sum(1 for _ in Group(names))
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library") / "site-packages" / "picking_library"
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text(LIBRARY)
    (folder / "late.py").write_text("def first(names):\n    return [*set(names)][0]\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder.parent)
        yield importlib.import_module("picking_library")
    for name in "picking_library", "picking_library.late":
        sys.modules.pop(name, None)


def with_library(model, library, pick):
    """The library is given a list, so each set is its own."""
    return model(lambda members: pick(library, members), sorted)


@pytest.mark.parametrize("model", [callbacks, spec])
@pytest.mark.parametrize(
    "pick",
    [
        lambda library, names: library.unique(names)[0],
        lambda library, names: library.passed_on(names),
        lambda library, names: library.as_text(names),
        lambda library, names: library.of_its_own(names),
        lambda library, names: library.by_name(names),
        lambda library, names: library.imported_late(names),
        lambda library, names: library.first(names),
        lambda library, names: library.piped(names, set, list)[0],
        lambda library, names: library.Group(names).leader,
        lambda library, names: str(library.Group(names)),
        lambda library, names: tuple(library.Group(names)),
        lambda library, names: next(map(library.passed_on, [names])),
    ],
)
def test_a_dependence_in_one_state_is_an_error(model, library, pick):
    places = r"order of a set at test_library_sets\.py:\d+ \(in \w+\.py:\d+\)"
    with pytest.raises(tb.ModelError, match=places):
        tb.check(with_library(model, library, pick))


@pytest.mark.parametrize("model", [callbacks, spec])
@pytest.mark.parametrize("name", ["least", "count", "compiled_anew"])
def test_a_harmless_set_is_proved(model, library, name):
    before = library.least.__code__, sys.getprofile()
    result = tb.check(with_library(model, library, lambda own, names: getattr(own, name)(names)))
    assert (result.verdict, result.stats.states) == ("exhausted", 1001)
    assert library.least.__code__ is before[0]
    assert sys.getprofile() is before[1]


def test_a_pop_is_an_error_in_a_callback_and_a_choice_in_a_spec(library):
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(with_library(callbacks, library, lambda own, names: own.popped(names)))
    popping = with_library(spec, library, lambda own, names: own.popped(names))
    assert tb.explore(popping).levels[-1] == 4


def test_a_library_that_a_callback_imports_is_tested_too(library):
    def pick(members):
        import picking_library

        return picking_library.passed_on(members)

    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(callbacks(pick, sorted))


def test_a_cache_of_another_library_hides_no_dependence():
    leader = cachetools.cached({})(lambda members: next(iter(members)))
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(callbacks(leader, frozenset))


class Team(graphlib.TopologicalSorter):
    pass


def test_a_constructor_that_is_inherited_from_a_library_is_tested_too():
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(callbacks(lambda members: next(Team({"z": members}).static_order()), frozenset))


def test_a_model_that_is_loaded_again_is_tested_again(library, tmp_path):
    (tmp_path / "model.py").write_text("""
import picking_library, tiebreak as tb
def model(name):
    def successors(state):
        for names in [["a", "b"]]:
            yield "pick", getattr(picking_library, name)(list(names))
    return tb.Model("", successors, always=lambda state: True)
""")
    assert tb.check(tb.load(tmp_path / "model.py", params={"name": "least"})).verdict == "exhausted"
    with pytest.raises(tb.ModelError, match=r"at model\.py:6 \(in __init__\.py"):
        tb.check(tb.load(tmp_path / "model.py", params={"name": "unique"}))


def test_a_weak_set_is_tested_too():
    kinds = [int, str, float]
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(callbacks(lambda _: next(iter(weakref.WeakSet(kinds))).__name__, sorted))


def test_a_call_that_is_vouched_for_is_not_tested(library):
    def pick(members):
        return library.passed_on(members)  # tiebreak: det

    assert tb.check(callbacks(pick, sorted)).verdict == "exhausted"


def test_other_processes_and_a_profiler_change_nothing(library):
    model = with_library(callbacks, library, lambda own, names: own.passed_on(names))
    with pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(model, workers=2)
    with cProfile.Profile(), pytest.raises(tb.ModelError, match="order of a set"):
        tb.check(model)


@pytest.mark.parametrize("model", [callbacks, spec])
@pytest.mark.parametrize(
    "pick",
    [
        lambda names: hash(names[0]) % 2,
        lambda names: hash((1, names[0])) % 1000 < 500,
        lambda names: hash(names[0]) % 2 == hash(names[1]) % 2,
        lambda names: min(names, key=hash),
        lambda names: max(map(hash, names)),
    ],
)
def test_a_dependence_on_the_hash_of_a_string_is_an_error(model, pick):
    with pytest.raises(tb.ModelError, match=r"`hash` at test_library_sets\.py:\d+"):
        tb.check(model(pick, sorted))


@dataclass(frozen=True)
class Name:
    text: str

    def __hash__(self):
        return hash(self.text)


FIRST = {Name("a"): 1}


@pytest.mark.parametrize("model", [callbacks, spec])
@pytest.mark.parametrize(
    "pick",
    [
        lambda names: hash((len(names), 7)) % 3,
        lambda names: hash(names[0]) == hash("a"),
        lambda names: zlib.crc32(names[0].encode()) % 3,
        lambda names: FIRST.get(Name(names[0])),
    ],
)
def test_a_hash_that_is_the_same_everywhere_is_proved(model, pick):
    assert tb.check(model(pick, sorted)).verdict == "exhausted"


@pytest.mark.parametrize(
    "pick",
    [
        lambda names: random.choice([0, 0, 0, 1]),
        lambda names: random.random() < 0.8,
        lambda names: int(numpy.random.default_rng().integers(2)),
    ],
)
def test_a_random_number_in_one_state_is_an_error(pick):
    with pytest.raises(tb.ModelError, match=r"random number at test_library_sets\.py:\d+"):
        tb.check(callbacks(pick, sorted))


def test_a_generator_that_is_seeded_from_the_state_is_proved():
    model = callbacks(lambda names: random.Random(names[0]).randrange(9), sorted)
    assert tb.check(model).verdict == "exhausted"
