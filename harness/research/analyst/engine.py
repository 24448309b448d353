"""The analyst as the dispatcher's engine `analyst`."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness.contract.inbox import Inbox
from harness.contract.outcome import Outcome
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.engines import (
    OWN_COMMAND,
    Access,
    Assessment,
    Engine,
    Launch,
    Replay,
    Request,
    own_argv,
)
from harness.engines.assignment import Assignment, report_path
from harness.models import OPENAI_DEFAULT, choose_model, variables_of
from harness.provenance.requests import write_request
from harness.research import choices
from harness.research.analyst import (
    CAVEAT,
    COMPLETE,
    DEFAULT_TOOLKIT,
    DIFFERS,
    REPORT,
    TRACE,
    WORKSPACE,
    check_machine,
    check_ready,
)
from harness.research.analyst.assessment import assess_findings
from harness.system.disk import remove_tree
from harness.system.settings import variable
from harness.toolkits import TOOLKITS

MAX_SMALL_BYTES = 250_000  # Larger data is an artifact, so that git stays small.
MAX_SOURCES = 500


class Analyst(Engine):
    def check_task(self, task: Task, tree: Tree) -> None:
        choices.check_research_task(task, tree, DEFAULT_TOOLKIT)

    def launch(self, request: Request) -> Launch:
        chosen = _choices(request.task.inbox, Path(request.clone))
        check_ready(chosen.model, chosen.toolkit)
        choices.check_research_machine(request.task, chosen.model)
        variables = (
            *choices.SETTINGS,
            *variables_of(chosen.model),
            *TOOLKITS[chosen.toolkit].variables,
        )
        return Launch(own_argv("analyst"), Access(variables, nests=True))

    def assess(self, task_id: str, delivered: Tree) -> Assessment:
        return assess_findings(task_id, delivered)

    def replay(self, task_id: str) -> Replay:
        argv = [*OWN_COMMAND, "analyze", "--replay", report_path(task_id)]
        return Replay(argv, Access(nests=True), DIFFERS, check_machine)

    async def run(self, assignment: Assignment, note: Callable[[str], None]) -> int:
        from harness.provenance.register import add_retrieved
        from harness.research.analyst.folder import RunFolder
        from harness.research.analyst.record import Options, RunRecord
        from harness.research.analyst.reporting import findings_table, tally
        from harness.research.analyst.run import Run

        place, root = assignment.report_path, assignment.root
        remove_tree(root / place)  # A trace that lay there would be taken for this run's own.
        with tempfile.TemporaryDirectory() as cache:
            options = Options(assignment.cost_usd, cache=Path(cache))
            chosen, folder = _choices(assignment.inbox, root), RunFolder(root / place)
            analysis = RunRecord(assignment.inbox.task_id, chosen, options, folder)
            findings = await Run(analysis, note).perform()
        documents = [
            (c.document.title, c.document.url, c.document.text)
            for c in analysis.captured.documents()
        ]
        add_retrieved(root, documents[:MAX_SOURCES], f"Captured under {place}/{WORKSPACE}")
        _store_large_files(root, place)
        status = analysis.meta["status"]
        detail = analysis.meta["detail"] or tally(findings)
        summary = f"Ended as {status}: {detail}. Read {place}/{REPORT}."
        verdict = choices.outcome_of_stop(status)
        if status == COMPLETE:
            verdict = Outcome.PASS if findings else Outcome.PARTIAL
        note(summary)
        assignment.write_outbox(
            verdict, f"{summary}\n\n{findings_table(findings) if findings else ''}", CAVEAT
        )
        return 0


def _choices(inbox: Inbox, root: Path) -> choices.Choices:
    model = choose_model(inbox.value("Engine model"), OPENAI_DEFAULT)
    return choices.choices_of(inbox, model, DEFAULT_TOOLKIT, root)


def _store_large_files(root: Path, place: str) -> None:
    requests = Path(variable("HARNESS_ARTIFACT_REQUESTS") or os.devnull)
    for path in (root / place / TRACE, *sorted((root / place / WORKSPACE).rglob("*"))):
        if path.is_file() and path.lstat().st_size > MAX_SMALL_BYTES:
            kind = "trace" if path.name == TRACE else "dataset"
            write_request(requests, path.relative_to(root).as_posix(), kind, "")


ENGINE = Analyst()
