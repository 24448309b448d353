"""What an existing repository needs. Of its own files, only an earlier dispatcher's change."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from harness.contract import paths
from harness.contract.documents import dump_json
from harness.contract.markdown import parse_sections
from harness.contract.problems import Findings, HarnessError
from harness.contract.task import read_trigger
from harness.contract.text import clean_text, saved_like
from harness.contract.trees import DiskTree
from harness.scaffold.manifest import CODE, VENDORED_TEMPLATE, WORKFLOWS

_OLD_SCRIPTS = tuple(
    f"{CODE}/{name}.py" for name in ("worker", "record_state", "validate_repository")
)
_DISPATCHES = re.compile(rb"harness[/.](worker|record_state)\b")


@dataclass
class Adoption:
    files: dict[str, bytes | None] = field(default_factory=dict)  # None deletes.
    clashes: dict[str, str] = field(default_factory=dict)  # Kept as they are; and what to do.
    changed: dict[str, str] = field(default_factory=dict)  # Of the earlier format; and how.


def plan_adoption(root: Path, wanted: dict[str, bytes]) -> Adoption:
    plan = Adoption()
    if (root / paths.TRIGGER).is_file():
        _take_over(root, wanted, plan)
    for name in (each for each in wanted if each not in plan.files):
        obstacle = _obstacle(root, name)
        if obstacle is None:
            plan.files[name] = wanted[name]
        elif paths.is_within(name, [CODE, ".harness", "provenance"]) and not _is_state(root, name):
            hint = "rename it, since the harness needs that place; nothing was changed"
            raise HarnessError("clash", f"{obstacle} is in the way of {name}", hint)
        elif advice := _advice(root, name, obstacle, wanted[name]):
            plan.clashes[obstacle] = advice
    if (root / CODE).is_dir() and (own := set(os.listdir(root / CODE)) - {"__pycache__"}):
        for name in (f"{CODE}/{each}" for each in sorted(own) if f"{CODE}/{each}" not in wanted):
            plan.clashes[name] = f"no engine may change what is in {CODE}/; move it if one should"
    return plan


def _is_state(root: Path, name: str) -> bool:
    return name in paths.CORE_FILES and (root / name).is_file()


def _take_over(root: Path, wanted: dict[str, bytes], plan: Adoption) -> None:
    tree, findings = DiskTree(root), Findings()
    trigger = read_trigger(tree, findings)
    findings.raise_errors()
    assert trigger is not None
    if trigger.ready:
        # An IDLE trigger withdraws all that history holds, so no old task is replayed.
        idle = dump_json(trigger.document.data | {"status": "IDLE"}).decode()
        plan.files[paths.TRIGGER] = saved_like(tree.read(paths.TRIGGER) or b"", idle)
        plan.changed[paths.TRIGGER] = (
            f"set to IDLE; if {trigger.task_id} never ran, publish it again"
        )
    for name in filter(tree.read, _OLD_SCRIPTS):
        plan.files[name], plan.changed[name] = wanted[name], "replaced"
    for folder in (WORKFLOWS, ".gitea/workflows"):
        for name in (
            f"{folder}/{each}" for each in tree.files(folder) if each.endswith((".yml", ".yaml"))
        ):
            if name in wanted or _DISPATCHES.search(tree.read(name) or b""):
                plan.files[name] = wanted.get(name)
                plan.changed[name] = (
                    f"{'replaced' if name in wanted else 'removed'}, so that one dispatcher runs"
                )
    policy = tree.read(paths.POLICY)
    if policy and not _toml_blocks(policy):
        block = f"\n\n## Enforced limits\n\n```toml\n{_toml_blocks(wanted[paths.POLICY])[0]}\n```\n"
        plan.files[paths.POLICY] = saved_like(
            policy, clean_text(policy, "replace").rstrip("\n") + block
        )
        plan.changed[paths.POLICY] = "gained the block of enforced limits"


def _toml_blocks(policy: bytes) -> list[str]:
    sections = parse_sections(clean_text(policy, "replace"))
    return [block.text for each in sections for block in each.blocks if block.language == "toml"]


def _obstacle(root: Path, name: str) -> str | None:
    """What is there already, in any letter case, or stands where a folder must be."""
    folder, parts = root, name.split("/")
    for depth, part in enumerate(parts, 1):
        twins = [each for each in os.listdir(folder) if each.lower() == part.lower()]
        if not twins:
            return None
        folder /= part if part in twins else twins[0]
        if depth == len(parts) or folder.name != part or folder.is_symlink() or not folder.is_dir():
            return folder.relative_to(root).as_posix()
    return None


def _advice(root: Path, name: str, obstacle: str, ours: bytes) -> str | None:
    theirs = DiskTree(root).read(name)
    if theirs == ours or (name in paths.CORE_FILES and theirs and (root / paths.TRIGGER).is_file()):
        return None
    if obstacle != name and name in paths.CORE_FILES:
        return f"rename it to {name}, which the harness reads"
    if name == ".gitignore":
        lines = clean_text(theirs or b"", "replace").split()
        lacking = [
            line
            for line in ours.decode().split()
            if line not in lines and line in (".env", "/.venv/", "__pycache__/")
        ]
        return f"add {', '.join(lacking)} to it" if lacking else None
    if name == paths.AGENT_RULES:
        return f"add the engines' rules to it, from {VENDORED_TEMPLATE}/{name}"
    return f"the harness's version is {VENDORED_TEMPLATE}/{name}"
