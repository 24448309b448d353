"""A text file as someone saved it, so that an edit keeps its encoding and each line's ending."""

import re
from collections import Counter

from harness.contract.text import BOM, encoding_of


class SavedText:
    """`text` is clean, but for a byte that is not UTF-8: that stands for itself, as a surrogate."""

    def __init__(self, saved: bytes) -> None:
        self._encoding = encoding_of(saved)
        whole = saved.decode(self._encoding, "surrogateescape")
        body = whole.lstrip(BOM)
        self._mark = whole[: len(whole) - len(body)]
        parts = re.split(f"((?:\r\n|\r|\n){BOM}?)", body)
        self._lines = parts[::2]
        self._endings = parts[1::2]
        self.text = "\n".join(self._lines)

    def changed_to(self, text: str) -> bytes:
        """A line that is new ends as most of the old ones do."""
        lines = text.split("\n")
        counts = Counter(self._endings or ["\n"])
        usual = max(counts, key=lambda ending: counts[ending]).removesuffix(BOM)
        endings = [usual] * len(lines)
        if set(counts) != {usual}:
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
