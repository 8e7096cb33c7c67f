"""A running leaderboard over a growing log.

    python leaderboard.py [LOG.csv]

It follows a log with the columns player and points until Ctrl-C. Without one, a thread plays a
short game.
"""

import contextlib
import sys
import tempfile
import threading
import time
from pathlib import Path

import icefold
from icefold import _

GAME = ["bo,5", "cy,4", "ada,6", "di,1", "di,12"]


def play(log: Path) -> None:
    """Appends the game's scores, one at a time."""
    for score in GAME:
        time.sleep(0.1)
        with log.open("a") as file:
            print(score, file=file)


def follow(log: str | Path, timeout: float | None = None) -> None:
    """Prints the top three whenever they change."""
    scores = icefold.read_csv(log, types={"points": "int64"})  # it may have no rows yet
    totals = scores.group_by("player").agg(points=_.points.sum())
    board = totals.order_by(_.points.desc(), "player").head(3).live()
    # A score that leaves the top three as they are wakes nobody.
    for _changes in board.watch(timeout=timeout):
        print(board.preview())


if len(sys.argv) > 1:
    with contextlib.suppress(KeyboardInterrupt):
        follow(sys.argv[1])
else:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "scores.csv")
        log.write_text("player,points\nada,3\n")
        player = threading.Thread(target=play, args=[log])
        player.start()
        follow(log, timeout=1)
        player.join()
