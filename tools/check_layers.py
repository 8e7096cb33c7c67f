"""Checks that each folder of lib/ includes only itself and those before it in lib/meson.build."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^/">]+)/[^">]*[">]', re.MULTILINE)


def faults() -> Iterator[str]:
    """Each include that goes the wrong way. Code outside lib/ may use the public header alone."""
    layers = re.findall(r"^subdir\('(\w+)'\)", (ROOT / "lib/meson.build").read_text(), re.MULTILINE)
    forbidden = {f"lib/{layer}": layers[i + 1 :] for i, layer in enumerate(layers)}
    for folder, later in {**forbidden, "bindings": layers, "examples": layers}.items():
        for path in sorted((ROOT / folder).rglob("*.[ch]")):
            for used in INCLUDE.findall(path.read_text(encoding="utf-8")):
                if used in {*later, ".."}:
                    yield f"{path.relative_to(ROOT)} must not include from {used}/"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
