"""Callbacks from numba, cffi and ctypes, and plug-ins."""

import ctypes
import pickle
import signal
import threading

import cffi
import pytest
from conftest import EXAMPLES, ROOT, run

import tiebreak as tb
from tiebreak import native


def test_numba():
    result = tb.check(tb.load(EXAMPLES / "python/numba_queens.py"), workers=2, seed=1)
    columns = list(result.trace[-1].state[1:])
    assert (result.workers, result.trace[0].label) == (2, f"column {columns[0]}")
    for slope in (-1, 0, 1):
        assert len({column + slope * row for row, column in enumerate(columns)}) == 20


@native.SUCCESSORS
def count_up(context, state, size, out):
    if state[0] == 200:
        raise LookupError("two hundred")
    if state[0] == 100:
        return native.fail(out, b"overflow", 1, native.NO_THREAD, 1)
    return native.emit(out, bytes([state[0] + 1]), size, 7, 3, 2.5)


@native.PREDICATE
def is_target(context, state, size, holds):
    holds[0] = state[0] == ctypes.c_uint8.from_address(context).value
    return True


def test_ctypes_functions_and_plain_addresses():
    target = ctypes.c_uint8(4)
    for successors in (count_up, ctypes.cast(count_up, ctypes.c_void_p).value):
        model = tb.NativeModel(b"\0", successors, goal=is_target, context=ctypes.pointer(target))
        result = tb.check(model, workers=2)
        assert result.trace[-1] == tb.TraceStep("action 7", 3, 2.5, b"\4", "04")
        assert (result.workers, result.notes) == (2, [])
    assert (
        tb.check(tb.NativeModel(bytes([98]), count_up, failures="overflow")).property == "overflow"
    )


@pytest.mark.parametrize(
    "successors",
    [count_up, ctypes.cast(count_up, ctypes.c_void_p).value],
    ids=["object", "address"],
)
def test_an_exception_behind_ctypes_is_never_a_dead_end(successors):
    with pytest.raises(tb.ModelError, match="two hundred") as error:
        tb.explore(tb.NativeModel(bytes([197]), successors))
    assert (len(error.value.trace), type(error.value.__cause__)) == (3, LookupError)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_cffi():
    ffi = cffi.FFI()

    @ffi.callback("bool(void *, uint8_t *, size_t, void *)")
    def grow(context, state, size, out):
        assert size < 5
        return native.emit(int(ffi.cast("uintptr_t", out)), bytes(size + 1), size + 1, 0, 0, 1)

    model = tb.NativeModel(b"", grow, variable_size=True)
    assert tb.explore(model, max_depth=3).levels == [1, 1, 1, 1]
    with pytest.raises(tb.ModelError, match="returned false"):
        tb.explore(model)
    with pytest.raises(tb.ModelError, match="a state of 2 bytes, but the model declares 1"):
        tb.explore(tb.NativeModel(b"\0", grow))


def test_the_two_kinds_of_callback_are_not_confused():
    with pytest.raises(TypeError, match=r"use tb\.NativeModel"):
        tb.Model(b"", count_up)
    with pytest.raises(TypeError, match="must be a numba @cfunc"):
        tb.NativeModel(b"", lambda state: [])


def test_a_plugin_runs_without_the_gil(plugin):
    # Its callback waits for a flag that only another Python thread can set.
    library = plugin(ROOT / "tests/c/waiting_plugin.c")
    stage = ctypes.c_int.in_dll(ctypes.CDLL(str(library)), "stage")

    def release():
        while stage.value != 1:
            pass
        stage.value = 2

    threading.Thread(target=release, daemon=True).start()
    assert tb.explore(tb.load(library)).complete


def test_plugin_parameters_and_pickling(plugin):
    counter = plugin(EXAMPLES / "c/counter.c")
    model = pickle.loads(pickle.dumps(tb.load(counter, params={"threads": 1})))
    assert (model.name, tb.explore(model).states) == ("wrapping counter", 7)
    for params, message in [
        ({"thread": 2}, 'did you mean "threads"'),
        ({"threads": 99}, "from 1 to 15"),
    ]:
        with pytest.raises(tb.UsageError, match=message):
            tb.load(counter, params=params)
    with pytest.raises(tb.UsageError, match="board must hold"):
        tb.load(plugin(EXAMPLES / "c/tiles.c"), params={"board": "1 1"})


def test_files_that_are_not_plugins(tmp_path):
    (tmp_path / "text.so").write_text("hello")
    run("cc", "-shared", "-x", "c", "-", "-o", tmp_path / "other.so", input="int x;")
    for path, message in [
        (tmp_path / "text.so", "not a shared library"),
        (tmp_path / "other.so", "does not export tb_plugin"),
        (EXAMPLES / "c/tiles.c", "Build a plug-in from it first"),
    ]:
        with pytest.raises(tb.UsageError, match=message):
            tb.load(path)


def test_ctrl_c_behind_ctypes_is_never_a_dead_end():
    @native.SUCCESSORS
    def endless(context, state, size, out):
        number = int.from_bytes(bytes(state[:size]), "little")
        return native.emit(out, (number + 1).to_bytes(size, "little"), size, 0, 0, 1)

    def interrupt_once_searching(number, frame):
        if frame.f_code.co_name == "endless":
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    model = tb.NativeModel(bytes(8), endless)
    previous = signal.signal(signal.SIGALRM, interrupt_once_searching)
    try:
        for _ in range(100):
            signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
            with pytest.raises(tb.Interrupted):
                tb.explore(model)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
