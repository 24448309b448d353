"""`validate_repository.py` and `harness validate`."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from harness.cli.terminal import annotate, count, say, say_json
from harness.contract.problems import HarnessError, Problem
from harness.contract.trees import DiskTree
from harness.contract.validator import validate
from harness.contract.validator.changes import change_since
from harness.system.escaping import one_line
from harness.system.settings import PACKAGE_FOLDER, under_actions


def main() -> int:
    parser = argparse.ArgumentParser(description="Check a project against the contract.")
    parser.add_argument("--root", type=Path, metavar="DIR", help="default: the project you are in")
    parser.add_argument("--base", metavar="REF", help="also judge what changed since this ref")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_args()
    return report(
        options.root or enclosing_project() or PACKAGE_FOLDER.parent, options.base, options.json
    )


def enclosing_project() -> Path | None:
    here = Path.cwd()
    return next((each for each in (here, *here.parents) if (each / ".harness").is_dir()), None)


def report(root: Path, base: str | None, as_json: bool) -> int:
    if not root.is_dir():
        raise HarnessError("bad-root", f"{root} is not a folder", "give --root a project's root")
    with change_since(root, base) if base else nullcontext() as change:
        return show_problems(validate(DiskTree(root), change), as_json)


def show_problems(problems: list[Problem], as_json: bool) -> int:
    errors = sum(problem.severity == "error" for problem in problems)
    if as_json:
        say_json({"ok": not errors, "problems": problems})
        return int(errors > 0)
    for problem in problems:
        place = f"{problem.path}:{problem.line}"
        say(one_line(f"{place}: {problem.severity}: {problem.message} [{problem.code}]"))
        say(f"  hint: {problem.hint}")
        if under_actions():
            message, line = f"{problem.message}\nhint: {problem.hint}", str(problem.line)
            annotate(problem.severity, message, file=problem.path, line=line, title=problem.code)
    totals = f"{count(errors, 'error')}, {count(len(problems) - errors, 'warning')}"
    say(f"{'Invalid' if errors else 'Valid'}: {totals}.")
    return int(errors > 0)
