"""A plan as a picture: SVG for notebooks and files, and a tree for terminals."""

from __future__ import annotations

import html
import os
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

from ._errors import FileError, UnsupportedError
from ._steps import PlanStep

# For each verdict: a box's fill, its edge, and a terminal's colour.
_COLOURS = {
    "reused": ("#d9f0dd", "#1b7837", 32),
    "refreshed": ("#fdf0c8", "#a86b00", 33),
    "computed": ("#dde8f8", "#2b5ca8", 34),
}
_BOX_WIDTH, _BOX_HEIGHT, _GAP = 250, 62, 24
_LINE_CHARACTERS, _LEGEND_WIDTH = 35, 100
_MOST_INDENT = 40


def _printable(text: str) -> str:
    """Text that can neither move a terminal's cursor nor break XML."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _markup(text: str) -> str:
    return html.escape(_printable(text))


class PlanDrawing:
    """A plan's steps, coloured by whether a run would reuse, refresh or compute each.

    A notebook shows it as a picture, and a terminal as a tree. See `Expr.visualize`.
    """

    def __init__(self, steps: list[PlanStep]) -> None:
        self._steps = steps

    def _walk(self) -> Iterator[tuple[int, int, bool]]:
        """Each step from the root down: its place, its depth, and whether it is new."""
        seen: set[int] = set()
        pending = [(0, 0)]
        while pending:
            index, depth = pending.pop()
            yield index, depth, index not in seen
            if index not in seen:
                pending += [(child, depth + 1) for child in reversed(self._steps[index].inputs)]
            seen.add(index)

    def _levels(self) -> list[int]:
        """Puts each step below all those that read it."""
        readers = [0] * len(self._steps)
        for child in (child for step in self._steps for child in step.inputs):
            readers[child] += 1
        levels, ready = [0] * len(self._steps), [0]
        for index in ready:
            for child in self._steps[index].inputs:
                levels[child] = max(levels[child], levels[index] + 1)
                readers[child] -= 1
                if not readers[child]:
                    ready.append(child)
        return levels

    def _corners(self) -> list[tuple[int, int]]:
        """A step's first input lies straight below it, and each other one starts a column."""
        levels, corners = self._levels(), [(0, 0)] * len(self._steps)
        column, last_depth = 0, -1
        for index, depth, is_new in self._walk():
            if is_new:
                column += depth <= last_depth
                corners[index] = (
                    _GAP + column * (_BOX_WIDTH + _GAP),
                    2 * _GAP + levels[index] * (_BOX_HEIGHT + _GAP),
                )
                last_depth = depth
        return corners

    @staticmethod
    def _box(step: PlanStep, x: int, y: int) -> str:
        fill, edge, _terminal = _COLOURS[step.verdict]
        lines = textwrap.wrap(
            _printable(step.detail[:200]), _LINE_CHARACTERS, max_lines=2, placeholder=" …"
        )
        details = "".join(
            f'<text x="8" y="{37 + 15 * i}" font-family="monospace" font-size="11">'
            f"{_markup(line)}</text>"
            for i, line in enumerate(lines)
        )
        operation, paint = _markup(step.operation), f'fill="{fill}" stroke="{edge}"'
        return (
            f'<g transform="translate({x},{y})">'
            f"<title>{operation} {_markup(step.detail)}\n{_markup(step.reason)}</title>"
            f'<rect width="{_BOX_WIDTH}" height="{_BOX_HEIGHT}" rx="6" {paint}/>'
            f'<text x="8" y="19" font-weight="bold">{operation}</text>'
            f'<text x="{_BOX_WIDTH - 8}" y="19" text-anchor="end" fill="{edge}">'
            f"{step.verdict}</text>{details}</g>"
        )

    def to_svg(self) -> str:
        """The picture, in which rows flow upwards."""
        corners, parts = self._corners(), []
        for i, (verdict, (fill, edge, _terminal)) in enumerate(_COLOURS.items()):
            x, paint = _GAP + i * _LEGEND_WIDTH, f'fill="{fill}" stroke="{edge}"'
            parts.append(f'<rect x="{x}" y="16" width="14" height="14" rx="3" {paint}/>')
            parts.append(f'<text x="{x + 20}" y="28">{verdict}</text>')
        for step, (x, y) in zip(self._steps, corners, strict=True):
            for to_x, to_y in (corners[child] for child in step.inputs):
                middle, bottom = _BOX_WIDTH // 2, y + _BOX_HEIGHT
                route = f"M{x + middle},{bottom} V{bottom + _GAP // 2} H{to_x + middle} V{to_y}"
                parts.append(f'<path d="{route}" fill="none" stroke="#777"/>')
        parts += [
            self._box(step, *corner) for step, corner in zip(self._steps, corners, strict=True)
        ]
        width = max(3 * _LEGEND_WIDTH, *(x + _BOX_WIDTH for x, _y in corners)) + _GAP
        height = max(y for _x, y in corners) + _BOX_HEIGHT + _GAP
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13" fill="#222">'
            f'<rect width="{width}" height="{height}" fill="white"/>{"".join(parts)}</svg>'
        )

    def save(self, path: str | os.PathLike[str], /) -> None:
        """Writes the picture to an SVG file."""
        if Path(path).suffix.lower() != ".svg":
            raise UnsupportedError(f"a plan is drawn only as SVG: {path} must end in .svg")
        try:
            Path(path).write_text(self.to_svg(), encoding="utf-8")
        except OSError as error:
            raise FileError(f"cannot write {path}: {error.strerror}") from error

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _lines(self) -> Iterator[tuple[PlanStep, str]]:
        for index, depth, is_new in self._walk():
            step = self._steps[index]
            detail = _printable(step.detail) if is_new else "(as above)"
            yield step, f"{'  ' * min(depth, _MOST_INDENT)}{step.operation} {detail}".rstrip()

    def to_text(self) -> str:
        """The tree, with the reason for each verdict."""
        return "".join(f"{line}  -- {s.verdict}: {s.reason}\n" for s, line in self._lines())

    def __repr__(self) -> str:
        in_colour = (
            sys.stdout is not None and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        )
        lines = []
        for step, line in self._lines():
            verdict = f"{step.verdict:9}"
            if in_colour:
                verdict = f"\x1b[{_COLOURS[step.verdict][2]}m{verdict}\x1b[0m"
            lines.append(f"{verdict} {line}")
        return "\n".join(lines)
