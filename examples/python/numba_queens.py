"""Placing queens row by row, with callbacks that numba compiles. They run without the GIL."""

import numpy as np
from numba import cfunc, types

import tiebreak as tb
from tiebreak.native import NO_THREAD, emit

N = 20
STATE = types.voidptr, types.CPointer(types.uint8), types.uintp


# A state is the number of queens placed, then the column of each.
@cfunc(types.boolean(*STATE, types.voidptr))
def successors(context, state, size, out):
    board = np.empty(N + 1, np.uint8)
    for index in range(N + 1):
        board[index] = state[index]
    row = np.int64(board[0])
    board[0] = row + 1
    for column in range(N if row < N else 0):
        safe = True
        for above in range(row):
            apart = abs(np.int64(board[1 + above]) - column)
            safe &= apart != 0 and apart != row - above
        if safe:
            board[1 + row] = column
            emit(out, board.ctypes.data, size, column, NO_THREAD, 1.0)
    return True


# numba cannot store through a pointer to a boolean, so the answer is a byte.
@cfunc(types.boolean(*STATE, types.CPointer(types.uint8)))
def all_placed(context, state, size, holds):
    holds[0] = state[0] == N
    return True


model = tb.NativeModel(
    bytes(N + 1),
    successors,
    goal=all_placed,
    thread_safe=True,
    label=lambda state, column: f"column {column}",
    describe=lambda state: list(state[1 : 1 + state[0]]),
    name="queens",
)

if __name__ == "__main__":
    print(tb.check(model, workers=2))
