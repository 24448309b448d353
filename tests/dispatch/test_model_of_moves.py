"""Seeded histories of publish, run and cancel on either side of a move, against a simple model."""

import random

import pytest

from tests.support.moves import bring_the_refs, fresh_machine, move, publish, squash


class Model:
    def __init__(self, lab, seed):
        self.lab = lab
        self.random = random.Random(seed)
        self.published = []
        self.waiting = []
        self.held_back = set()  # Those that waited when the refs were left behind.
        self.ran = []

    def publish(self):
        name = f"T{len(self.published)}"
        publish(self.lab, name)
        self.published.append(name)
        self.waiting.append(name)

    def cancel(self):
        if self.waiting:
            self.lab.harness("cancel", self.waiting.pop(self.random.randrange(len(self.waiting))))

    def run(self):
        self.lab.run_worker()
        self.ran += [name for name in self.waiting if name not in self.held_back]
        self.waiting = [name for name in self.waiting if name in self.held_back]
        assert self.lab.launches == self.ran

    def wander(self, steps):
        for step in self.random.choices([self.publish, self.cancel, self.run], k=steps):
            step()


@pytest.mark.parametrize(("mode", "how"), [("ledger", "base only"), ("ref", "bare")])
def test_a_move_starts_no_engine_twice_and_loses_no_task(lab, mode, how):
    lab.set_policy(claim=mode)
    model = Model(lab, seed=f"{mode} {how}")
    model.publish()
    model.wander(3)
    model.publish()

    old = move(lab, how)
    model.held_back = set(model.waiting)
    model.wander(2)
    model.run()

    bring_the_refs(lab, old)
    model.held_back = set()
    model.run()

    squash(lab)
    fresh_machine(lab)
    model.run()
    states = lab.status()
    assert sorted(states) == sorted(model.published)
    assert sorted(name for name in states if states[name] == "in review") == sorted(model.ran)
