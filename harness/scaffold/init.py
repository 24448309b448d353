"""Starts a project: in an empty folder, a fresh copy of the template, or an existing repository."""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.contract import paths
from harness.contract.policy import parse_policy, read_policy
from harness.contract.problems import Findings, HarnessError, Problem
from harness.contract.task import read_trigger
from harness.contract.text import clean_text
from harness.contract.trees import DiskTree
from harness.contract.validator import validate
from harness.repository.checkout import Checkout
from harness.repository.commands import Git, joined
from harness.repository.mirror import HARNESS_EMAIL, HARNESS_NAME
from harness.scaffold import manifest
from harness.scaffold.adopt import Adoption, plan_adoption
from harness.system.escaping import one_line
from harness.system.settings import PACKAGE_FOLDER, TEMPLATE_FOLDER

# What a copy of the template holds only for working on the harness itself.
PRODUCT_FILES = Path(__file__).with_name("product-files.txt")

# A researcher may have put their own file under one of these names already.
_SIGNATURES = {
    "README.md": "# Research Harness\n",
    "pyproject.toml": 'name = "research-harness"',
    "Makefile": "\nquickstart:",
}
FIRST_SUBJECT = "Start the research project"
EMPTY, TEMPLATE_COPY, EXISTING = "empty", "template copy", "existing"
_HARMLESS = {".git", ".venv", ".DS_Store"}


@dataclass(frozen=True)
class Answers:
    name: str | None = None
    goal: str | None = None
    wall_seconds: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class NewProject:
    root: Path
    branch: str
    from_template: bool
    has_remote: bool
    unset_limits: list[str]
    adopted: bool
    clashes: dict[str, str]  # Each file that was kept, and what to do about it.
    changed: dict[str, str]  # Each file of an earlier dispatcher, and what became of it.
    problems: list[Problem]


def has_harness(root: Path) -> bool:
    return (root / manifest.CODE / "launcher.py").is_file() and (root / paths.TRIGGER).is_file()


def kind_of(root: Path) -> str:
    """Raises for a folder that cannot become a project, before a question is asked."""
    if not root.exists() or (root.is_dir() and set(os.listdir(root)) <= _HARMLESS):
        return EMPTY
    if has_harness(root):
        is_started = (root / manifest.MANIFEST).exists()
        if not is_started and any(_is_ours(root, name) for name in _SIGNATURES):
            return TEMPLATE_COPY
        raise HarnessError(
            "already-a-project",
            f"{root} is a project already",
            "run `harness doctor`, or `harness upgrade`",
        )
    if not (root / ".git").exists():
        hint = "name a new folder, or run `git init` in this one; nothing was changed"
        raise HarnessError(
            "not-empty", f"{root} is neither empty nor the root of a repository", hint
        )
    return EXISTING


def init(root: Path, answers: Answers) -> NewProject:
    kind = kind_of(root := root.resolve())
    _check_limits(answers)
    root.mkdir(parents=True, exist_ok=True)
    if not (root / ".git").exists():
        Git(root).output("init", "--quiet", "--template=", "--initial-branch=main")
    checkout = Checkout(root)
    if checkout.ask("rev-parse", "--quiet", "--verify", "MERGE_HEAD"):
        raise HarnessError("merging", "a merge is under way", "finish it; nothing was changed")
    # A copy of the template keeps its own version, whichever harness starts it.
    package = root / manifest.CODE if kind == TEMPLATE_COPY else PACKAGE_FOLDER
    pristine = package / TEMPLATE_FOLDER.relative_to(PACKAGE_FOLDER)
    branch, code = _base_branch(checkout, kind), manifest.code_files(package)
    template = manifest.files_in(pristine)
    touched = _drop_product_files(checkout) if kind == TEMPLATE_COPY else []
    if kind == TEMPLATE_COPY:  # What the researcher has filled in already stays.
        template |= {
            name: (root / name).read_bytes() for name in template if (root / name).is_file()
        }
    for name, data in template.items():
        template[name] = _filled(name, clean_text(data), answers, root.name, branch).encode(
            errors="replace"
        )
    plan = (
        Adoption(dict(template)) if kind == TEMPLATE_COPY else plan_adoption(root, template | code)
    )
    _require_committed(checkout, list(plan.changed), "replace")
    _write(root, plan.files)
    managed = manifest.managed_files(pristine, branch)
    manifest.write_manifest(
        root, code | {name: managed[name] for name in managed if name in plan.files}
    )
    touched += [*plan.files, manifest.MANIFEST]
    _commit(checkout, touched, everything=kind == TEMPLATE_COPY and not checkout.head)
    policy = read_policy(DiskTree(root), Findings())
    return NewProject(
        root=root,
        branch=branch,
        from_template=kind == TEMPLATE_COPY,
        has_remote=bool(checkout.values("remote.origin.url")),
        unset_limits=[name for name, _ in policy.unset] if policy else [],
        adopted=kind == EXISTING,
        clashes=plan.clashes,
        changed=plan.changed,
        problems=[each for each in validate(DiskTree(root)) if each.severity == "error"],
    )


def _base_branch(checkout: Checkout, kind: str) -> str:
    """An existing repository may be adopted on a side branch, through a pull request."""
    if kind == EXISTING:
        trigger = read_trigger(DiskTree(checkout.root), Findings())
        default = (
            checkout.ask("symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD") or ""
        )
        if named := (trigger and trigger.base_branch) or default.removeprefix("origin/"):
            return named
    return checkout.branch or "main"


def _require_committed(checkout: Checkout, names: list[str], verb: str) -> None:
    """So that git still has whatever is replaced or deleted."""
    unsaved = [each.rstrip("/") for each in checkout.uncommitted()] if names else []
    for name in (each for each in sorted(names) if paths.is_within(each, unsaved)):
        message = f"{name} has uncommitted changes, and init would {verb} it"
        raise HarnessError(
            "uncommitted", message, "commit or move that file first; nothing was changed"
        )


def _write(root: Path, files: dict[str, bytes | None]) -> None:
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if data is None:
            (root / name).unlink()
        else:
            (root / name).write_bytes(data)


def _check_limits(answers: Answers) -> None:
    findings, text = Findings(), clean_text((TEMPLATE_FOLDER / paths.POLICY).read_bytes())
    parse_policy(_filled(paths.POLICY, text, answers, "", ""), findings)
    for problem in findings.problems:
        raise HarnessError("policy", problem.message, problem.hint)


def _is_ours(root: Path, name: str) -> bool:
    file = root / name
    return file.is_file() and _SIGNATURES.get(name, "") in clean_text(file.read_bytes(), "replace")


def _drop_product_files(checkout: Checkout) -> list[str]:
    root = checkout.root
    names = [
        name for name in PRODUCT_FILES.read_text().split("\n") if name and _is_ours(root, name)
    ]
    _require_committed(checkout, names if checkout.head else [], "delete")
    for name in names:
        (root / name).unlink()
    for folder in sorted(
        {parent for name in names for parent in Path(name).parents[:-1]}, reverse=True
    ):
        shutil.rmtree(root / folder / "__pycache__", ignore_errors=True)
        with suppress(OSError):  # It holds a file of the researcher's.
            (root / folder).rmdir()
    return names


def _filled(name: str, text: str, answers: Answers, folder_name: str, branch: str) -> str:
    if name == paths.POLICY:
        for key in ("wall_seconds", "cost_usd"):
            if (value := getattr(answers, key)) is not None:
                number = str(value).removesuffix(".0")
                text = re.sub(rf'(?m)^({key} *= *)("[^"]*"|\S+)', rf"\g<1>{number}", text)
    text = manifest.on_branch(name, text, branch)
    for placeholder, answer in (("NAME", answers.name or folder_name), ("GOAL", answers.goal)):
        if answer := one_line(answer or "").replace("<!--", "<! --"):
            text = text.replace(f"[PROJECT {placeholder}]", answer)
    return text


def _commit(checkout: Checkout, names: list[str], everything: bool) -> None:
    git = checkout.git.using(GIT_LITERAL_PATHSPECS="1")
    if not (checkout.setting("user.name") and checkout.setting("user.email")):
        git = git.using(("user.name", HARNESS_NAME), ("user.email", HARNESS_EMAIL))
    tracked = set((checkout.ask("ls-files", "-z") or "").split("\0"))
    listed = joined([name for name in names if name in tracked or (checkout.root / name).exists()])
    from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
    git = git.using(("core.excludesFile", os.devnull))  # Many people ignore AGENTS.md everywhere.
    git.output("add", "--force", *from_stdin, stdin=listed)  # A repository may ignore *.json.
    if everything:
        git.output("add", *from_stdin, stdin=(listed := joined(["."])))
    commit = ("commit", "--quiet", "--no-gpg-sign", f"--message={FIRST_SUBJECT}")
    git.output(*commit, *from_stdin, stdin=listed)
