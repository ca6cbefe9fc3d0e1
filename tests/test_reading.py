"""Reading callbacks for nondeterminism.

In each case, a line that ends in `#N` must be reported as NonDet and one that ends in `#O` as
OrderNonDet, and no other line at all.
"""

import dataclasses
import functools
import runpy
import textwrap
import time

import pytest
from conftest import EXAMPLES, python

import tiebreak as tb
from tiebreak._models.determinism import Finding, Reading, machine, read

PRELUDE = """\
import collections, copy, dataclasses, datetime, enum, functools, glob, heapq, itertools, math
import operator, os, pathlib, random, secrets, threading, time, typing, uuid
from time import time as now
import numpy as np
import tiebreak as tb

class State(typing.NamedTuple):
    n: int
    bag: frozenset
    row: tuple
    table: dict

NAMES = {"a", "b"}
STATES = [State(0, frozenset(), (1, 2), {"k": 1}), State(1, frozenset("xy"), (1,), {})]
"""
GRADES = {"#N": "NonDet", "#O": "OrderNonDet"}

DET_VALUES = """
sorted(s.bag)
len(s.bag)
"x" in s.bag
"x" in list(s.bag)
len(list(s.bag))
min(s.bag), max(NAMES), sum(len(x) for x in s.bag)
any(x == "a" for x in s.bag) and all(x for x in NAMES)
set(list(s.bag)) == frozenset(x for x in NAMES)
{x.upper() for x in s.bag}
{x: len(x) for x in s.bag}
sorted(s.bag, key=lambda x: (len(x), x))[0]
sorted(s.bag, key=str, reverse=True)
",".join(sorted(s.bag | NAMES))
list(s.row)[0], list(s.table), next(iter(s.table.items()))
[*s.row][0], s[2][0], f"{s.n} {s.row}"
s.bag.union(*({x} for x in NAMES)).issubset(list(NAMES))
random.Random(s.n).random()
np.random.default_rng(7).integers(5)
(time.time(), s.n)[1]
time.strftime("%Y", time.gmtime(0))
collections.Counter(s.bag)["x"]
functools.reduce(operator.or_, ({x} for x in s.bag), set())
bool([x for x in s.bag if x])
len([random.random() for _ in s.row])
{frozenset(pair) for pair in itertools.combinations(s.bag, 2)}
sorted(os.listdir("."))
heapq.nsmallest(2, s.bag)
sorted(itertools.product(s.bag, NAMES))
s._replace(bag=s.bag - {"x"})
"""

NONDET_VALUES = """
list(s.bag)
list(s.bag)[0]
next(iter(NAMES))
tuple({1, s.n})
[*set(s.row)]
[x for x in s[1]]
list(s.table.keys() & s.row)
list(s.table.items() - {1})
list(s.bag.union(s.row))
list({x: 1 for x in s.bag})
set(s.row).pop()
dict(enumerate(s.bag))
set(zip(s.bag, s.row))
",".join(s.bag)
f"{s.bag}"
"%s" % NAMES
sorted(s.bag, key=len)
min(s.bag, key=len)
sorted(s.row, key=lambda x: random.random())
set(itertools.islice(s.bag, 1))
set(list(s.bag)[:1])
functools.reduce(lambda a, b: a + b, s.bag)
list(map(str, s.bag))
random.random()
random.choice(s.row)
random.Random().random()
random.Random(time.time()).random()
random.SystemRandom().random()
random.Random(1).choice(list(s.bag))
np.random.rand()
np.random.default_rng().random()
secrets.token_hex()
secrets.choice(s.row)
uuid.uuid1()
uuid.uuid4().int
os.urandom(1)[0]
now()
time.perf_counter_ns() > 5
time.localtime().tm_sec
datetime.datetime.now().second
datetime.datetime.utcnow()
datetime.date.today()
os.environ["X"]
os.environ.get("X")
"X" in os.environ
os.getenv("X")
os.getpid()
threading.get_ident()
threading.current_thread().name
id(s)
hash(s) % 2
os.listdir(".")[0]
[entry.name for entry in os.scandir(".")]
list(os.walk("."))
glob.glob("*")
list(pathlib.Path(".").iterdir())
list((pathlib.Path(".") / "a").rglob("*"))
1 if now() > 5 else 2
s.n > 100 and now()
s.row[int(now())]
len([x for x in s.row if random.random() < 0.5])
s._replace(n=now())
math.floor(now())
"""

VALUES = """
--- a clock on a branch that no sample takes
def f(s):
    if s.n == 1000:
        return time.time() > 0  #N
    return True
--- a clock that is only printed
def f(s):
    start = time.time()
    if os.getenv("VERBOSE"):
        print(time.time() - start, list(s.bag))
    return s.n
--- an overwritten value
def f(s):
    x = now()
    x = 1
    return x
--- control dependence
def f(s):
    x = 0
    if random.random() < 0.5:  #N
        x = 1
    return x
--- a value that takes three rounds to arrive
def f(s):
    a = b = c = 0
    for _ in s.row:
        a, b = b, c
        c = now()  #N
    return a
--- a loop until a deadline
def f(s):
    count = 0
    while time.monotonic() < 5:  #N
        count += 1
    return count
--- accumulation
def f(s):
    total, best, least, seen, found, counts = 0, 0, None, set(), False, {}
    for x in s.bag:
        total += len(x)
        best = max(best, len(x))
        if least is None or x < least:
            least = x
        seen |= {x}
        seen.add(x)
        counts[x[0]] = counts.get(x[0], 0) + 1
        if x == "a":
            found = True
    return total, best, least, seen, found, counts
--- the least of some tuples
STATES = [{(1, 2), (3, 4)}]
def f(s):
    least = (9, 9)
    for pair in s:
        least = min(least, pair)
    return least[0]
--- a search that answers yes or no
def f(s):
    count = 0
    for x in s.bag:
        count += x in NAMES
        if count > 1:
            return False
    for x in s.bag:
        if x == "a":
            found = True
            break
    else:
        found = False
    return found
--- returning an element
def f(s):
    for x in s.bag:  #N
        if x > "a":
            return x
--- breaking at an element
def f(s):
    for x in s.bag:  #N
        break
    return x
--- the last element
def f(s):
    last = None
    for x in s.bag:  #N
        last = x
    return last
--- two answers from one loop
def f(s):
    for x in s.bag:  #N
        if x == "a":
            return 1
        if x == "b":
            return 2
--- building text
def f(s):
    text = ""
    for x in s.bag:  #N
        text += x
    return text
--- building a tuple
def f(s):
    row = ()
    for x in s.bag:  #N
        row += (x,)
    return row
--- a fold that does not commute
def f(s):
    code = 0
    for x in s.bag:  #N
        code = code * 31 + len(x)
    return code
--- numbering by hand
def f(s):
    numbers = {}
    for x in s.bag:  #N
        numbers[x] = len(numbers)
    return numbers
--- grouping into lists
def f(s):
    groups = {}
    for x in s.bag:  #N
        groups.setdefault(len(x), []).append(x)
    return groups
--- sorting in place
def f(s):
    out = []
    for x in s.bag:
        out.append(x)
    out.sort()
    (only,) = s.bag
    return out, only
--- a helper that changes its argument
def stamp(out):
    out.append(now())  #N
def f(s):
    out = []
    alias = out
    stamp(alias)
    return out
--- a helper is read for each call
def first(items):
    return next(iter(items))
def f(s):
    print(first(s.bag))
    return first(s.row)
--- closures and nested functions
def make(clock, names):
    def f(s):
        def inner(scale=2):
            return clock() * scale  #N
        return inner(), (lambda: list(names))()  #N
    return f
f = make(time.time, {1, 2})
--- methods, properties and super
class Base:
    def __init__(self):
        self.names = {1}
    @property
    def first(self):
        return list(self.names)[0]  #N
    def score(self):
        return os.getpid()  #N
class Check(Base):
    def score(self):
        return super().score()
    def __call__(self, s):
        return self.score() + Check().first
f = Check()
--- partial and decorators
def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        start = now()
        result = function(*args, **kwargs)
        print(now() - start)
        return result
    return wrapper
@logged
@functools.lru_cache
@logged
def pick(index, s, *, names):
    return list(s.row)[index], (
        list(s.bag),  #N
        list(names),  #N
    )
f = functools.partial(pick, 0, names=NAMES)
--- a table of functions
RULES = {"a": lambda s: 1, "b": lambda s: now()}  #N
def f(s):
    return [rule(s) for rule in RULES.values()]
--- lambdas on one line
g, f, h = lambda s: now(), lambda s: s.n, lambda s: id(s)
--- recursion
def even(n, x):
    return x if n == 0 else odd(n - 1, x)
def odd(n, x):
    return even(n - 1, now())  #N
def f(s):
    return even(s.n, 0)
--- shared generators
RNG, NUMPY = random.Random(1), np.random.default_rng(1)
def f(s):
    a = RNG.random()  #N
    return a + NUMPY.random()  #N
--- a shared iterator
IDS = itertools.count()
def f(s):
    return next(IDS) + (  #N
        next(itertools.count())
    )
--- a global counter
calls = 0
def f(s):
    global calls
    before = calls
    calls += 1  #N
    return before
--- a nonlocal counter
def make():
    calls = 0
    def f(s):
        nonlocal calls
        calls = calls + 1  #N
        return calls
    return f
f = make()
--- a counter in an object
class Check:
    calls = 0
    def check(self, s):
        self.calls += 1  #N
        return self.calls
f = Check().check
--- a clock that the next call reads
last = 0
def f(s):
    global last
    before = last
    last = now()  #N
    return before
--- a fold of sets, and tests on mixed parts
def f(s):
    everyone = frozenset()
    for part in s:
        if isinstance(part, frozenset):
            everyone = everyone.union(part)
    return len(everyone), sum(1 for a in s.bag for b in s.bag if a < b) <= 1
--- statistics and caches
calls, CACHE, LOG = 0, {}, []
def f(s):
    global calls
    calls += 1
    LOG.append(now())
    if s.n not in CACHE:
        CACHE[s.n] = s.n * 2
    return CACHE[s.n]
--- imports in the function
def f(s):
    from time import monotonic as tick
    import random as r
    a = tick()  #N
    return a, r.random()  #N
--- try and match
def f(s):
    try:
        limit = int(os.environ["LIMIT"])  #N
    except KeyError:
        limit = 3
    match s:
        case State(0, bag):
            return list(bag)  #N
        case State(row=[first, *_]):
            return first < limit
--- a default factory
@dataclasses.dataclass
class Job:
    name: str
    id: object = dataclasses.field(default_factory=lambda: uuid.uuid4())  #N
def f(s):
    return Job("a")
--- trusted lines
def f(s):
    a = now()  # tiebreak: det
    b = list(s.bag)
    c = b[0]  # tiebreak: det
    for x in s.bag:  # tiebreak: det
        d = x
    e = now(), "# tiebreak: det"  #N
    return a, c, d, e
--- a trusted function
def helper(s):  # tiebreak: det
    return now()
def f(s):
    return helper(s)
--- a trusted list that changes later
def f(s):
    out = list(s.bag)  # tiebreak: det
    out.append(now())  #N
    return out
"""

SUCCESSORS = """
--- a loop over a set
def f(s):
    for x in s.bag:  #O
        if x in NAMES:
            continue
        yield f"drop {x}", s._replace(bag=s.bag - {x})
--- a loop over a sorted set
def f(s):
    for i, x in enumerate(sorted(s.bag)):
        yield tb.Step(x, s._replace(bag=s.bag | {x}, table={y: 1 for y in s.row}), thread=i)
--- a returned list
def f(s):
    steps = []
    for x in NAMES:  #O
        row = list(s.row)
        row.append(x)
        row[0] = x
        steps.append((x, s._replace(row=tuple(row))))
    return steps
--- a returned comprehension
f = lambda s: [(x, s) for x in s.bag if x]  #O
--- a returned set
def f(s):
    return {("a", 1), ("b", 2)}  #O
--- a helper generator
def moves(s):
    for x in s.bag:  #O
        yield x
def f(s):
    yield from ((x, s) for x in moves(s))
--- shuffled steps
def f(s):
    steps = [("a", 1), ("b", 2)]
    random.shuffle(steps)  #O
    return steps
--- a directory
def f(s):
    for name in os.listdir("."):  #O
        yield name, s
--- an order in a state
def f(s):
    yield "a", s._replace(row=tuple(s.bag))  #N
--- an order in a label
def f(s):
    yield tb.Step(s.bag, s)  #N
--- numbered threads
def f(s):
    for i, x in enumerate(s.bag):  #N
        yield tb.Step(x, s, thread=i)
--- numbered by hand
def f(s):
    i = 0
    for x in s.bag:  #N
        yield x, i
        i += 1
--- only the first
def f(s):
    for x in s.bag:  #N
        yield x, s
        break
--- one step if any
def f(s):
    for x in s.bag:
        if x in NAMES:
            new = s._replace(n=1)
            yield "go", new
            break
--- a step that may be missing
def f(s):
    if random.random() < 0.1:  #N
        return
    yield "a", s
--- names that each round sets
def f(s):
    for x in s.bag:  #O
        if x == "x":
            new = s._replace(row=(x,))
        elif x == "y":
            new = s._replace(n=len(x))
        yield x, new
    for x in NAMES:  #O
        if x == "a":
            new = s._replace(row=(x,))
        elif x == "b":
            new = s
        yield x, new
--- deep copies of a dataclass
@dataclasses.dataclass
class Node:
    log: list
    votes: set
    def receive(self, message):
        self.log.append(message)
        self.votes.add(message)
STATES = [{"nodes": [Node([], set())], "net": {(0, "a")}}]
def f(s):
    for to, message in s["net"]:  #O
        new = copy.deepcopy(s)
        new["net"].remove((to, message))
        new["nodes"][to].receive(message)
        if len(new["nodes"][to].votes) > 1:
            new["leader"] = to
        yield f"deliver {message}", new
--- a set deep in the state
STATES = [{"nodes": [{"peers": set(), "log": []}]}]
def f(s):
    for node in s["nodes"]:
        for entry in node["log"]:
            yield entry, s
        for peer in node["peers"]:  #O
            yield peer, s
--- a state that is changed in place
STATES = [{"todo": {1}, "current": 0}]
def f(s):
    for x in s["todo"]:  #O
        s["current"] = x
        yield "pick", s
--- a state that keeps the last element
STATES = [{"todo": {1}, "current": 0}]
def f(s):
    for x in s["todo"]:  #N
        s["current"] = x
    yield "pick", s
--- a broadcast
STATES = [({1, 2}, [0, 0, 0], frozenset())]
def f(s):
    alive, flags, net = s
    for peer in alive:
        flags[peer] = 1
        net = net | {("ping", peer)}
    yield "broadcast", (alive, flags, net)
--- two-phase commit
class Phase(enum.Enum):
    WORKING, PREPARED, DONE = 1, 2, 3
@dataclasses.dataclass(frozen=True)
class Message:
    kind: str
    sender: int = -1
@dataclasses.dataclass(frozen=True)
class World:
    phases: tuple
    ready: frozenset = frozenset()
    net: frozenset = frozenset()
    def moved(self, i, phase):
        phases = self.phases[:i] + (phase,) + self.phases[i + 1 :]
        return dataclasses.replace(self, phases=phases)
    def send(self, *messages):
        return dataclasses.replace(self, net=self.net.union(messages))
STATES = [World((Phase.WORKING,) * 2), World((Phase.DONE,) * 2, net=frozenset([Message("a")]))]
def handle(s, message):
    match message:
        case Message("prepared", sender) if sender not in s.ready:
            return dataclasses.replace(s, ready=s.ready | {sender})
        case Message(kind="commit"):
            return s.moved(message.sender, Phase.DONE)
    return None
def f(s):
    for i, phase in enumerate(s.phases):
        if phase in {Phase.WORKING, Phase.PREPARED}:
            yield f"{i} leaves {phase.name}", s.moved(i, Phase.DONE).send(Message("prepared", i))
    if s.ready == set(range(2)):
        yield "commit", s.send(*(Message("commit", i) for i in s.ready))
    for message in s.net:  #O
        if (new := handle(s, message)) is not None:
            yield tb.Step(message, new, thread=message.sender)
        elif len(s.net) > 9:
            yield tb.Fail("flood", "bounded")
--- a river crossing
STATES = [(frozenset("wgc"), frozenset(), 0)]
UNSAFE = [{"w", "g"}, {"g", "c"}]
def f(s):
    *banks, side = s
    here, there = banks[side], banks[1 - side]
    for cargo in [None, *sorted(here)]:
        moved = {cargo} if cargo else set()
        if not any(pair <= here - moved for pair in UNSAFE):
            new = (here - moved, there | moved)
            yield f"take {cargo} from {side}", (*(new[::-1] if side else new), 1 - side)
--- counts and queues
STATES = [{"net": collections.Counter("a"), "queue": collections.deque(), "held": set()}]
def f(s):
    for message, count in s["net"].items():
        new = {**s, "net": s["net"] - collections.Counter([message])}
        new["queue"] = collections.deque([*s["queue"], message])
        yield ("receive", message, count), new
    if s["queue"]:
        s["held"].add(first := s["queue"].popleft())
        yield "hold %s" % first, dict(s, size=len(s["held"]))
--- a dict in the order of a set
def f(s):
    yield "a", {x: 0 for x in s.bag}  #N
    yield "b", {x: 0 for x in sorted(s.bag)}
--- a trusted yield
def f(s):
    for x in s.bag:
        yield x, s  # tiebreak: det
--- no samples
STATES = []
def f(s):
    s.parts[0].stamp = now()  #N
    yield "a", s
"""


def table(text, role):
    for case in text.split("\n--- ")[1:]:
        name, _, code = case.partition("\n")
        yield pytest.param(role, code, id=name)


def expressions(text, mark):
    for line in text.strip().splitlines():
        yield pytest.param("value", f"def f(s):\n    return {line}  {mark}", id=line)


def load(tmp_path, code):
    file = tmp_path / "model.py"
    file.write_text(PRELUDE + textwrap.dedent(code) + "\n")
    names = {"__name__": "model"}
    exec(compile(file.read_text(), str(file), "exec"), names)
    return file, names


def reading(tmp_path, code, role="value"):
    _, names = load(tmp_path, code)
    return read(names["f"], role=role, states=names["STATES"])


@pytest.mark.parametrize(
    ("role", "code"),
    [
        *expressions(DET_VALUES, ""),
        *expressions(NONDET_VALUES, "#N"),
        *table(VALUES, "value"),
        *table(SUCCESSORS, "successors"),
    ],
)
def test_the_marked_lines_are_found(tmp_path, role, code):
    lines = enumerate((PRELUDE + code).splitlines(), 1)
    expected = {(number, GRADES[line[-2:]]) for number, line in lines if line[-2:] in GRADES}
    found = reading(tmp_path, code, role)
    assert {(each.line, each.grade) for each in found.findings} == expected
    assert found.unread == []


def test_the_order_of_a_dict_does_not_count_if_its_keys_are_sorted(tmp_path):
    _, names = load(tmp_path, "def f(s):\n    yield 'a', dict.fromkeys(s.bag)")
    for sort_keys, grades in (False, ["NonDet"]), (True, []):
        found = read(names["f"], role="successors", states=names["STATES"], sort_keys=sort_keys)
        assert [each.grade for each in found.findings] == grades


def test_a_finding_says_where_and_why(tmp_path):
    found = reading(tmp_path, "def f(s):\n    return now() + now()")
    file, line = str(tmp_path / "model.py"), PRELUDE.count("\n") + 2
    only = Finding("NonDet", file, line, "return now() + now()", "time.time() reads a clock")
    assert found == Reading([only], [])


@pytest.mark.parametrize("name", ["anderson", "counter", "peterson", "tiles"])
def test_the_examples_are_silent(name):
    model = runpy.run_path(str(EXAMPLES / "python" / f"{name}.py"))["model"]
    model = model if isinstance(model, tb.Model) else model()
    states = [model._decode(each) for each in model._initials]
    assert read(model._successors, role="successors", states=states) == Reading([], [])
    for callback in [*(test for _, _, test in model._properties), *model._heuristics.values()]:
        assert read(callback, role="value", states=states) == Reading([], [])


def test_no_code_of_the_user_runs(tmp_path):
    _, names = load(
        tmp_path,
        """
        RAN = []
        def spy(*arguments):
            RAN.append(arguments)
            raise RuntimeError
        class Meta(type):
            __getattr__ = __eq__ = __hash__ = __iter__ = spy
        class Nosy(metaclass=Meta):
            __getattribute__ = __eq__ = __hash__ = __bool__ = __len__ = __repr__ = spy
            __class__ = __dict__ = size = property(spy)
        class Row(list):
            __iter__ = __len__ = __getitem__ = spy
        NOSY, ROW = Nosy(), Row([1])
        STATES = [NOSY, ROW]
        def f(s):
            return s.size, NOSY.other, Nosy.x, Nosy(), list(ROW), f"{NOSY}", spy(), now()
        """,
    )
    found = read(names["f"], role="value", states=names["STATES"])
    assert (len(found.findings), found.unread, len(names["RAN"])) == (1, [], 0)


def test_a_function_without_source_is_named(tmp_path):
    found = reading(tmp_path, 'hidden = eval("lambda s: now()")\ndef f(s):\n    return hidden(s)')
    assert found == Reading(
        [], ["`<lambda>` (<string>:1) was not read: its source is not available"]
    )


def test_an_edited_file_is_not_read(tmp_path):
    file, names = load(tmp_path, "def f(s):\n    return 1")
    file.write_text(PRELUDE + "def f(s):\n    return now()\n")
    found = read(names["f"], role="value", states=[])
    assert found.findings == []
    assert "has changed" in found.unread[0]


def test_work_is_bounded_and_what_was_read_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "MAX_WORK", 20_000)
    helpers = "".join(f"def g{n}(s):\n    return g{n + 1}(s) + g{n + 1}(s)\n" for n in range(20))
    found = reading(tmp_path, helpers + "g20 = len\ndef f(s):\n    return g0(s) + now()")
    assert [each.reason for each in found.findings] == ["time.time() reads a clock"]
    assert "too much work" in found.unread[0]


@pytest.mark.parametrize("callback", [len, bool, functools.partial(max, 1), dataclasses.astuple])
def test_a_callback_from_a_library_has_no_findings(callback):
    assert read(callback, role="value", states=[(1, 2)]).findings == []


def test_a_function_whose_assertions_pytest_rewrote():
    def check(state):
        assert state >= 0
        return time.time()

    (only,) = read(check, role="value", states=[0]).findings
    assert only.source == "return time.time()"


def test_notebook_cells():
    pytest.importorskip("IPython")
    script = """
        from IPython.core.interactiveshell import InteractiveShell
        from tiebreak._models.determinism import read
        shell = InteractiveShell.instance()
        shell.run_cell("import time\\ndef helper():\\n    return time.time()", store_history=True)
        shell.run_cell("%env A=1\\nf, g = lambda s: helper(), lambda s: s", store_history=True)
        readings = [read(shell.user_ns[name], role="value", states=[0]) for name in "fg"]
        print([([(f.line, f.source) for f in each.findings], each.unread) for each in readings])
    """
    printed = python(textwrap.dedent(script)).stdout
    assert printed.endswith("[([(3, 'return time.time()')], []), ([], [])]\n")
