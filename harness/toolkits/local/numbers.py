"""A table's numbers, whichever marks they use for decimals and thousands."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from harness.contract.problems import shorten

_MISSING = {"", "-", "\u2013", "\u2014", "..", "...", ":", "na", "n/a", "nan", "null", "#n/a"}
_GAPS = " '\u2019\u00a0\u202f"
_GROUPING = {".": ",", ",": "."}  # By the decimal mark.


def _spelling(decimal: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{_GROUPING[decimal]}{_GAPS}]\d{{3}})+|\d+"
    digits = rf"(?:{whole})(?:[{decimal}]\d+)?|[{decimal}]\d+"
    return re.compile(rf"[-+\u2212]?(?:{digits})(?:[eE][-+]?\d+)? ?%?")


_SPELLINGS = {mark: _spelling(mark) for mark in _GROUPING}


def is_number(cell: str) -> bool:
    return any(spelling.fullmatch(cell) for spelling in _SPELLINGS.values())


def make_plain(columns: Sequence[list[str]], usual_mark: str) -> Iterator[tuple[int, str]]:
    """Rewrites each column that is mostly numbers. Yields a column's index with each doubt."""
    found = {index: cells for index, column in enumerate(columns) if (cells := _numbers(column))}
    possible = {
        index: [mark for mark, form in _SPELLINGS.items() if all(map(form.fullmatch, cells))]
        for index, cells in found.items()
    }
    certain = {marks[0] for marks in possible.values() if len(marks) == 1}
    for index in found:
        marks = possible[index]
        marked = next((cell for cell in found[index] if re.search("[.,]", cell)), None)
        if marked and len(marks) > 1:  # The other columns decide, or else the delimiter.
            marks = list(certain) if len(certain) == 1 else [usual_mark] * (usual_mark in marked)
        if not marks:
            doubt = f'the marks in "{marked}" could be for decimals or thousands'
            yield index, f"{doubt}, so it is left as it is. Save it with one mark, for decimals."
            continue
        column = columns[index]
        if odd := next(
            (c for c in column if c not in found[index] and c.lower() not in _MISSING), None
        ):
            yield index, f'"{shorten(odd)}" is no plain number, so it is left as text.'
        column[:] = (_plain(cell, marks[0], cell in found[index]) for cell in column)


def _numbers(column: Sequence[str]) -> dict[str, None]:
    filled = [cell for cell in column if cell.lower() not in _MISSING]
    numbers = dict.fromkeys(filter(is_number, dict.fromkeys(filled)))
    return numbers if sum(cell in numbers for cell in filled) * 2 > len(filled) else {}


def _plain(cell: str, mark: str, is_known_number: bool) -> str:
    if not is_known_number:
        return "" if cell.lower() in _MISSING else cell
    digits = re.sub(f"[{_GROUPING[mark]}{_GAPS}]", "", cell).replace(mark, ".")
    return unicodedata.normalize("NFKC", digits).replace("\u2212", "-")
