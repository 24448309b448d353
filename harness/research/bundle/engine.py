"""The bundler as the dispatcher's engines `bundle` and `bundle-sdk`."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness.contract.inbox import Inbox
from harness.contract.outcome import Outcome
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.engines import Access, Engine, Launch, Request, own_argv, require_budget
from harness.engines.assignment import Assignment
from harness.models import variables_of
from harness.research import choices
from harness.research.bundle import DEFAULT_TOOLKIT, WRITTEN, check_ready, choose_bundle_model
from harness.toolkits.search import search_variables


@dataclass(frozen=True)
class Bundler(Engine):
    name: str
    sdk: bool

    def check_task(self, task: Task, tree: Tree) -> None:
        choices.check_research_task(task, tree, DEFAULT_TOOLKIT)
        if model := task.inbox.value("Engine model"):
            choose_bundle_model(model, self.sdk)
        if self.sdk:
            require_budget(task, f'the engine "{self.name}"')

    def launch(self, request: Request) -> Launch:
        chosen = self._choices(request.task.inbox, Path(request.clone))
        check_ready(chosen.model, chosen.toolkit, self.sdk)
        choices.check_research_machine(request.task, chosen.model)
        variables = (*variables_of(chosen.model), *search_variables(chosen.toolkit))
        return Launch(own_argv(self.name), Access((*choices.SETTINGS, *variables)))

    async def run(self, assignment: Assignment, note: Callable[[str], None]) -> int:
        from harness.provenance.register import add_retrieved
        from harness.research.bundle.run import Options, Run
        from harness.research.bundle.summary import CAVEAT, headline, render_summary

        place = assignment.report_path
        folder = assignment.root / place
        with tempfile.TemporaryDirectory() as cache:  # No later run will have this clone's path.
            options = Options(self.sdk, assignment.cost_usd, cache=Path(cache))
            run = Run(self._choices(assignment.inbox, assignment.root), options, note)
            folder.mkdir(parents=True, exist_ok=True)
            ending = await run.perform(folder / "bundle.json", folder / "trace.jsonl")
        notebook = run.notebook
        texts = ((source.title, source.url, source.snippet) for source in notebook.sources)
        items = add_retrieved(assignment.root, texts, f"Its snippet is in {place}/bundle.json")
        summary = render_summary(notebook, ending, [item["source_id"] for item in items])
        (folder / "summary.md").write_text(summary, "utf-8", "replace")
        verdict = choices.VERDICTS.get(ending.status, Outcome.BLOCKED)
        if ending.status in (WRITTEN, "unaudited"):
            verdict = (
                Outcome.PASS if notebook.claims and ending.status == WRITTEN else Outcome.PARTIAL
            )
        note(headline(notebook, ending))
        account = f"{headline(notebook, ending)}\n\nRead {place}/summary.md."
        assignment.write_outbox(verdict, account, CAVEAT)
        return 0

    def _choices(self, inbox: Inbox, root: Path) -> choices.Choices:
        model = choose_bundle_model(inbox.value("Engine model"), self.sdk)
        return choices.choices_of(inbox, model, DEFAULT_TOOLKIT, root)


RAW, SDK = Bundler("bundle", sdk=False), Bundler("bundle-sdk", sdk=True)
