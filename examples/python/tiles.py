"""Sliding tiles. The goal is 0 1 2 ... in reading order, where 0 is the blank."""

import math
from collections.abc import Iterator

import tiebreak as tb

Board = tuple[int, ...]
MOVES = ("up", -1, 0), ("left", 0, -1), ("right", 0, 1), ("down", 1, 0)


def successors(board: Board) -> Iterator[tuple[str, Board]]:
    width, blank = math.isqrt(len(board)), board.index(0)
    for label, down, right in MOVES:
        row, column = blank // width + down, blank % width + right
        if 0 <= row < width and 0 <= column < width:
            new, cell = list(board), row * width + column
            new[blank], new[cell] = new[cell], 0
            yield label, tuple(new)


def manhattan(board: Board) -> int:
    """It never overestimates, so astar and idastar find the fewest moves."""
    width = math.isqrt(len(board))
    return sum(
        abs(tile // width - cell // width) + abs(tile % width - cell % width)
        for cell, tile in enumerate(board)
        if tile
    )


def model(board: str = "8 0 6 5 4 7 2 3 1") -> tb.Model:
    start = tuple(int(tile) for tile in board.split())
    solved = tuple(range(len(start)))
    if len(start) not in (4, 9, 16, 25) or tuple(sorted(start)) != solved:
        raise tb.UsageError("board must hold each number below 4, 9, 16 or 25 once")
    return tb.Model(
        start, successors, goal=lambda now: now == solved, heuristic=manhattan, name="sliding tiles"
    )


if __name__ == "__main__":
    print(tb.check(model(), strategy="astar"))
