"""Checks bundles from any tool. Standard library only, and apart from the bundler's imports."""

from collections.abc import Sequence
from pathlib import Path

from harness.contract.bundle import parse_bundle
from harness.contract.problems import Findings, Problem
from harness.contract.text import MAX_FILE_BYTES, decode
from harness.system.user_files import read_user_bytes


def validate_bundles(files: Sequence[Path]) -> tuple[Problem, ...]:
    """All that is wrong with their structure, citations and quotes. Raises if one is unreadable."""
    findings = Findings()
    for path in files:
        data = read_user_bytes(path, MAX_FILE_BYTES)
        text = decode(data, str(path), findings)
        if text is not None:
            parse_bundle(text, str(path), findings)
    return tuple(findings.problems)
