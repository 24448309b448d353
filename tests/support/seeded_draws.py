"""Runs the harness with seeds that are drawn the same each time: `seeded_draws.py FILE ARGS...`.

A page can then show an inconclusive verdict, which by its nature is a matter of luck.
"""

import random
import runpy
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "harness"


def next_draw(tally):
    """`tally` counts the sweeps so far, so that each gets seeds of its own."""
    with tally.open("a") as file:
        file.write(".")
    return random.Random(tally.read_text())


if __name__ == "__main__":
    tally_file = Path(sys.argv.pop(1))
    random.SystemRandom = lambda: next_draw(tally_file)
    runpy.run_path(str(PACKAGE), run_name="__main__")
