"""Everything that the project knows, read once."""

import functools

from harness.backlog.status import read_status
from harness.contract import paths
from harness.contract.markdown import header_of, parse_label, sections_named, without_bullet
from harness.contract.problems import Findings
from harness.contract.project_files import ProjectFiles
from harness.contract.record import RunRecord
from harness.contract.state import first_label, term_of
from harness.contract.trees import DiskTree
from harness.state.remote_state import RemoteState


class Memory:
    def __init__(self, remote_state: RemoteState, local: bool = False) -> None:
        """With `local`, the state files are the checkout's. Runs always come from the remote."""
        self.remote_state = remote_state
        self.index = ProjectFiles(
            DiskTree(remote_state.project.checkout.root) if local else remote_state.tip, Findings()
        )
        self.statuses = read_status(remote_state)
        evidence = remote_state.evidence(remote_state.spent).values()
        self.records: dict[str, RunRecord] = {each.record.task_id: each.record for each in evidence}

    def snapshot_label(self, name: str) -> str:
        labels = (
            first_label([each], name)
            for each in header_of(self.index.sections[paths.PROJECT_STATE])
        )
        label = next(filter(None, labels), None)
        return (term_of(label) if name == "status" else label.value) if label else ""

    @functools.cached_property
    def goal(self) -> str:
        places = ((paths.PROJECT_STATE, "goal"), (paths.RESEARCH_TASK, "question"))
        found = (sections_named(self.index.sections[path], name) for path, name in places)
        texts = (" ".join(line.text.strip() for s in part for line in s.prose) for part in found)
        return next(filter(None, texts), "") or self.snapshot_label("goal")

    @functools.cached_property
    def snapshot(self) -> list[tuple[str, list[str]]]:
        """The rest of PROJECT_STATE.md: each section's title, and its paragraphs and bullets."""
        sections = self.index.sections[paths.PROJECT_STATE]
        parts = []
        for section in (each for each in sections if each.name != "goal"):
            items: list[str] = []
            previous = -1
            for line in section.prose:
                label = parse_label(line)
                if section.level < 2 and label and label.name in ("project", "status", "goal"):
                    continue
                if items and line.number == previous + 1 and without_bullet(line.text) == line.text:
                    items[-1] += f" {line.text.strip()}"
                else:
                    items.append(without_bullet(line.text).strip())
                previous = line.number
            parts += [(section.title if section.level > 1 else "", items)] if items else []
        return parts
