"""`validate_bundle.py` and `harness validate-bundle`. Standard library only."""

import argparse
from pathlib import Path

from harness.cli.terminal import say
from harness.cli.validator import show_problems
from harness.contract.bundle import parse_bundle
from harness.contract.problems import Findings
from harness.contract.text import MAX_FILE_BYTES, decode
from harness.system.user_files import read_user_bytes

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
    return (
        _hook(options.hook, options.files[0])
        if options.hook
        else report(options.files, options.json)
    )


def report(files: list[Path], as_json: bool) -> int:
    findings = Findings()
    for path in files:
        text = decode(read_user_bytes(path, MAX_FILE_BYTES), str(path), findings)
        if text is not None:
            parse_bundle(text, str(path), findings)
    return show_problems(findings.problems, as_json)


def _hook(retrieved: Path, folder: Path) -> int:
    from harness.research.bundle.draft import judge_draft, read_retrieved

    _, problems = judge_draft(folder, read_retrieved(retrieved))
    for problem in problems[:_MAX_TOLD]:
        say(f"{problem}; {problem.hint}", aside=True)
    return _TELL_THE_MODEL if problems else 0
