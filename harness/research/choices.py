"""What the research engines share: the choices that a run makes, and the checks on them."""

import os
from dataclasses import dataclass
from pathlib import Path

from harness.contract import paths
from harness.contract.inbox import Inbox
from harness.contract.outcome import Outcome
from harness.contract.problems import HarnessError, shorten
from harness.contract.task import Task
from harness.contract.trees import Tree
from harness.engines import require_budget, require_network
from harness.engines.assignment import report_path
from harness.executors.sandbox import BUBBLEWRAP, choose_isolation
from harness.models import is_paid
from harness.toolkits import LOCAL, check_corpus, find_toolkit

MAX_QUESTION_CHARACTERS = 20_000
SETTINGS = ("AGENT_MODEL", "HARNESS_REQUEST_SECONDS")


@dataclass(frozen=True)
class Choices:
    question: str
    model: str
    toolkit: str
    corpus: Path | None


def clean_question(text: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_QUESTION_CHARACTERS:
        message = f"the question is empty, or over {MAX_QUESTION_CHARACTERS:,} characters"
        raise HarnessError(
            "no-objective", message, "say what to find out; a task does in its Objective"
        )
    return text.encode(errors="replace").decode()


def choose_toolkit(given: str | None, corpus: object, default: str) -> str:
    name = find_toolkit(given or (LOCAL if corpus else default))
    check_corpus(name, corpus)
    return name


def choices_of(inbox: Inbox, model: str, default_toolkit: str, root: Path) -> Choices:
    corpus = inbox.value("Corpus")
    toolkit = choose_toolkit(inbox.value("Toolkit"), corpus, default_toolkit)
    place = root / os.path.expanduser(corpus.replace("\\", "/")) if corpus else None
    return Choices(clean_question(inbox.objective), model, toolkit, place)


def check_research_task(task: Task, tree: Tree, default_toolkit: str) -> None:
    inbox = task.inbox
    require_network(task)
    if choices_of(inbox, "", default_toolkit, Path()).toolkit != LOCAL:
        require_budget(task, "a web search")
    if not paths.is_within(folder := report_path(task.id), inbox.outputs):
        message = f"the engine writes to {folder}, which is outside the task's Outputs"
        raise HarnessError("outputs", message, f"add {paths.REPORTS}/ to Outputs")
    if (corpus := inbox.value("Corpus")) and not corpus.startswith(("/", "~")):
        path = paths.normalize(corpus)
        if path is None or not _is_in(tree, path):
            place = f"{inbox.path}:{inbox.line_of('Corpus')}"
            message = f'{place}: the corpus "{shorten(corpus)}" is not in the repository'
            hint = "commit and push it, or give a full path that the policy's read_paths lists"
            raise HarnessError("no-corpus", message, hint)


def check_research_machine(task: Task, model: str) -> None:
    if is_paid(model):
        require_budget(task, f"the model {model}")
    corpus = os.path.expanduser(task.inbox.value("Corpus") or "")
    if not os.path.isabs(corpus):
        return
    if not os.path.exists(corpus):
        raise HarnessError("no-corpus", f"there is nothing at {corpus} on this machine", "check it")
    lent = (*task.policy.read_paths, *task.policy.write_paths)
    roots = [os.path.realpath(os.path.expanduser(each)) for each in lent]
    if choose_isolation(task.policy) == BUBBLEWRAP and not paths.is_within(
        os.path.realpath(corpus), roots
    ):
        hint = "add it to the policy's read_paths, and publish again"
        raise HarnessError("no-corpus", f"the sandbox does not show the corpus {corpus}", hint)


def outcome_of_stop(label: str) -> Outcome:
    """Of a run that did not finish. One that a cap stopped did nothing wrong."""
    if label in ("iteration_cap", "cost_cap"):
        return Outcome.PARTIAL
    return Outcome.BLOCKED


def _is_in(tree: Tree, path: str) -> bool:
    parent, _, name = path.rpartition("/")
    return not path or name in (*tree.files(parent), *tree.folders(parent))
