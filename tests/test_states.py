"""Python values as states."""

import dataclasses
import datetime as dt
import enum
import functools
import itertools
import os
import pickle
import random
import runpy
import struct
import sys
import uuid
import zoneinfo
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import ROOT, python

import tiebreak as tb

Req, Ack = namedtuple("Req", "n"), namedtuple("Ack", "n")
Colour = enum.Enum("Colour", "RED GREEN")
Level = enum.IntEnum("Level", "LOW HIGH")
Mode = enum.Flag("Mode", "READ WRITE")


@dataclasses.dataclass
class Box:
    item: object
    hidden: int = dataclasses.field(default=0, compare=False, repr=False)


@dataclasses.dataclass(frozen=True, slots=True)
class Doubled:
    n: int

    def __post_init__(self):
        object.__setattr__(self, "n", self.n * 2)


class Account:
    """It lies about equality, which must not matter."""

    def __init__(self, balance):
        self.balance = balance

    def __eq__(self, other):
        return True

    def __hash__(self):
        return 0

    def __repr__(self):
        return f"Account({self.balance})"

    def __tiebreak_state__(self):
        return self.balance

    @classmethod
    def __tiebreak_restore__(cls, balance):
        return cls(balance)


EDGES = [
    sign * (2**bits + off)
    for bits in (8, 16, 63, 64, 200)
    for off in (-1, 0, 1)
    for sign in (1, -1)
]
DISTINCT = [
    *(
        None,
        True,
        False,
        0,
        1,
        -1,
        199,
        200,
        *EDGES,
        0.0,
        -0.0,
        1.0,
        float("inf"),
        float("nan"),
        1j,
    ),
    *("", "1", "\0", "é\U0001f600", "\ud800", b"", b"1", bytearray(b"1"), Fraction(1), range(2)),
    *(
        (),
        [],
        set(),
        frozenset(),
        {},
        deque(),
        deque(maxlen=1),
        Counter(),
        OrderedDict(),
        defaultdict(int),
    ),
    *((1,), [1], {1}, frozenset({1}), {1: 1}, {True: 1}, deque([1]), Counter([1]), Counter({1: 0})),
    *(
        ((), ()),
        (((),),),
        ("a", "b"),
        ("ab", ""),
        (0,) * 200,
        defaultdict(list),
        defaultdict(int, a=1),
    ),
    *(
        OrderedDict(a=1, b=2),
        OrderedDict(b=2, a=1),
        Req(1),
        Ack(1),
        Req(1.0),
        Box(1),
        Box([Req({1})]),
    ),
    *(
        Colour.RED,
        Colour.GREEN,
        Level.LOW,
        Mode.READ,
        Mode.READ | Mode.WRITE,
        Doubled(1),
        Account(1),
        Account(2),
    ),
    *(
        np.array([1]),
        np.array([[1]]),
        np.array([1.0]),
        np.array([1], "int8"),
        np.array(1),
        np.array(["a"]),
    ),
    *(np.int64(1), np.float64(1), np.bool_(True), np.str_("a"), np.str_(""), np.zeros((0, 2))),
    *(np.array([1], ">i8"), np.str_("a\0"), np.bytes_(b"a"), np.bytes_(b"a\0")),
    *({"a": 1, "b": 2}, {"b": 2, "a": 1}, Counter("ab"), Counter("ba")),
    *(defaultdict(int, a=1, b=2), defaultdict(int, b=2, a=1)),
    *(SimpleNamespace(), SimpleNamespace(a=1, b=2), SimpleNamespace(b=2, a=1)),
    *map(Decimal, ("1", "1.0", "1E+1", "10", "0", "-0", "NaN", "sNaN7", "-Infinity", "1" * 60)),
    *(uuid.UUID(int=1), uuid.UUID(int=2**127), dt.date(2020, 1, 2), dt.timedelta(-1, 2, 3)),
    *(dt.datetime(2020, 1, 2), dt.datetime(2020, 1, 2, fold=1), dt.time(1), dt.time(1, fold=1)),
    *(dt.datetime(2020, 1, 2, tzinfo=dt.timezone.utc), dt.time(1, tzinfo=dt.timezone.utc)),
    *(dt.timezone(dt.timedelta(hours=1)), dt.timezone(dt.timedelta(hours=1), "CET")),
]


def count(states, **options):
    return tb.explore(tb.Model(initials=states, successors=lambda state: [], **options)).states


def seen_by_callback(state):
    seen = []
    tb.explore(tb.Model(state, lambda value: seen.append(value) or []))
    return seen[0]


def test_values_of_different_types_or_contents_differ():
    assert count(DISTINCT + DISTINCT) == len(DISTINCT)
    assert count([Box(1, hidden=0), Box(1, hidden=1), 10**5000, 10**5000 + 1]) == 4


@pytest.mark.parametrize("value", DISTINCT, ids=lambda value: type(value).__name__)
def test_callbacks_get_the_original_type_and_contents(value):
    seen = seen_by_callback(value)
    assert (type(seen), repr(seen)) == (type(value), repr(value))
    model = tb.Model(
        None, lambda _: [("go", value)], goal=lambda state: state is not None or value is None
    )
    assert tb.replay(model, tb.check(model).trace).verdict == "found"


def test_the_order_of_sets_and_nan_payloads_do_not_matter():
    orders = list(itertools.permutations([0, 8, 16, "a"]))
    for build in (
        set,
        frozenset,
        lambda keys: Box({frozenset(keys): set(keys)}),
    ):
        assert count([build(order) for order in orders]) == 1
    nans = [float("nan"), -float("nan"), struct.unpack("d", b"\1\0\0\0\0\0\xf8\x7f")[0]]
    for build in (
        float,
        np.float64,
        lambda nan: np.array([nan]),
        lambda nan: np.array([complex(1, nan)]),
    ):
        assert count([build(nan) for nan in nans]) == 1


@pytest.mark.parametrize(
    "build",
    [
        dict.fromkeys,
        Counter,
        lambda keys: defaultdict(int, dict.fromkeys(keys)),
        lambda keys: SimpleNamespace(**dict.fromkeys(keys)),
        lambda keys: Box([{key: [] for key in keys}]),
    ],
)
def test_the_order_of_keys_counts_unless_they_are_sorted(build):
    states = [build(order) for order in itertools.permutations("abc")]
    assert (count(states), count(states, sort_keys=True)) == (6, 1)
    assert count([OrderedDict(a=1, b=2), OrderedDict(b=2, a=1)], sort_keys=True) == 2


def test_a_dict_serves_as_a_queue():
    def verdict(left):
        model = tb.Model(
            {"z": 1, "a": 2},
            lambda queue: [("serve", dict([*queue.items()][1:]))],
            goal=lambda queue: [*queue] == [left],
        )
        return tb.check(model).verdict

    assert (verdict("a"), verdict("z")) == ("found", "exhausted")


@pytest.mark.parametrize("name", ["plain", "counters", "nested", "labels", "shared"])
def test_a_trace_that_lists_dicts_by_sorted_keys_replays(name):
    folder = ROOT / "tests/fixtures/dict-traces-v1"
    model = runpy.run_path(str(folder / "models.py"))[name]()
    saved = tb.Trace.load(folder / f"{name}.json")
    result = tb.replay(model, saved)
    assert (result.verdict, len(result.trace)) == ("found", len(saved))
    assert result.trace != saved


def test_replay_tells_apart_order_and_sharing():
    row = []
    ends = [{"a": [], "b": []}, {"b": [], "a": []}, {"a": row, "b": row}]

    def shape(state):
        return state and ([*state], state["a"] is state["b"])

    def model(wanted):
        steps = [("go", end) for end in ends]
        return tb.Model((), lambda s: [] if s else steps, goal=lambda s: shape(s) == shape(wanted))

    traces = [pickle.loads(pickle.dumps(tb.check(model(end)).trace)) for end in ends]
    for end, trace in zip(ends, traces, strict=True):
        assert shape(tb.replay(model(end), trace).trace[0].state) == shape(end)
    assert tb.replay(model(ends[1]), traces[0]).reason == "trace_passes"


@pytest.mark.parametrize("kind", [Counter, OrderedDict])
def test_a_mapping_keeps_its_attributes(kind):
    marked = kind(a=1)
    marked.hits = [1]
    assert count([kind(a=1), marked]) == 2
    assert (vars(seen_by_callback(marked)), seen_by_callback(marked)) == ({"hits": [1]}, marked)


def test_library_values_keep_what_their_reprs_do_not_show():
    safe = uuid.UUID(int=1, is_safe=uuid.SafeUUID.safe)
    assert seen_by_callback(safe).is_safe is uuid.SafeUUID.safe
    assert str.__len__(seen_by_callback(np.str_("a\0"))) == 2
    locked = np.arange(2)
    locked.flags.writeable = False
    assert not seen_by_callback(locked).flags.writeable
    cube = np.arange(24).reshape(2, 3, 4)
    for axes in itertools.permutations(range(3)):
        for array in (cube.transpose(axes), cube.transpose(axes)[::-1, ::2]):
            seen = seen_by_callback(array)
            assert (seen.tolist(), [*seen.ravel("K")]) == (array.tolist(), [*array.ravel("K")])
    assert count([cube[:, 1], cube[:, 1].copy(), cube[::-1, 1].copy()[::-1]]) == 1


@pytest.mark.skipif("Europe/Paris" not in zoneinfo.available_timezones(), reason="no time zones")
def test_a_time_keeps_its_zone():
    twice = dt.datetime(2020, 10, 25, 2, 30, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))
    offsets = [seen_by_callback(twice.replace(fold=fold)).utcoffset() for fold in (0, 1)]
    assert offsets == [dt.timedelta(hours=2), dt.timedelta(hours=1)]


def random_value(draw, depth):
    if depth == 0 or draw.random() < 0.3:
        return draw.choice([0, 1, 1.0, True, None, "", "a", 300, -1])
    items = [random_value(draw, depth - 1) for _ in range(draw.randint(0, 2))]
    return draw.choice(
        [tuple, list, deque, Box, lambda values: dict(zip("ab", values, strict=False))]
    )(items)


def test_random_values_are_as_distinct_as_their_reprs():
    draw = random.Random(1)
    values = [random_value(draw, 3) for _ in range(5000)]
    assert count(values) == len(set(map(repr, values)))


def test_damaged_encodings_are_decoded_or_refused():
    """The codec's fuzz target. `make fuzz` gives it more rounds."""
    draw, codec = random.Random(1), tb._native.Codec()
    seeds = [codec.encode(value) for value in DISTINCT]
    outcomes = Counter()
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 30_000))):
        data = bytearray(draw.choice(seeds))
        for _ in range(draw.randint(1, 4)):
            at = draw.randint(0, len(data))
            piece = draw.choice([b"", draw.randbytes(1), draw.choice(seeds)])
            data[at : at + draw.randint(0, 2)] = piece
        try:
            value = codec.decode(bytes(data))
        except Exception:
            outcomes["refused"] += 1
            continue
        outcomes["decoded"] += 1
        again = codec.encode(value)
        assert codec.encode(codec.decode(again)) == again, bytes(data)
    assert min(outcomes["refused"], outcomes["decoded"]) > 1000


def test_a_scalar_keeps_its_class_when_another_has_its_dtype():
    assert type(seen_by_callback(np.longlong(1))) is np.longlong


def test_an_array_of_addresses_is_never_decoded():
    codec = tb._native.Codec()
    numbers = codec.encode("<i8")
    with pytest.raises(TypeError, match="dtype object"):
        codec.decode(codec.encode(np.array([1], "<i8")).replace(numbers, codec.encode("O")))


def test_changing_an_object_harms_nothing():
    def successors(state):
        if len(state) < 4:
            state.append(0)
            yield "grow", state
        state.clear()

    def spoil(state):
        state.append("spoilt")
        return True

    initial = []
    model = tb.Model(
        initial, successors, always={"first": spoil, "second": lambda s: "spoilt" not in s}
    )
    initial.append("late")
    result = tb.check(model)
    assert (result.verdict, result.stats.states) == ("exhausted", 5)


def test_an_encoding_does_not_depend_on_what_came_before():
    def first_taken(earlier):
        pair = [("go", Req(1)), ("go", Ack(1))]
        model = tb.Model(
            initials=[0, earlier],
            successors=lambda s: pair if s == 0 else [],
            goal=lambda s: s == (1,),
            order="sorted",
        )
        return type(tb.check(model, strategy="bfs").trace[0].state)

    assert first_taken(Req(9)) is first_taken(Ack(9))


LOOPS_OVER_A_SET = """
import tiebreak as tb
def successors(state):
    left, taken = state
    for name in left:
        yield "take", (left - {name}, (*taken, name))
model = tb.Model((frozenset("abcdef"), ()), successors, goal=lambda s: s[1][:3] == tuple("fad"))
for strategy in ("rdfs", "dfs", "walk"):
    result = tb.check(model, strategy=strategy, seed=5)
    print(result.stats.states, result.trace)
"""

LOOPS_OVER_A_GLOBAL_SET = """
import tiebreak as tb
model = tb.Model("", lambda s: [(c, s + c) for c in set("abcd") if len(s) < 5], goal="dab".__eq__)
print(tb.check(model, seed=5, order="sorted").stats.states)
"""


@pytest.mark.parametrize(
    "script", [LOOPS_OVER_A_SET, LOOPS_OVER_A_GLOBAL_SET], ids=["state", "global"]
)
def test_a_seed_repeats_under_any_hash_seed(script):
    assert len({python(script, env={"PYTHONHASHSEED": str(seed)}).stdout for seed in range(4)}) == 1


def looped():
    inner = [1]
    inner.append({"back": inner})
    return (0, inner)


def with_extra_attribute():
    box = Box(1)
    box.extra = 2
    return box


def nested(depth):
    value = ()
    for _ in range(depth):
        value = (value,)
    return value


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (
            (0, {"k": Box([object()])}),
            "the object at state[1]['k'].item[0] cannot be part of a state",
        ),
        (Req(deque([1, print])), "the builtin_function_or_method at state.n[1] cannot"),
        ({len}, "at state{a member} cannot"),
        (looped(), "the list at state[1] contains itself, at state[1][1]['back']"),
        (nested(2000), "nests more than 1000 deep"),
        (with_extra_attribute(), "its attribute 'extra' is not a field"),
        (type("MyList", (list,), {})(), "the MyList at state cannot"),
        (np.array([None]), "its dtype object is not supported"),
        (np.ma.array([1]), "the MaskedArray at state cannot"),
        (np.zeros(1, np.dtype(int, metadata={"unit": "m"})), "the metadata of its dtype"),
        (np.lib.stride_tricks.as_strided(np.zeros(1), (2,), (0,)), "lie in the same memory"),
        ([bits := np.zeros(1), bits.view("i8")], "an array of another dtype"),
        (type("Tally", (Counter,), {})(), "the Tally at state cannot"),
        (type("Day", (dt.date,), {})(1, 1, 1), "the Day at state cannot"),
        (dataclasses.make_dataclass("Oops", [], bases=(Exception,))(), "more than its fields"),
        (defaultdict(lambda: 1), "its default_factory"),
        (
            [namedtuple("Twin", "a")(1), namedtuple("Twin", "a")(1)],
            "cannot be told from another one",
        ),
    ],
    ids=itertools.count(),
)
def test_an_unsupported_value_is_named_with_its_place(value, message):
    with pytest.raises(TypeError) as at_once:
        tb.Model(value, lambda state: [])
    assert message in str(at_once.value)
    with pytest.raises(tb.ModelError) as in_search:
        tb.explore(tb.Model(0, lambda n: [("go", value if n == 2 else n + 1)]))
    assert message in str(in_search.value)
    assert len(in_search.value.trace) == 2


def test_deep_values_and_descriptions():
    def text(value):
        return (
            tb.check(tb.Model(0, lambda _: [("go", value)], goal=lambda s: type(s) is not int))
            .trace[0]
            .description
        )

    assert text(nested(990)).count("(") == 991
    assert (
        text(Box({10: {"b", "a"}, 9: (Colour.RED,)}))
        == "Box(item={10: {'a', 'b'}, 9: (Colour.RED,)}, hidden=0)"
    )
    assert text([deque([1], 2), Counter("a"), np.array([1], "int8")]) == (
        "[deque([1], maxlen=2), Counter({'a': 1}), array([1], dtype=int8)]"
    )


@pytest.mark.parametrize("frozen", [False, True])
def test_a_cached_property_is_ignored_only_if_it_cannot_have_changed(frozen):
    @dataclasses.dataclass(frozen=frozen)
    class Sum:
        total = functools.cached_property(lambda self: 1)
        log = functools.cached_property(lambda self: [])

    used, logged = Sum(), Sum()
    logged.log.append(used.total)
    if frozen:
        assert count([Sum(), used]) == 1
    with pytest.raises(TypeError, match="is not a field"):
        count([logged if frozen else used])


ON_A_SMALL_STACK = """
import collections, dataclasses, pickle, threading, types
import tiebreak as tb

@dataclasses.dataclass
class Box:
    item: object

def successors(state):
    yield "next", (state[0], min(state[1] + 1, 2))

def is_goal(state):
    return state[1] == 2

def search(model):
    model = pickle.loads(pickle.dumps(model))
    print(tb.replay(model, tb.check(model).trace).verdict)

for wrap, levels in [
    (lambda x: (x,), 1), (lambda x: [x], 1), (lambda x: {0: x}, 1), (lambda x: frozenset([x]), 1),
    (Box, 1), (lambda x: collections.deque([x]), 1), (lambda x: types.SimpleNamespace(x=x), 2),
]:
    value = 0
    for _ in range(998 // levels):
        value = wrap(value)
    threading.stack_size(%d << 10)
    model = tb.Model((value, 0), successors, goal=is_goal)
    thread = threading.Thread(target=search, args=[model])
    thread.start()
    thread.join()
"""


# From 3.14 on, Python keeps a margin of its own, and raises RecursionError within it.
@pytest.mark.parametrize("kib", [64 if sys.version_info < (3, 14) else 128, 256])
def test_a_deep_state_needs_no_deep_stack(kib):
    assert python(ON_A_SMALL_STACK % kib).stdout.split() == ["found"] * 7


def test_an_attribute_that_no_search_would_see_is_refused():
    class Puzzle(tb.Model):
        pass

    own = Puzzle(0, lambda n: [])
    own.size = 3
    for model in (tb.Model(0, lambda n: []), tb.load(ROOT / "tests/fixtures/lock.dve"), own):
        model.name = "renamed"
        for name in ("goal", "always") if model is own else ("goal", "always", "invariant"):
            with pytest.raises(AttributeError, match=f"'{name}' cannot be assigned.*as arguments"):
                setattr(model, name, bool)


@pytest.mark.parametrize("kind", [tb.Model, tb.NativeModel])
def test_a_misspelt_keyword_gets_a_suggestion(kind):
    with pytest.raises(TypeError, match="did you mean 'always'"):
        kind(b"", print, allways=bool)
