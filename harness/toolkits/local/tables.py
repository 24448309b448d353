"""A table as people save it: any delimiter, a title above it, notes below it, local numbers."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.contract.problems import HarnessError, shorten
from harness.system.escaping import for_spreadsheet
from harness.toolkits.local import numbers
from harness.toolkits.local.text import MAX_FILE_BYTES, read_any_text

MAX_COLUMNS = 10_000

_DELIMITERS = (";", "\t", ",", "|")  # In a tie the first wins: a comma may be a decimal mark.
_SAMPLE_ROWS = 200
_TOTAL = re.compile(r"(?i)(grand |sub-?)?totals?:?|sum:?")


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    delimiter: str
    remarks: list[str]

    def as_clean_csv(self) -> tuple[str, list[str]]:
        """With plain numbers; and a remark on whatever was left out, or could mislead."""
        columns = [list(column) for column in zip(*self.rows, strict=True)]
        remarks = list(self.remarks)
        for index, doubt in numbers.make_plain(columns, "," if self.delimiter == ";" else "."):
            remarks.append(f'{self.name}: in the column "{shorten(self.header[index])}", {doubt}')
        if total := next((row[0] for row in self.rows if _TOTAL.fullmatch(row[0])), None):
            remarks.append(f'{self.name}: the row "{total}" may be a sum of others. It is kept.')
        return write_csv([self.header, *zip(*columns, strict=True)]), remarks


def write_csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    cells = ([for_spreadsheet("" if c is None else str(c)) for c in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


def read_table(path: Path, name: str) -> Table:
    text, first_line = read_any_text(path, name), 1
    csv.field_size_limit(MAX_FILE_BYTES)
    if stated := re.match(r"(?i)\"?sep=(.)\"?\s*?\n", text):  # Excel's own hint.
        delimiter, text, first_line = stated[1], text[stated.end() :], 2
    else:
        delimiter = max(_DELIMITERS, key=lambda each: _fit(text, each))
    rows = _rows(text, delimiter, name, first_line)
    start = _header_index([cells for _, cells in rows[:_SAMPLE_ROWS]])
    header, body = rows[start][1], rows[start + 1 :]
    if len(header) > MAX_COLUMNS:
        raise HarnessError("too-large", f"{name} has over {MAX_COLUMNS:,} columns", "split it")
    remarks = []
    while len(header) > 1 and body and _is_note(body[-1][1]):
        line, cells = body.pop()
        remarks.append(f'{name}:{line}: "{shorten(cells[0], 200)}" was taken for a note, not a row')
    for line, cells in body:
        if len(cells) > len(header):
            message = (
                f"{name}:{line}: this row has {len(cells)} cells, and the header {len(header)}"
            )
            hint = f'name every column, and put quotes around a cell that holds "{delimiter}"'
            raise HarnessError("bad-file", message, hint)
    title = " ".join(cell for _, cells in rows[:start] for cell in cells if cell)
    padded = [cells + [""] * (len(header) - len(cells)) for _, cells in body]
    return Table(name, title, _distinct(header), padded, delimiter, remarks[::-1])


def _reader(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _fit(text: str, delimiter: str) -> int:
    """How many of the first rows this delimiter cuts into the same number of cells."""
    sample = itertools.islice(_reader(text[:1_000_000], delimiter), _SAMPLE_ROWS)
    return max(Counter(len(row) for row in sample if len(row) > 1).values(), default=0)


def _rows(text: str, delimiter: str, name: str, first_line: int) -> list[tuple[int, list[str]]]:
    """Those that hold anything, each with its line, and without empty cells at its end."""
    rows, line = [], first_line
    # A quote that is never closed swallows this last line.
    reader = _reader(f"{text}\n\0", delimiter)
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        rows += [(line, cells)] if cells else []
        line = first_line + reader.line_num
    line, last = rows.pop()
    if last != ["\0"]:
        raise HarnessError("bad-file", f"{name}:{line}: a quote is never closed", "close it")
    if not rows:
        raise HarnessError("bad-file", f"{name} is empty", "save the table again")
    return rows


def _header_index(rows: Sequence[Sequence[str]]) -> int:
    """A title is narrower than the table. So is a header that lacks a name, but only a little."""
    usual = sorted(map(len, rows))[len(rows) * 3 // 4]
    full = next(index for index, row in enumerate(rows) if len(row) >= usual)
    is_data = any(map(numbers.is_number, rows[full]))
    return full - 1 if full and is_data and len(rows[full - 1]) * 2 > usual else full


def _is_note(cells: Sequence[str]) -> bool:
    return len(cells) == 1 and re.match(r"[#*`\u00a9]|\w+ ?:|(\S+ +){4}", cells[0]) is not None


def _distinct(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for number, heading in enumerate(header, 1):
        name = heading or f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)
