"""How often the dispatcher's own code lets a prediction hold, on simulated trials."""

import math
import random

from harness.contract.deciding import decide
from harness.contract.outcome import Verdict
from harness.contract.prediction_syntax import parse_prediction
from tests.support.records import sweep_record

STUDIES = 4000
TRIES = 20
SEEDS = 5
MOST_FALSE = 0.05
LEAST_POWER = 0.9
PREDICTION = parse_prediction("H1: accuracy[model=new] > accuracy[model=old]")


def normal(effect):
    """Each arm's standard deviation is 1, and the arms share no noise."""
    return lambda chance: (chance.gauss(effect, 1), chance.gauss(0, 1))


def coarse(chance):
    """The accuracy of two equally good models on 20 items."""
    return tuple(sum(chance.random() < 0.9 for _ in range(20)) / 20 for _ in range(2))


def collapsing(chance):
    """The new model is a little better, but for one seed in ten. On average they are equal."""
    gain = -27 if chance.random() < 0.1 else 3
    return chance.gauss(gain, 1), chance.gauss(0, 1)


def holds(draw, attempt, chance):
    new, old = zip(*(draw(chance) for _ in range(SEEDS)), strict=True)
    record = sweep_record({"new": new, "old": old})
    return decide(PREDICTION, record, attempt, False).verdict == Verdict.HELD


def share_that_ever_holds(draw, attempts, studies=STUDIES):
    chance = random.Random(1)
    ever = [any(holds(draw, each, chance) for each in attempts) for _ in range(studies)]
    return sum(ever) / studies


def most_false(studies):
    """With the sampling error that one simulation in a hundred would pass."""
    return MOST_FALSE + 2.33 * math.sqrt(MOST_FALSE * (1 - MOST_FALSE) / studies)


def report():
    def show(name, draw, attempts, limit=""):
        share = share_that_ever_holds(draw, attempts)
        print(f"{name:<48} {share:6.1%}  {limit}".rstrip(), flush=True)
        return share

    rising = range(1, TRIES + 1)
    limit = f"(at most {MOST_FALSE:.0%}; with sampling error, {most_false(STUDIES):.1%})"
    false = show("a false prediction ever holds in 20 tries", normal(0), rising, limit)
    show("the same, were each try at 95%", normal(0), [1] * TRIES)
    show("the same, for an accuracy on 20 items", coarse, rising)
    show("the same, if one seed in ten collapses", collapsing, rising)
    limit = f"(at least {LEAST_POWER:.0%})"
    power = show("an effect of 3 sd holds at the first try", normal(3), [1], limit)
    show("the same, at the third try", normal(3), [3])
    return false <= most_false(STUDIES) and power >= LEAST_POWER
