"""`validate_bundle.py` and `harness validate-bundle`. Standard library only."""

import argparse
from pathlib import Path

from harness import api
from harness.cli.terminal import say
from harness.cli.validator import show_problems

_TELL_THE_MODEL = 2  # The exit code with which a hook's complaint reaches Claude.
_MAX_TOLD = 20


def main() -> int:
    parser = argparse.ArgumentParser(
        description="Check a bundle's structure, citations and quotes."
    )
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--hook", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.hook:
        return _hook(saved_notebook=options.hook, folder=options.files[0])
    return report(options.files, options.json)


def report(files: list[Path], as_json: bool) -> int:
    return show_problems(list(api.validate_bundles(files)), as_json)


def _hook(saved_notebook: Path, folder: Path) -> int:
    """Claude Code runs this each time that its agent writes the draft in `folder`."""
    from harness.research.bundle.draft import judge_draft, read_retrieved

    problems = judge_draft(folder, read_retrieved(saved_notebook)).problems
    for problem in problems[:_MAX_TOLD]:
        say(f"{problem}; {problem.hint}", aside=True)
    if len(problems) > _MAX_TOLD:
        say(f"and {len(problems) - _MAX_TOLD} more", aside=True)
    return _TELL_THE_MODEL if problems else 0
