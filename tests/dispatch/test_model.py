"""Random histories of publish, race, crash, cancel, revert, recover and review, against a model."""

import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support.faults import dying_worker
from tests.support.files import LEDGER, TRIGGER, trigger_text
from tests.support.lab import HARNESS, Lab, wait_until

pytestmark = pytest.mark.slow

WORDS_GO_TO = {"accept": "CONTEXT_LEDGER.md", "reject": "FAILURES.md"}


class Dispatching(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.lab = Lab(Path(self.folder.name).resolve())
        self.published = 0
        self.queued = []
        self.finished = set()  # Must have run exactly once.
        self.crashed = set()  # Claimed by a worker that was killed: at most once.
        self.last_published = None
        self.verdicts = {}  # By task: "accept" or "reject".
        self.kept_words = set()  # Of each reviewer who was told of success.
        self.refused_words = set()
        self.desks = []

    @initialize(mode=st.sampled_from(["ledger", "ref"]))
    def choose_claim_mode(self, mode):
        self.lab.set_policy(claim=mode)

    @rule(count=st.integers(1, 3), regret=st.booleans())
    def publish(self, count, regret):
        for _ in range(count):
            self.published += 1
            self.last_published = name = f"TASK-{self.published}"
            self.lab.publish(name, f"echo {name} > reports/{name}", "true")
            self.queued.append(name)
        if regret:
            self.revert()

    @precondition(lambda self: self.finished)
    @rule()
    def publish_a_spent_id(self):
        self.lab.publish(min(self.finished).lower())
        self.last_published = None

    @rule(workers=st.integers(1, 3))
    def race(self, workers):
        for worker in [self.lab.start() for _ in range(workers)]:
            assert worker.wait() in (0, 1, 2), worker.log.read_text()
        self.finished.update(self.queued)
        self.queued = []

    @precondition(lambda self: self.queued)
    @rule(boundary=st.integers(1, 60))
    def crash(self, boundary):
        self.lab.call(dying_worker(boundary))
        # A push may outlive its worker. The model needs to know how it ended.
        wait_until(lambda: not self.lab.has_processes_in_state())
        claimed = [name for name in self.queued if self.has_ref("claims", name)]
        self.crashed.update(claimed)
        self.queued = [name for name in self.queued if name not in claimed]

    @precondition(lambda self: self.queued)
    @rule(place=st.integers(0, 9))
    def cancel(self, place):
        self.lab.harness("cancel", self.queued.pop(place % len(self.queued)))

    @precondition(lambda self: self.last_published)
    @rule()
    def revert(self):
        self.lab.revert(f"Publish {self.last_published}")
        self.queued = [name for name in self.queued if name != self.last_published]
        self.last_published = None

    @precondition(lambda self: self.queued)
    @rule()
    def withdraw_all(self):
        self.lab.push({TRIGGER: trigger_text(None, status="IDLE")})
        self.queued, self.last_published = [], None

    @precondition(lambda self: self.finished or self.crashed)
    @rule()
    def empty_the_ledger(self):
        self.lab.push({LEDGER: '{"schema_version": 1, "completed_task_ids": []}'})

    @precondition(lambda self: self.crashed)
    @rule()
    def recover(self):
        launches = self.lab.launches
        self.lab.recover()
        assert self.lab.launches == launches
        assert all(self.has_ref("runs", name) for name in self.crashed)

    @precondition(lambda self: self.finished)
    @rule(
        place=st.integers(0, 9),
        verbs=st.lists(st.sampled_from(list(WORDS_GO_TO)), min_size=2, max_size=3),
        protected=st.booleans(),
    )
    def review(self, place, verbs, protected):
        name = sorted(self.finished)[place % len(self.finished)]
        protection = self.lab.protect_base() if protected else None
        reviewers = [self.start_reviewer(desk, verb, name) for desk, verb in enumerate(verbs)]
        winners = {verb for verb, _, process in reviewers if process.wait() == 0}
        if protection:
            protection.unlink()
            self.merge_proposals()

        assert len(winners) == 1 or (name in self.verdicts and not winners)
        verdict = self.verdicts.setdefault(name, min(winners, default=None))
        for verb, words, process in reviewers:
            assert process.returncode == (0 if verb == verdict else 2), process.log.read_text()
            heard = self.kept_words if verb == verdict else self.refused_words
            heard.add((WORDS_GO_TO[verb], words))

    def start_reviewer(self, desk, verb, name):
        if desk == len(self.desks):
            self.desks.append(self.lab.clone(f"desk-{desk}"))
        words = f"Opinion {len(self.kept_words) + len(self.refused_words)} from desk {desk}."
        option = "--finding" if verb == "accept" else "--reason"
        return verb, words, self.lab.start([*HARNESS, verb, name, option, words], self.desks[desk])

    def merge_proposals(self):
        self.lab.pull()
        for ref in self.lab.refs:
            if ref.startswith("refs/heads/harness-task/"):
                self.lab.git("pull", "--quiet", "--no-rebase", "--no-edit", "origin", ref)
        self.lab.git("push", "--quiet")

    @invariant()
    def the_base_holds_what_the_winning_reviewers_said_and_no_more(self):
        if not self.verdicts:
            return
        texts = {path: self.lab.show("main", path) for path in WORDS_GO_TO.values()}
        assert all(texts[path].count(words) == 1 for path, words in self.kept_words)
        assert not any(words in texts[path] for path, words in self.refused_words)
        files = self.lab.remote_git("ls-tree", "-r", "--name-only", "main").split()
        for name, verdict in self.verdicts.items():
            assert (f"reports/{name}" in files) == (verdict == "accept")
            assert (f"provenance/runs/{name}/REJECTED.md" in files) == (verdict == "reject")

    @invariant()
    def only_what_should_run_ran_and_only_once(self):
        launches = Counter(self.lab.launches)
        assert set(launches.values()) <= {1}
        assert self.finished <= set(launches) <= self.finished | self.crashed

    def teardown(self):
        try:
            self.recover()
            for name in self.finished:
                assert self.lab.delivered(f"reports/{name}", name) == name
            status = self.lab.status()
            assert [name for name in status if status[name] == "queued"] == self.queued
        finally:
            self.lab.end_processes()
            self.folder.cleanup()

    def has_ref(self, kind, name):
        return f"refs/harness/{kind}/{name.lower()}" in self.lab.refs


TestDispatching = Dispatching.TestCase
TestDispatching.settings = settings(
    max_examples=15, stateful_step_count=14, phases=[Phase.generate]
)


def test_reviewers_race_on_open_and_protected_bases():
    """A random history seldom gets as far as this many reviews."""
    model = Dispatching()
    try:
        model.publish(count=3, regret=False)
        model.race(workers=1)
        for place, verbs, protected in [
            (0, ["accept", "reject", "accept"], False),
            (1, ["reject", "accept", "reject"], True),
            (2, ["accept", "accept"], True),
            (2, ["reject", "accept"], False),
        ]:
            model.review(place, verbs, protected)
            model.the_base_holds_what_the_winning_reviewers_said_and_no_more()
    finally:
        model.teardown()
