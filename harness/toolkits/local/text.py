"""A corpus file's text, however it was saved."""

import codecs
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.contract.text import clean_text
from harness.contract.trees import lfs_checksum

MAX_FILE_BYTES = 250_000_000

_WESTERN = "cp1252"  # What Excel and Notepad write on a Western system.
# With Japanese and Chinese. A second one-byte encoding, even Cyrillic, wins some Western tables.
_ENCODINGS = [_WESTERN, "cp932", "gb18030"]
_MIN_COHERENCE = 0.2  # How closely a text's letters must follow those of a known language.


def require_size(path: Path, name: str) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        message = f"{name} is over the limit of {MAX_FILE_BYTES:,} bytes"
        raise HarnessError("too-large", message, "split it into several files")


def read_any_text(path: Path, name: str) -> str:
    require_size(path, name)
    data = path.read_bytes()
    if lfs_checksum(data):
        raise HarnessError("bad-file", f"{name} is only an LFS pointer", "run `git lfs pull`")
    try:
        text = clean_text(data)
    except UnicodeDecodeError:
        data = data.removeprefix(codecs.BOM_UTF8)
        text = clean_text(data.decode(_guess_encoding(data), "replace").encode())
    if "\0" in text:
        raise HarnessError("bad-file", f"{name} is not text", "save it as UTF-8 text or CSV")
    return text


def _guess_encoding(data: bytes) -> str:
    """Western unless that is ruled out: a short table has too few letters for a free guess."""
    import charset_normalizer

    guesses = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS)
    if any(_WESTERN in guess.could_be_from_charset for guess in guesses):
        return _WESTERN
    best = guesses.best()
    if best is None or best.coherence <= _MIN_COHERENCE:
        return _WESTERN
    return best.encoding
