"""Turns a file as people save it into clean text."""

import codecs
import re

from harness.contract.problems import Findings
from harness.contract.trees import Tree

MAX_FILE_BYTES = 64_000_000
BOM = "\ufeff"

# "=======" alone is left out: it also underlines a heading.
CONFLICT_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)

_NOTHING = {"", "-", "\u2013", "\u2014", "none", "null", "n/a", "na", "tbd", "todo", "...", "…"}


def read_text(tree: Tree, path: str, findings: Findings, limit: int = MAX_FILE_BYTES) -> str | None:
    data = tree.read(path, limit + 1)
    if data is None:
        hint = "restore it from git history, as a regular file with exactly this name"
        findings.error("missing-file", path, 1, "the file is missing, or is a link", hint)
        return None
    return decode(data, path, findings, limit)


def decode(data: bytes, path: str, findings: Findings, limit: int = MAX_FILE_BYTES) -> str | None:
    if len(data) > limit:
        message = f"the file is over the limit of {limit:,} bytes"
        findings.error("too-large", path, 1, message, "move the bulk into a file of its own")
        return None
    try:
        return clean_text(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        findings.error("encoding", path, line, "this line is not UTF-8", "save the file as UTF-8")
        return None


def clean_text(data: bytes, errors: str = "strict") -> str:
    text = data.decode(encoding_of(data), errors).lstrip(BOM)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\n" + BOM, "\n")  # Where two saved files were joined.


def encoding_of(data: bytes) -> str:
    """A codec that keeps the byte order mark, as the first character."""
    if data.startswith(codecs.BOM_UTF16_LE):
        return "utf-16-le"
    if data.startswith(codecs.BOM_UTF16_BE):
        return "utf-16-be"
    return "utf-8"


def check_conflict_markers(text: str, path: str, findings: Findings) -> None:
    marker = CONFLICT_MARKER.search(text)
    if marker:
        line = text.count("\n", 0, marker.start()) + 1
        hint = "finish the merge: keep the right text, and delete the marker lines"
        findings.error("conflict-marker", path, line, "a merge conflict is unresolved", hint)


def as_term(value: str) -> str:
    """A word of a vocabulary, whatever its letter case, backticks and spacing."""
    bare = value.replace("`", "").strip().strip("*_").strip()
    return re.sub(r"[\s_-]+", "_", bare).upper()


def is_placeholder(value: str) -> bool:
    value = value.strip("`*_ ")
    return value.startswith("[") and value.endswith("]") and value.count("[") == 1


def says_nothing(value: str) -> bool:
    return value.strip("`*_() ").rstrip(".").casefold() in _NOTHING
