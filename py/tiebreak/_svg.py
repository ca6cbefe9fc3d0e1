"""Lays a state graph out in rows by depth, so that a picture needs no Graphviz."""

import collections
import html
import math
import statistics
import textwrap
from typing import NamedTuple

MARK = "#e8590c"

_LETTER, _LINE, _MARGIN, _ROW_GAP = 6.7, 14, 16, 64
_LETTERS_A_LINE, _MAX_LINES, _MAX_LABEL = 24, 4, 28
_MAX_LABELLED_EDGES = 40
"""In a larger graph, only the trace's steps are labelled."""


class Node(NamedTuple):
    text: str
    depth: int
    is_end: bool
    has_more: bool
    is_marked: bool


class Edge(NamedTuple):
    source: int
    target: int
    text: str
    is_marked: bool


class _Box(NamedTuple):
    """By its centre."""

    x: float
    y: float
    width: float
    height: float
    lines: list[str]


def _escaped(text: str) -> str:
    return html.escape(text).replace("$", "&#36;")


def _boxes(nodes: list[Node], edges: list[Edge]) -> dict[int, _Box]:
    """Each row is centred, and ordered by where its nodes' parents are."""
    rows, parents = collections.defaultdict(list), collections.defaultdict(list)
    for number, node in enumerate(nodes):
        rows[node.depth].append(number)
    for edge in edges:
        if nodes[edge.source].depth < nodes[edge.target].depth:
            parents[edge.target].append(edge.source)
    boxes: dict[int, _Box] = {}
    top = 0.0
    for _, row in sorted(rows.items()):
        row.sort(key=lambda n: statistics.fmean([boxes[p].x for p in parents[n]] or [0]))
        texts = [
            textwrap.wrap(nodes[n].text, _LETTERS_A_LINE, max_lines=_MAX_LINES, placeholder="…")
            or [""]
            for n in row
        ]
        widths = [_LETTER * max(map(len, lines)) + _MARGIN for lines in texts]
        gap, height = 3 * _MARGIN, _LINE * max(map(len, texts)) + _MARGIN / 2
        left = -(sum(widths) + gap * (len(row) - 1)) / 2
        for number, lines, width in zip(row, texts, widths, strict=True):
            boxes[number] = _Box(left + width / 2, top + height / 2, width, height, lines)
            left += width + gap
        top += height + _ROW_GAP
    return boxes


def _curve(a: _Box, b: _Box, repeat: int) -> list[tuple[float, float]]:
    """The four points of a Bézier curve. `repeat` counts the earlier edges between the two."""
    bend = 36 + 22 * repeat
    if a.y < b.y:
        start, end = (a.x, a.y + a.height / 2), (b.x, b.y - b.height / 2)
        aside = 40 * ((repeat + 1) // 2) * (-1) ** repeat
        return [start, (a.x + aside, start[1] + 24), (b.x + aside, end[1] - 24), end]
    if a.y == b.y and a is not b:
        side = math.copysign(1, b.x - a.x)
        y = a.y + side * a.height / 2
        return [(a.x, y), (a.x, y + side * bend), (b.x, y + side * bend), (b.x, y)]
    start, end = (a.x + a.width / 2, a.y + 5), (b.x + b.width / 2, b.y - 5)
    return [start, (start[0] + bend, start[1] + 12), (end[0] + bend, end[1] - 12), end]


def _arrow(edge: Edge, points: list[tuple[float, float]], *, is_labelled: bool) -> str:
    colour, look = (MARK, 'stroke-width="2.5"') if edge.is_marked else ("currentColor", "")
    (x, y), angle = points[3], math.atan2(points[3][1] - points[2][1], points[3][0] - points[2][0])
    barbs = [
        (x - 9 * math.cos(angle + turn), y - 9 * math.sin(angle + turn)) for turn in (-0.4, 0.4)
    ]
    start, *rest = (f"{x:.0f},{y:.0f}" for x, y in points)
    head = " ".join(f"{x:.1f},{y:.1f}" for x, y in [points[3], *barbs])
    label = ""
    if is_labelled:
        x, y = (
            sum(w * p[axis] for w, p in zip((1, 3, 3, 1), points, strict=True)) / 8
            for axis in (0, 1)
        )
        text = edge.text if len(edge.text) <= _MAX_LABEL else edge.text[: _MAX_LABEL - 1] + "…"
        label = f'<text x="{x + 6:.0f}" y="{y:.0f}">{_escaped(text)}</text>'
    return (
        f'<g fill="{colour}" opacity="{1 if edge.is_marked else 0.55}"><title>{_escaped(edge.text)}</title>'
        f'<path d="M{start} C{" ".join(rest)}" fill="none" stroke="{colour}" {look}/><polygon points="{head}"/>{label}</g>'
    )


def _state(node: Node, box: _Box) -> str:
    look = f'stroke="{MARK}" stroke-width="2.5"' if node.is_marked else 'stroke="currentColor"'
    look += ' stroke-dasharray="5 3"' * node.has_more
    fill = f'fill="{MARK}" fill-opacity=".35"' if node.is_end else 'fill="#888" fill-opacity=".15"'
    first = box.y - _LINE * (len(box.lines) - 1) / 2 + 4
    lines = "".join(
        f'<text x="{box.x:.0f}" y="{first + _LINE * at:.0f}">{_escaped(line)}</text>'
        for at, line in enumerate(box.lines)
    )
    corner = f'x="{box.x - box.width / 2:.0f}" y="{box.y - box.height / 2:.0f}"'
    size = f'width="{box.width:.0f}" height="{box.height:.0f}" rx="5"'
    return f'<g text-anchor="middle"><title>{_escaped(node.text)}</title><rect {corner} {size} {fill} {look}/>{lines}</g>'


def svg(nodes: list[Node], edges: list[Edge]) -> str:
    boxes, parts = _boxes(nodes, edges), []
    repeats: collections.Counter[tuple[int, int]] = collections.Counter()
    for edge in sorted(edges, key=lambda edge: edge.is_marked):
        points = _curve(boxes[edge.source], boxes[edge.target], repeats[edge.source, edge.target])
        repeats[edge.source, edge.target] += 1
        is_labelled = edge.is_marked or len(edges) <= _MAX_LABELLED_EDGES
        parts.append(_arrow(edge, points, is_labelled=is_labelled))
    parts += [_state(node, boxes[number]) for number, node in enumerate(nodes)]
    half = max(abs(box.x) + box.width / 2 for box in boxes.values()) + _MARGIN
    width = 2 * half + _LETTER * min(_MAX_LABEL, max((len(e.text) for e in edges), default=0)) + 48
    height = max(box.y + box.height / 2 for box in boxes.values()) + _ROW_GAP
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{-half:.0f} -32 {width:.0f} {height:.0f}" '
        f'width="{width:.0f}" height="{height:.0f}" font-family="monospace" font-size="11" '
        f'fill="currentColor">{"".join(parts)}</svg>'
    )
