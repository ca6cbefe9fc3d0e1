"""The record of one trial, and its line in a results file."""

import dataclasses
import json
import re
import sys
from typing import Any, Literal, TypeAlias

FORMAT = 1
LINE_START = '{"format": 1, "model": "'
"""How every line that Tiebreak writes begins, which tells a torn row from a foreign file."""
LINE_END = re.compile(r'"digest": "[^"]*"}')
"""How every line ends. One that has this and is no row was damaged, and not cut short."""
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
"""What UTF-16 and other encodings become when they are read as UTF-8."""

TrialKey: TypeAlias = tuple[str, str, int]


@dataclasses.dataclass(frozen=True, slots=True)
class Row:
    """One trial. `row["states"]` and `dict(row)` work too."""

    model: str
    config: str
    seed: int
    verdict: Literal["found", "exhausted", "inconclusive", "error"]
    reason: str | None
    """As in `Result`. For an error: "model_error", "crashed" or "hung"."""
    property: str | None
    states: int | None
    """A trial that crashed or hung has no counts."""
    transitions: int | None
    seconds: float | None
    """Of the search, without starting a process or replaying the trace."""
    peak_memory: int | None
    """The most bytes that the engine held at once."""
    trace_length: int | None
    """The steps of the trace as it was found."""
    error: str | None
    """What went wrong, and where."""
    version: str
    """Tiebreak's."""
    options: dict[str, Any]
    """`check(model, seed=row.seed, **row.options)` repeats the trial."""
    digest: str
    """Of the model's code and data, to notice a change."""
    files: dict[str, str] | None = dataclasses.field(default=None, repr=False, compare=False)
    """The digests of the files that the model read, by path. It is no column of a table."""
    cpu_seconds: float | None = None
    """The processor time of the trial's whole `check`, in all its threads and processes. None after
    a crash or a hang, and in the rows of release 0.1.0."""

    def keys(self) -> tuple[str, ...]:
        return FIELDS

    def __getitem__(self, name: str) -> Any:
        if name not in FIELDS:
            raise KeyError(name)
        return getattr(self, name)


FIELDS = tuple(field.name for field in dataclasses.fields(Row) if field.name != "files")

_NONE = type(None)
_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("model", "config", "verdict", "version", "digest"), (str,)),
    **dict.fromkeys(("reason", "property", "error"), (str, _NONE)),
    **dict.fromkeys(("states", "transitions", "peak_memory", "trace_length"), (int, _NONE)),
    "seed": (int,),
    **dict.fromkeys(("seconds", "cpu_seconds"), (float, int, _NONE)),
    "options": (dict,),
}
_MEASURES = ("states", "transitions", "seconds", "peak_memory")


def trial_of(row: Row) -> TrialKey:
    return row.model, row.config, row.seed


def line_of(row: Row) -> bytes:
    fields = {"format": FORMAT} | {name: getattr(row, name) for name in FIELDS}
    if row.files is not None:
        fields |= {"files": row.files}
    # The digest stays last, for `LINE_END`.
    fields["digest"] = fields.pop("digest")
    return json.dumps(fields).encode() + b"\n"


def row_from(line: str) -> Row:
    """Raises a ValueError that says what is wrong with the line."""
    if _NOT_TEXT.search(line):
        raise ValueError("it is not UTF-8 text: if the file holds results, save it as UTF-8")
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON") from None
    if not isinstance(fields, dict) or type(fields.get("format")) is not int:
        raise ValueError("it is not a row of an experiment")
    if fields["format"] != FORMAT:
        raise ValueError(f"it has format {fields['format']}, which needs a later Tiebreak")
    fields.setdefault("cpu_seconds", None)
    for name, types in _TYPES.items():
        if name not in fields:
            raise ValueError(f"it has no {name}")
        value = fields[name]
        if type(value) not in types or (type(value) in (int, float) and not 0 <= value < 2**64):
            raise ValueError(f"its {name} cannot be {value!r:.60}")
        if type(value) is str:
            fields[name] = sys.intern(value)
    if fields["verdict"] not in ("found", "exhausted", "inconclusive", "error"):
        raise ValueError(f"its verdict cannot be {fields['verdict']!r:.60}")
    needed = {"error": (), "found": (*_MEASURES, "trace_length")}.get(fields["verdict"], _MEASURES)
    for name in needed:
        if fields[name] is None:
            raise ValueError(f"it is {fields['verdict']}, but has no {name}")
    files = fields.get("files")
    known = {name: fields[name] for name in FIELDS}
    return Row(**known, files=files if isinstance(files, dict) else None)
