"""What the functions of Python and its libraries do with the qualifiers of their arguments."""

from . import heap, methods, objects, ordering, sources, writes
from .heap import Items
from .machine import Machine
from .operators import combined, merged
from .values import (
    NONE,
    NOTHING,
    PLAIN,
    Arguments,
    Cell,
    Constant,
    Library,
    Live,
    Partial,
    Scalar,
    Super,
    Tie,
    Value,
    join,
    just,
)

_TYPES = "set", "frozenset", "dict", "list", "tuple", "str", "collections.deque"
_ORDER_BLIND = {"sum", "any", "all", "math.prod", "math.fsum", "numpy.sum", "numpy.prod"}
_ORDER_BLIND |= {"numpy.min", "numpy.max", "numpy.mean", "numpy.sort", "numpy.unique"}
_BY_POSITION = {"islice", "accumulate", "pairwise", "batched", "groupby", "takewhile", "dropwhile"}
_BY_POSITION |= {"cycle", "compress"}
_SET_OPERATIONS = {"operator.or_", "operator.and_", "operator.xor"}
_COMMUTING = {"operator.mul", "min", "max", "math.gcd", "math.lcm", *_SET_OPERATIONS}
_COMMUTING |= {f"{cls}.{name}" for cls in _TYPES[:2] for name in ("union", "intersection")}


def call_library(m: Machine, name: str, given: Arguments) -> Value:
    for kind in (_source, _collection, _iterator, _summary, _reflection):
        if (result := kind(m, name, given)) is not None:
            return result
    owner, _, method = name.rpartition(".")
    if owner in _TYPES:
        return m.call(objects.attribute(m, given.get(0), method), given.without_first())
    may_loop = m.is_cautious and m.cells(given.everything) and not name.startswith("tiebreak.")
    return call_unknown(m, given).marked(heap.set_order(m) if may_loop else NONE)


def call_unknown(m: Machine, given: Arguments) -> Value:
    """Its result is taken to depend on its arguments, and on any function among them."""
    everything = given.everything
    marks = heap.content(m, everything)
    functions = frozenset(each for each in everything.things if m.is_function(each))
    if functions:
        marks |= heap.content(m, m.call(Value(functions), Arguments([], spread=PLAIN)))
    return heap.unknown(m, marks)


def _source(m: Machine, name: str, given: Arguments) -> Value | None:
    if sources.takes_seed(name):
        seed = given.everything
        if not seed.things or seed.constant == Constant(None):
            return m.make(Cell("random", marks=m.origin(f"{name}() has no seed")))
        shared = (
            sources.of_object(m, each.target) for each in seed.things if isinstance(each, Live)
        )
        return m.make(Cell("random", marks=heap.content(m, seed).union(*shared)))
    if sources.is_listing(name):
        order, marks = sources.of_listing(m, name), heap.content(m, given.everything)
        element = PLAIN
        if name.endswith("walk"):
            names = m.make(Cell("list", PLAIN, order=order), "names")
            element = heap.row(m, [PLAIN, names, names], "folder")
        return m.make(Cell("list", element, marks=marks, order=order))
    if origin := sources.of_call(m, name, len(given.operands)):
        return methods.draw(m, name.rpartition(".")[2], origin, given)
    return None


def _collection(m: Machine, name: str, given: Arguments) -> Value | None:
    first = given.get(0)
    match name:
        case "set" | "frozenset":
            return m.make(objects.iterate(m, first).as_set(), name)
        case "list" | "tuple" | "iter" | "reversed" | "collections.deque" | "bytes" | "bytearray":
            cells, items = m.cells(first), objects.iterate(m, first)
            cell = items.as_list()
            if name == "iter" and len(given.positional) == 2:
                return call_unknown(m, given)
            if name in ("list", "tuple") and cells and len(cells) == len(first.things):
                rows = [each for _, each in cells if each.kind == "list" and not each.cls]
                rows = rows if len(rows) == len(cells) else []
                cell = Cell("list", marks=items.marks, length=rows[0].length) if rows else cell
                for each in rows:
                    cell |= each
            if given.get(1, "maxlen").things and name == "collections.deque":
                cell = cell.but(marks=cell.marks | cell.order)
            return m.make(cell, name)
        case "dict" | "collections.OrderedDict" | "collections.defaultdict":
            default = NOTHING
            if name == "collections.defaultdict":
                default, given = m.call(first, Arguments([])), given.without_first()
            cell = merged(m, *given.operands)
            fields = dict([*cell.fields.items(), *given.keywords.items()])
            cell = cell.but(fields=fields, rest=cell.rest | default, keeps_order="Ordered" in name)
            return m.make(cell, name)
        case "collections.Counter" | "dict.fromkeys" | "collections.OrderedDict.fromkeys":
            items = objects.iterate(m, first)
            held = PLAIN.marked(heap.content(m, first) if "dict" in heap.kinds(m, first) else NONE)
            cell = Cell("dict", held | given.get(1), {}, items.element, items.marks, items.order)
            return m.make(cell.but(keeps_order="Ordered" in name), name)
        case "sorted":
            return m.make(ordering.sort(m, objects.iterate(m, first), given).as_list(), name)
        case "heapq.nsmallest" | "heapq.nlargest":
            items = ordering.sort(m, objects.iterate(m, given.get(1)), given)
            return m.make(Cell("list", items.one, marks=first.marks | items.order), name)
        case "heapq.heappush" | "bisect.insort" | "bisect.insort_left" | "bisect.insort_right":
            before = heap.iterate(m, first).order
            writes.add(m, first, Items(given.get(1)))
            writes.reorder(m, first, before)
            return PLAIN
        case "heapq.heappop":
            return heap.iterate(m, first).each
        case "copy.copy" | "copy.deepcopy":
            return heap.copy(m, first, heap.MAX_DEPTH if name == "copy.deepcopy" else 1)
        case "dataclasses.replace" | "copy.replace":
            return objects.replaced(m, first, given.without_first())
        case "dataclasses.asdict" | "vars":
            return m.make(methods.as_dict(m, first), name)
        case "types.SimpleNamespace":
            return m.make(Cell("record", fields=dict(given.keywords.items())), name)
        case _ if name.startswith("tiebreak.") and name.endswith((".Step", ".Fail")):
            others = given.without_first()
            others.keywords = {key: each for key, each in given.keywords.items() if key != "label"}
            return heap.row(m, [given.get(0, "label"), others.everything], name)
    return None


def _iterator(m: Machine, name: str, given: Arguments) -> Value | None:
    first, short = given.get(0), name.removeprefix("itertools.")
    match short:
        case "range":
            items = Items(PLAIN, marks=given.everything.marks)
        case "enumerate":
            items = objects.iterate(m, first)
            index = PLAIN.marked(items.order | given.get(1, "start").marks)
            items = items._replace(element=heap.row(m, [index, items.each], "pair"))
        case "zip" | "zip_longest" | "product":
            columns = [objects.iterate(m, each) for each in given.operands]
            parts = [each.each if short == "product" else each.one for each in columns]
            element = heap.row(m, parts, "row")
            if given.spread.things or "repeat" in given.keywords:
                element = m.make(Cell("list", join(parts)), "row")
            items = combined(m, *given.operands)._replace(
                element=element.marked(given.spread_order)
            )
        case "permutations":
            items = objects.iterate(m, first)
            items = items._replace(element=m.make(Cell("list", items.each), "row"))
        case "chain" | "chain.from_iterable":
            outer = Items(join(given.operands), given.spread_order)
            outer = outer if short == "chain" else objects.iterate(m, first)
            items = objects.iterate(m, outer.element) | outer._replace(element=NOTHING)
        case "map" | "starmap":
            columns = [objects.iterate(m, each) for each in given.operands[1:]]
            items = combined(m, *given.operands[1:])
            passed = Arguments([each.each if len(columns) == 1 else each.one for each in columns])
            if short == "starmap":
                passed = Arguments([], spread=objects.iterate(m, items.each).one)
            items = items._replace(element=m.call(first, passed))
        case "filter" | "filterfalse":
            items = objects.iterate(m, given.get(1))
            test = items.each if first.constant else m.call(first, Arguments([items.each]))
            items = items._replace(marks=items.marks | heap.size(m, test))
        case "combinations" | "combinations_with_replacement":
            # The same groups come in any case, each in an order of its own.
            items = objects.iterate(m, first)
            items = items._replace(element=m.make(items.as_list(), "row"))
        case _ if short in _BY_POSITION:
            items = combined(
                m, *(each for each in given.operands if m.cells(each) or each is first)
            )
            marks = items.order | items.marks | call_unknown(m, given).marks
            items = Items(items.element if short == "islice" else PLAIN, marks=marks)
        case _:
            return None
    return m.make(items.as_list(), name)


def _summary(m: Machine, name: str, given: Arguments) -> Value | None:
    first = given.get(0)
    match name:
        case "len" | "bool":
            marks = heap.size(m, first) | objects.special(m, first, f"__{name}__").marks
            for _, cell in m.cells(first):
                growing = (
                    each for each in writes.outer_loops(m, cell) if each.tie(cell.marks, "branch")
                )
                marks |= {Tie("running", each.number) for each in growing}
            return PLAIN.marked(marks)
        case "min" | "max":
            is_one = len(given.positional) == 1 and not given.spread.things
            items = objects.iterate(m, first) if is_one else Items(join(given.operands))
            best = ordering.sort(m, items, given).one | given.keywords.get("default", NOTHING)
            return best.marked(heap.content(m, items.element))
        case "sum" if "list" in heap.kinds(m, given.get(1, "start")):
            outer = objects.iterate(m, first)
            items = combined(m, outer.element, given.get(1, "start"))
            return m.make((items | outer._replace(element=NOTHING)).as_list(), name)
        case _ if name in _ORDER_BLIND or name.startswith("statistics."):
            each = objects.iterate(m, first).each
            marks = heap.size(m, each) if name in ("any", "all") else heap.content(m, each)
            return PLAIN.marked(marks | heap.content(m, given.without_first().everything))
        case "next":
            taken = objects.iterate(m, first).one | given.get(1)
            return taken.marked(writes.consumed(m, first))
        case "functools.reduce":
            items = objects.iterate(m, given.get(1))
            so_far = items.each | given.get(2)
            blind = _COMMUTING | (
                set() if m.cells(so_far) or so_far.may_be_text else {"operator.add"}
            )
            commutes = all(
                isinstance(each, Library) and each.name in blind for each in first.things
            )
            result = so_far | m.call(first, Arguments([so_far, items.each]))
            return result if commutes else result.marked(items.order)
        case _ if name in _SET_OPERATIONS and "set" in heap.kinds(m, first):
            return m.make(combined(m, *given.operands).as_set(), name)
        case "str" | "repr" | "format" | "ascii" | "json.dumps" | "pickle.dumps":
            return objects.text(m, given.everything)
        case "numpy.fromiter":
            return heap.unknown(m, heap.content(m, objects.iterate(m, first).one))
        case "int" | "float" | "abs" | "round" | "divmod" | "ord" | "pow":
            return PLAIN.marked(heap.content(m, given.everything))
    return None


def _reflection(m: Machine, name: str, given: Arguments) -> Value | None:
    first, key = given.get(0), given.get(1)
    match name:
        case "print":
            return PLAIN
        case "isinstance" | "callable" | "hasattr":
            return PLAIN.marked(first.marks)
        case "typing.cast":
            return key
        case "type":
            classes = join(
                just(cell.cls) if cell.cls else _builtin(cell) for _, cell in m.cells(first)
            )
            return (classes if classes.things else PLAIN).marked(first.marks)
        case "getattr":
            names = [each.value for each in key.things if isinstance(each, Constant)]
            found = join(objects.attribute(m, first, each) for each in names if type(each) is str)
            if any(isinstance(each, Scalar) for each in key.things) or not names:
                found |= heap.item(m, first, PLAIN) | objects.attribute(m, first, "")
            return (found | given.get(2)).marked(key.marks)
        case "setattr" | "object.__setattr__":
            writes.put(m, first, key, given.get(2))
            return PLAIN
        case "super":
            owners = (first if first.things else m.load("__class__")).things
            supers = (Super(m.frame.first, each) for each in owners if isinstance(each, Live))
            return Value(frozenset(supers))
        case "functools.partial":
            return just(Partial(first, tuple(given.positional[1:]), tuple(given.keywords.items())))
        case "functools.wraps":
            return just(Library("functools.cache"))
        case "functools.cache" | "functools.lru_cache":
            is_decorating = any(map(m.is_function, first.things))
            return first if is_decorating else just(Library("functools.cache"))
        case "eval" | "exec":
            m.gave_up(f"it calls {name}()")
    return None


def _builtin(cell: Cell) -> Value:
    return just(Library(cell.kind)) if cell.kind in _TYPES else PLAIN
