"""The progress bar of a query that takes a while."""

from __future__ import annotations

import sys
from typing import Any

WAIT_SECONDS = 2
_BAR_WIDTH = 30


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


class ProgressBar:
    """Shows one thread's queries in a notebook or on a terminal, and leaves no trace."""

    is_wanted = True

    def __init__(self) -> None:
        self._output: Any = None  # a notebook's handle or the terminal, while the bar is shown

    def show(self, progress: Any) -> None:
        """Takes an ice_progress."""
        if progress.has_ended:
            self._clear()
        elif self.is_wanted and progress.seconds >= WAIT_SECONDS:
            self._draw(progress.fraction, f"{progress.fraction:4.0%}  {progress.seconds:.0f} s")

    def _draw(self, fraction: float, label: str) -> None:
        if _in_notebook():
            bar = {"text/html": f'<progress value="{fraction:.3f}"></progress> {label}'}
            if self._output is None:
                self._output = sys.modules["IPython.display"].display(
                    bar, raw=True, display_id=True
                )
            else:
                self._output.update(bar, raw=True)
        elif sys.stderr is not None and not sys.stderr.closed and sys.stderr.isatty():
            done = round(fraction * _BAR_WIDTH)
            self._output = sys.stderr
            print(
                f"\r{'█' * done}{'░' * (_BAR_WIDTH - done)} {label}",
                end="",
                file=sys.stderr,
                flush=True,
            )

    def _clear(self) -> None:
        output, self._output = self._output, None
        if hasattr(output, "update"):
            output.update({"text/html": ""}, raw=True)
        elif output is not None:
            print("\r\x1b[K", end="", file=output, flush=True)
