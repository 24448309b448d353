"""How far what the project believes is borne out by what its merged runs measured."""

import functools
from collections.abc import Mapping

from harness.contract import paths
from harness.contract.deciding import verdicts_by_hypothesis
from harness.contract.evidence import finding_of, runs_named_by
from harness.contract.hypotheses import changes_to
from harness.contract.links import Target, label_links
from harness.contract.outcome import Verdict
from harness.contract.problems import listed
from harness.contract.project_files import ProjectFiles
from harness.contract.record import read_record
from harness.contract.run_summary import RunSummary
from harness.contract.state import Entry
from harness.contract.unmatched_numbers import Unmatched, unmatched_numbers

_EXPLORATORY = "exploratory"
_OVERRULED = "exploratory, overruled"
# The verdict on a test that bears out each of these statuses of its hypothesis.
NEEDED_VERDICT: Mapping[str, Verdict] = {"SUPPORTED": Verdict.HELD, "REJECTED": Verdict.REFUTED}


class Standing:
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files
        self._runs = {
            Target.of("task", name): run.summary for name, run in files.runs.items() if run.summary
        }
        self._known = set(self._runs)
        self._runs_by_line: dict[int, list[RunSummary]] = {}

    def runs_of(self, evidence: Entry) -> list[RunSummary]:
        if evidence.line not in self._runs_by_line:
            named = runs_named_by(evidence, self._known)
            runs = [self._runs[each] for each in named if each in self._runs]
            self._runs_by_line[evidence.line] = runs
        return self._runs_by_line[evidence.line]

    def basis_of(self, evidence: Entry) -> str:
        """Confirmatory if a prediction decided it, and no reviewer overruled that."""
        if evidence.value("overruled"):
            return _OVERRULED
        for run in self.runs_of(evidence) if self._tests else ():
            verdicts = verdicts_by_hypothesis(run.predictions).values()
            if any(verdict != Verdict.INCONCLUSIVE for verdict in verdicts):
                return _confirmatory(run)
        return _EXPLORATORY

    def basis_of_status(self, hypothesis: Entry) -> str:
        """Empty unless it is SUPPORTED or REJECTED."""
        if hypothesis.status not in NEEDED_VERDICT:
            return ""
        if hypothesis.id in self._overruled:
            return _OVERRULED
        if hypothesis.id not in self._tests or self.caution_about(hypothesis):
            return _EXPLORATORY
        return _confirmatory(self._bearing_out(hypothesis)[-1])

    def unmatched_in(self, evidence: Entry) -> list[Unmatched]:
        finding = finding_of(evidence)
        if not any(map(str.isdigit, finding)) or not self.runs_of(evidence):
            return []
        tree = self._files.tree
        return unmatched_numbers(
            finding, self.runs_of(evidence), lambda task_id: read_record(tree, task_id)
        )

    def caution_about(self, hypothesis: Entry) -> str | None:
        """Why its tests do not bear out its status, unless a reviewer has said so in the ledger."""
        name = hypothesis.id
        if hypothesis.status not in NEEDED_VERDICT or name not in self._tests:
            return None
        if name in self._overruled:
            return None
        bearing = self._bearing_out(hypothesis)
        if not bearing:
            found = [f"{_verdict_on(name, run)} in {run.task_id}" for run in self._tests[name]]
            return f"{name} is {hypothesis.status}, but was {listed(found, most=5)}"
        changes = [self._changes(run, hypothesis) for run in bearing]
        if all(changes):
            return (
                f"{name} is {hypothesis.status}, but since {bearing[-1].task_id} {changes[-1][0]}"
            )
        return None

    def last_test_of(self, hypothesis: str) -> RunSummary:
        return self._tests[hypothesis][-1]

    def _bearing_out(self, hypothesis: Entry) -> list[RunSummary]:
        needed = NEEDED_VERDICT[hypothesis.status]
        tests = self._tests[hypothesis.id]
        return [run for run in tests if _verdict_on(hypothesis.id, run) == needed]

    def _changes(self, run: RunSummary, hypothesis: Entry) -> list[str]:
        pinned = [text for text in run.hypothesis_texts if text.id == hypothesis.id]
        return changes_to(pinned[0], hypothesis) if pinned else []

    @functools.cached_property
    def _tests(self) -> dict[str, list[RunSummary]]:
        """By hypothesis, oldest first. A rejected run bears nothing out."""
        predicting = [run for run in self._runs.values() if run.predictions]
        tests: dict[str, list[RunSummary]] = {}
        for run in sorted(predicting, key=lambda each: each.claimed_at):
            folder = self._files.runs.get(run.task_id)
            if folder and not folder.is_rejected:
                for name in verdicts_by_hypothesis(run.predictions):
                    tests.setdefault(name, []).append(run)
        return tests

    @functools.cached_property
    def _overruled(self) -> set[str]:
        """The hypotheses that an entry overrules on, with no test of them entered after it."""
        overruled: set[str] = set()
        for evidence in self._files.entries_in(paths.CONTEXT_LEDGER):
            label = evidence.label("hypotheses")
            if label and evidence.value("overruled"):
                overruled.update(link.target.key for link in label_links(label, self._files.known))
            elif overruled:
                for run in self.runs_of(evidence):
                    overruled -= {each.hypothesis for each in run.predictions}
        return overruled


def _verdict_on(hypothesis: str, run: RunSummary) -> Verdict:
    return verdicts_by_hypothesis(run.predictions)[hypothesis]


def _confirmatory(run: RunSummary) -> str:
    return "confirmatory, exact" if run.predictions[0].exact else "confirmatory"
