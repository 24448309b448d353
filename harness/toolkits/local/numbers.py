"""A table's numbers, whichever marks they use for decimals and thousands."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence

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
    numbers_by_column = [_numbers(column) for column in columns]
    marks_by_column = [_possible_marks(numbers) for numbers in numbers_by_column]
    certain_marks = {marks[0] for marks in marks_by_column if len(marks) == 1}
    for index, column in enumerate(columns):
        numbers = numbers_by_column[index]
        if not numbers:
            continue
        marked = next((cell for cell in numbers if re.search("[.,]", cell)), None)
        mark = _choose_mark(marks_by_column[index], marked, certain_marks, usual_mark)
        if mark is None:
            doubt = f'the marks in "{marked}" could be for decimals or thousands'
            yield index, f"{doubt}, so it is left as it is. Save it with one mark, for decimals."
            continue
        texts = [cell for cell in column if cell not in numbers and not _is_missing(cell)]
        if texts:
            yield index, f'"{shorten(texts[0])}" is no plain number, so it is left as text.'
        for row, cell in enumerate(column):
            if cell in numbers:
                column[row] = _plain(cell, mark)
            elif _is_missing(cell):
                column[row] = ""


def _is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def _numbers(column: Sequence[str]) -> Collection[str]:
    """Its distinct numbers, in order. Empty unless most of its filled cells are numbers."""
    filled = [cell for cell in column if not _is_missing(cell)]
    numbers = dict.fromkeys(filter(is_number, dict.fromkeys(filled)))
    count = sum(cell in numbers for cell in filled)
    if count * 2 > len(filled):
        return numbers
    return ()


def _possible_marks(numbers: Collection[str]) -> list[str]:
    return [mark for mark, spelling in _SPELLINGS.items() if all(map(spelling.fullmatch, numbers))]


def _choose_mark(
    possible: list[str], marked_cell: str | None, certain: set[str], usual: str
) -> str | None:
    """A column's decimal mark. If either would do, the other columns decide, or else `usual`."""
    if not possible:
        return None
    if marked_cell is None or len(possible) == 1:
        return possible[0]
    if len(certain) == 1:
        return next(iter(certain))
    if usual in marked_cell:
        return usual
    return None


def _plain(number: str, mark: str) -> str:
    digits = re.sub(f"[{_GROUPING[mark]}{_GAPS}]", "", number).replace(mark, ".")
    return unicodedata.normalize("NFKC", digits).replace("\u2212", "-")
