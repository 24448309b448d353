"""Starts a project: in an empty folder, or from a fresh copy of the template."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.contract import paths
from harness.contract.policy import parse_policy
from harness.contract.problems import Findings, HarnessError
from harness.contract.text import clean_text
from harness.escaping import one_line
from harness.repository.checkout import Checkout
from harness.repository.commands import Git, joined
from harness.repository.mirror import HARNESS_EMAIL, HARNESS_NAME
from harness.settings import PACKAGE_FOLDER, TEMPLATE_FOLDER

# What a copy of the template holds only for working on the harness itself.
PRODUCT_FILES = Path(__file__).with_name("product-files.txt")

# A researcher may have put their own file under one of these names already.
_SIGNATURES = {
    "README.md": "# Research Harness\n",
    "pyproject.toml": 'name = "research-harness"',
    "Makefile": "\nquickstart:",
}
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


def template_files() -> Iterator[str]:
    files = (path for path in sorted(TEMPLATE_FOLDER.rglob("*")) if path.is_file())
    return (path.relative_to(TEMPLATE_FOLDER).as_posix() for path in files)


def is_template_copy(root: Path) -> bool:
    """False for an empty folder. Raises for any other, before a question is asked."""
    if not root.exists() or (root.is_dir() and set(os.listdir(root)) <= _HARMLESS):
        return False
    if not (root / paths.TRIGGER).is_file():
        hint = "name a new or empty folder; nothing was changed"
        raise HarnessError("not-empty", f"{root} is neither empty nor a copy of the template", hint)
    if not any(_is_ours(root, name) for name in _SIGNATURES):
        raise HarnessError(
            "already-a-project", f"{root} is a project already", "run `harness doctor`"
        )
    return True


def init(root: Path, answers: Answers) -> NewProject:
    root = root.resolve()
    from_template = is_template_copy(root)
    _check_limits(answers)
    root.mkdir(parents=True, exist_ok=True)
    had_history = (root / ".git").exists()
    if not had_history:
        Git(root).output("init", "--quiet", "--template=", "--initial-branch=main")
    checkout = Checkout(root)
    branch = checkout.branch or "main"
    if from_template:
        touched = _drop_product_files(checkout)
    else:
        shutil.copytree(
            PACKAGE_FOLDER, root / "harness", ignore=shutil.ignore_patterns("__pycache__")
        )
        touched = []
    for name in template_files():
        target = root / name
        source = target if target.is_file() else TEMPLATE_FOLDER / name
        text = _filled(name, clean_text(source.read_bytes()), answers, root.name, branch)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text.encode(errors="replace"))
        touched.append(name)
    _commit(checkout, touched if from_template and checkout.head else ["."])
    policy = parse_policy(clean_text((root / paths.POLICY).read_bytes()), Findings())
    unset = [name for name, _ in policy.unset] if policy else []
    return NewProject(
        root, branch, from_template, bool(checkout.values("remote.origin.url")), unset
    )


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
    if checkout.head and (edited := set(checkout.uncommitted()).intersection(names)):
        message = f"{min(edited)} has uncommitted changes, and init would delete it"
        raise HarnessError(
            "uncommitted", message, "commit or move that file first; nothing was changed"
        )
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
    elif name == paths.TRIGGER or name.startswith(".github/workflows/"):
        spelt = '"' + branch.replace('"', '\\"') + '"'
        text = text.replace('"base_branch": "main"', f'"base_branch": {spelt}')
        text = text.replace('branches: ["main"]', f"branches: [{spelt}]")
    for placeholder, answer in (("NAME", answers.name or folder_name), ("GOAL", answers.goal)):
        if answer := one_line(answer or "").replace("<!--", "<! --"):
            text = text.replace(f"[PROJECT {placeholder}]", answer)
    return text


def _commit(checkout: Checkout, names: list[str]) -> None:
    git = checkout.git.using(GIT_LITERAL_PATHSPECS="1")
    if not (checkout.setting("user.name") and checkout.setting("user.email")):
        git = git.using(("user.name", HARNESS_NAME), ("user.email", HARNESS_EMAIL))
    tracked = set((checkout.ask("ls-files", "-z") or "").split("\0"))
    listed = joined([name for name in names if name in tracked or (checkout.root / name).exists()])
    from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
    git = git.using(("core.excludesFile", os.devnull))  # Many people ignore AGENTS.md everywhere.
    git.output("add", *from_stdin, stdin=listed)
    commit = ("commit", "--quiet", "--no-gpg-sign", "--message=Start the research project")
    git.output(*commit, *from_stdin, stdin=listed)
