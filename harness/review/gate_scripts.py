"""Finds the scripts that a gate ran, and that an engine had written or changed."""

import posixpath
import re
from collections.abc import Iterator

from harness.contract.problems import listed
from harness.contract.trees import EXECUTABLE, CommitTree
from harness.review.delivered_sweep import runs_on_the_code
from harness.review.run_in_review import RunInReview
from harness.run.sources import scripts_named_in

_SCRIPT_ENDINGS = (".py", ".sh", ".bash", ".r", ".jl", ".js", ".ts", ".m", ".pl", ".rb", ".awk")
_IMPORT = re.compile(r"\b(?:from +(\.*[\w.]*) +)?import +(\([^)]*|[\w., ]+)")
_CHANGE_OF_FOLDER = re.compile(r"""\b(?:cd|pushd) +["']?([\w./-]+)""")
_MOST_FOLLOWED = 500
_MAX_SCRIPT_BYTES = 200_000


def describe_gate_scripts(scripts: list[str]) -> str:
    return f"the gate ran {listed(scripts, most=8)}, which an engine wrote or changed"


def gate_scripts_of_the_engine(run: RunInReview) -> list[str]:
    """Those that were not so when the task was published."""
    record = run.record
    mirror = run.remote_state.project.mirror
    *_, first = runs_on_the_code(record, run.remote_state)
    code = record.commits.code if record.trials else record.commits.work
    if not (record.gate and code and mirror.has(code) and mirror.has(first.commits.task)):
        return []
    measured = mirror.tree(code)
    published = mirror.tree(first.commits.task)
    scripts = _scripts_run_by(record.gate.script, measured)
    return [path for path in scripts if measured.entry(path) != published.entry(path)]


def _scripts_run_by(commands: str, tree: CommitTree) -> list[str]:
    """Those that they name, then what each of those names or imports, and so on."""
    found: dict[str, None] = {}
    waiting = _scripts_in(commands, "", tree)
    while waiting and len(found) < _MOST_FOLLOWED:
        path = waiting.pop(0)
        if path not in found:
            found[path] = None
            text = (tree.read(path, _MAX_SCRIPT_BYTES) or b"").decode(errors="replace")
            waiting += _scripts_in(text, path, tree)
    return list(found)


def _scripts_in(text: str, path: str, tree: CommitTree) -> list[str]:
    """`path` is the text's own, and empty for the gate's lines."""
    imported = [each for each in _imported_files(text, path) if tree.entry(each)]
    if path.endswith(".py"):  # It may mention a script that it never runs.
        return imported
    named: dict[str, str] = {}
    for folder in ["", posixpath.dirname(path), *_CHANGE_OF_FOLDER.findall(text)]:
        named |= scripts_named_in(text, tree, folder)
    scripts = [each for each in named if _is_script(each, named[each], tree)]
    if re.search(r"\bmake\b", text) and tree.entry("Makefile"):
        scripts.append("Makefile")
    return scripts + imported


def _imported_files(text: str, path: str) -> Iterator[str]:
    """Every place where Python might look, since a new file can take a library's name."""
    folder = posixpath.dirname(path)
    for package, names in _IMPORT.findall(text):
        level = len(package) - len(package.lstrip("."))
        roots = [posixpath.join(folder, *[".."] * (level - 1))] if level else [folder, "", "src"]
        for name in re.findall(r"[\w.]+", re.sub(r" as \w+", "", names)):
            parts = [part for part in f"{package}.{name}".split(".") if part]
            for root in roots:
                for count in range(1, len(parts) + 1):
                    stem = posixpath.normpath(posixpath.join(root, *parts[:count]))
                    yield from (f"{stem}.py", f"{stem}/__init__.py")


def _is_script(path: str, text: str, tree: CommitTree) -> bool:
    """A gate also names the data that it scores, which an engine may well prepare."""
    entry = tree.entry(path)
    is_executable = entry is not None and entry[0] == EXECUTABLE
    return is_executable or text.startswith("#!") or path.lower().endswith(_SCRIPT_ENDINGS)
