"""Git may check a text file out with other line endings than it was registered with."""

import re
from pathlib import Path

from harness.contract.git import ask_git

# The key of a registry entry with the checksum of its content as git stores it, if that differs.
GIT_CHECKSUM = "git_sha256"
MAX_TEXT_BYTES = 100_000_000  # Git reads a file whole to judge it.

_LISTED = re.compile(r"i/(\S*) +w/(\S*) +attr/([^\t]*)\t(.*)", re.DOTALL)
_NOT_IGNORED = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def with_crlf(data: bytes) -> bytes:
    return with_lf(data).replace(b"\n", b"\r\n")


def converted_files(root: Path, path: str) -> set[str]:
    """The files at or under a path of a checkout whose line endings git converts there."""
    wanted = f":(literal){path}"
    names = _split(ask_git(root, *_NOT_IGNORED, "--", wanted))
    if not names:
        return set()
    too_large = [f":(exclude,literal){name}" for name in names if _is_too_large(root / name)]
    setting = ask_git(root, "config", "--type=bool-or-str", "core.autocrlf")
    by_default = setting not in (None, "false")
    converted = set()
    for line in _split(ask_git(root, *_NOT_IGNORED, "--eol", "--", wanted, *too_large)):
        listed = _LISTED.fullmatch(line)
        assert listed, line
        in_index, on_disk, attributes, name = listed.groups()
        if _converts(attributes.strip(), by_default, in_index, on_disk):
            converted.add(name)
    return converted


def _converts(attributes: str, by_default: bool, in_index: str, on_disk: str) -> bool:
    """The rule in gitattributes(5), in the words of `git ls-files --eol`."""
    if attributes == "-text" or not (attributes or by_default):
        return False
    if attributes and "auto" not in attributes:
        return True
    # Left to judge, git spares a binary file, and one that it already holds with CRLF.
    return on_disk != "-text" and in_index not in ("crlf", "mixed")


def _is_too_large(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > MAX_TEXT_BYTES


def _split(output: str | None) -> list[str]:
    return (output or "").split("\0")[:-1]
