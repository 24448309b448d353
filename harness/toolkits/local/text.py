"""A corpus file's text, however it was saved."""

from pathlib import Path

from harness.contract.problems import HarnessError
from harness.contract.text import clean_text
from harness.contract.trees import lfs_checksum

MAX_FILE_BYTES = 250_000_000


def require_size(path: Path, name: str) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        message = f"{name} is over the limit of {MAX_FILE_BYTES:,} bytes"
        raise HarnessError("too-large", message, "split it into several files")


def read_any_text(path: Path, name: str) -> str:
    require_size(path, name)
    if lfs_checksum(data := path.read_bytes()):
        raise HarnessError("bad-file", f"{name} is only an LFS pointer", "run `git lfs pull`")
    try:
        text = clean_text(data)
    except UnicodeDecodeError:  # What Excel and Notepad write on a Western system.
        text = clean_text(data.removeprefix(b"\xef\xbb\xbf").decode("cp1252", "replace").encode())
    if "\0" in text:
        raise HarnessError("bad-file", f"{name} is not text", "save it as UTF-8 text or CSV")
    return text
