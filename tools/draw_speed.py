"""Draws the README's chart from the table of first runs in docs/benchmarks.md."""

import math
import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"
SUITE = re.compile(r"^\| `\w+` \| ([^|]+) \| ([\d.]+)x \| \d+ \| \d+ \| ([\d.]+)x \|", re.MULTILINE)
WIDTH, LEFT, RIGHT, TOP, ROW = 760, 240, 50, 48, 20


def chart() -> str:
    """A bar for each suite's mean, and a dot for its worst query."""
    table = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    suites = [(work, float(mean), float(worst)) for work, mean, worst in SUITE.findall(table)]
    unit = (WIDTH - LEFT - RIGHT) // math.ceil(max(mean for _, mean, _ in suites))
    bottom = TOP + ROW * len(suites)
    shapes = [
        f'<rect width="{WIDTH}" height="{bottom + 28}" fill="white"/>',
        '<text x="12" y="20" font-weight="bold">First runs: times as fast as the faster of DuckDB'
        " and Polars</text>",
        '<text x="12" y="37" fill="#555">A bar is the mean of a suite, and a dot its worst'
        " query.</text>",
    ]
    for row, (work, mean, worst) in enumerate(suites):
        y, length = TOP + ROW * row, round(mean * unit)
        shapes += [
            f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{escape(work)}</text>',
            f'<rect x="{LEFT}" y="{y + 3}" width="{length}" height="14" fill="#8cbfe6"/>',
            f'<text x="{LEFT + length + 6}" y="{y + 14}">{mean:.1f}x</text>',
            f'<circle cx="{LEFT + round(worst * unit)}" cy="{y + 10}" r="3" fill="#12395b"/>',
        ]
    shapes += [
        f'<path d="M{LEFT + unit} {TOP}V{bottom + 4}" stroke="#555" stroke-dasharray="3"/>',
        f'<text x="{LEFT + unit}" y="{bottom + 18}" text-anchor="middle">as fast</text>',
    ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}"'
        ' font-family="sans-serif" font-size="12" fill="#222">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(chart(), encoding="utf-8")
