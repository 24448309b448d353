"""A text file as someone saved it, so that an edit keeps its encoding and each line's ending."""

import codecs
import re
from collections import Counter

# These codecs take a byte order mark for a character, and so write it back.
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def encoding_of(saved: bytes) -> str:
    return _UTF16.get(saved[:2], "utf-8")


class SavedText:
    """`text` is clean, but for a byte that is not UTF-8: that stands for itself, as a surrogate."""

    def __init__(self, saved: bytes) -> None:
        self._encoding = encoding_of(saved)
        whole = saved.decode(self._encoding, "surrogateescape")
        body = whole.lstrip("\ufeff")
        self._mark = whole[: len(whole) - len(body)]
        parts = re.split("(\r\n|\r|\n)", body)
        self._lines = parts[::2]
        self._endings = parts[1::2]
        self.text = "\n".join(self._lines)

    def changed_to(self, text: str) -> bytes:
        """A line that is new ends as most of the old ones do."""
        lines = text.split("\n")
        counts = Counter(self._endings or ["\n"])
        usual = max(counts, key=lambda ending: counts[ending])
        endings = [usual] * len(lines)
        if len(counts) > 1:
            for new, old in self._old_places(lines).items():
                if old < len(self._endings):
                    endings[new] = self._endings[old]
        endings[-1] = ""
        body = "".join(line + ending for line, ending in zip(lines, endings, strict=True))
        return (self._mark + body).encode(self._encoding, "surrogateescape")

    def _old_places(self, lines: list[str]) -> dict[int, int]:
        """For each line that was kept or rewritten, where it stood."""
        import difflib

        places: dict[int, int] = {}
        matcher = difflib.SequenceMatcher(None, self._lines, lines)
        for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            places.update(zip(range(new_start, new_end), range(old_start, old_end), strict=False))
        return places
