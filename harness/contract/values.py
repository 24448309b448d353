"""The kinds of value that a task's options take: how each is read from text, and written back."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

from harness.contract import paths
from harness.contract.ids import entry_id
from harness.contract.problems import shorten
from harness.contract.resources import MAX_WORKER_LABELS, NAME, megabytes
from harness.contract.text import as_term

MAX_SCRIPT_BYTES = 100_000  # Linux passes at most 128 KiB in one argument.

T = TypeVar("T")
Term = TypeVar("Term", bound=StrEnum)

_NUMBER = re.compile(
    r"\$?\s*([1-9][0-9]{0,2}(?:[_ ][0-9]{3})+|[0-9]{1,12})(\.[0-9]+)?\s*(?:s|usd)?"
)


class BadValue(NamedTuple):
    complaint: str  # It follows the option's name, as in 'is "two", but must be a number'.
    hint: str
    line: int = 0  # In a code block, from 1. With 0, the fault is the whole block's.


class ValueKind(Generic[T]):
    empty: T  # The value of an option that is not given.
    repeatable = False  # Whether its flag may be given several times.
    separator = ", "  # What joins the texts of a repeated flag, or of a spec's list.

    def text_from(self, typed: Sequence[str]) -> str:
        """The inbox's text for what was typed in flags or a spec."""
        return self.separator.join(typed)

    def parse(self, text: str, faults: list[BadValue]) -> T:
        """Reads as much as it can, and adds to `faults` what it cannot."""
        raise NotImplementedError

    def format(self, value: T) -> str:
        return str(value)


class Text(ValueKind[str | None]):
    empty = None

    def parse(self, text: str, faults: list[BadValue]) -> str | None:
        return text


class Word(ValueKind[str]):
    empty = ""

    def parse(self, text: str, faults: list[BadValue]) -> str:
        return text.strip()


class Prose(ValueKind[str]):
    empty = ""
    separator = "\n"

    def parse(self, text: str, faults: list[BadValue]) -> str:
        return text


class ShellScript(ValueKind[str | None]):
    empty = None
    repeatable = True
    separator = "\n"

    def parse(self, text: str, faults: list[BadValue]) -> str | None:
        if len(text.encode(errors="replace")) > MAX_SCRIPT_BYTES:
            complaint = f"is over the limit of {MAX_SCRIPT_BYTES:,} bytes"
            faults.append(BadValue(complaint, "commit it as a script, and call that"))
        return text if text.strip() else None


class DecimalNumber(ValueKind[float | None]):
    empty = None

    def __init__(self, minimum: int) -> None:
        self._minimum = minimum

    def parse(self, text: str, faults: list[BadValue]) -> float | None:
        number = _read_number(text)
        if number is None or number < self._minimum:
            faults.append(_bad_number(text, f"a number of at least {self._minimum}"))
            return None
        return number

    def format(self, value: float | None) -> str:
        return f"{value:.12f}".rstrip("0").rstrip(".")  # `str` may write an exponent.


class WholeNumber(ValueKind[int | None]):
    empty = None

    def __init__(self, minimum: int) -> None:
        self._minimum = minimum

    def parse(self, text: str, faults: list[BadValue]) -> int | None:
        number = _read_number(text)
        if number is None or number < self._minimum or not number.is_integer():
            faults.append(_bad_number(text, f"a whole number of at least {self._minimum}"))
            return None
        return int(number)


class SeedCount(WholeNumber):
    def parse(self, text: str, faults: list[BadValue]) -> int | None:
        count = super().parse(text, [])
        if count is None:
            hint = "to choose the seeds yourself, make them a parameter, as in --param seed=0,1,2"
            faults.append(_must_be(text, wanted="how many seeds to draw, at least 1", hint=hint))
        return count


class Count(ValueKind[int | None]):
    """Digits alone, as in JSON."""

    empty = None

    def parse(self, text: str, faults: list[BadValue]) -> int | None:
        if not re.fullmatch("[0-9]{1,9}", text.strip()):
            faults.append(_bad_number(text, "a whole number"))
            return None
        return int(text)


class Megabytes(ValueKind[int | None]):
    empty = None

    def parse(self, text: str, faults: list[BadValue]) -> int | None:
        amount = megabytes(text)
        if amount is None:
            hint = "write it as in 500M, 16G or 1.5T"
            faults.append(_must_be(text, wanted="an amount with its unit", hint=hint))
        return amount

    def format(self, value: int | None) -> str:
        return f"{value}M"


class Switch(ValueKind[bool]):
    """Its flag takes no value."""

    empty = False

    def text_from(self, typed: Sequence[str]) -> str:
        text = super().text_from(typed)
        return {"TRUE": "yes", "FALSE": ""}.get(as_term(text), text)

    def parse(self, text: str, faults: list[BadValue]) -> bool:
        if as_term(text) not in ("YES", "TRUE", "NO", "FALSE"):
            faults.append(_must_be(text, wanted="yes or no", hint="write one of those"))
        return as_term(text) in ("YES", "TRUE")

    def format(self, value: bool) -> str:
        return "yes" if value else "no"


class OneOf(ValueKind[Term | None]):
    empty = None

    def __init__(self, terms: type[Term]) -> None:
        self._terms = terms

    def parse(self, text: str, faults: list[BadValue]) -> Term | None:
        try:
            return self._terms(as_term(text))
        except ValueError:
            wanted = f"one of {', '.join(self._terms)}"
            faults.append(_must_be(text, wanted=wanted, hint="use one of those"))
            return None


class PartitionName(ValueKind[str | None]):
    empty = None

    def parse(self, text: str, faults: list[BadValue]) -> str | None:
        names = _read_names(text, faults, most=1, wanted="one name")
        return names[0] if names else None


class Items(ValueKind[tuple[str, ...]]):
    empty = ()
    repeatable = True

    def parse(self, text: str, faults: list[BadValue]) -> tuple[str, ...]:
        return split_items(text)

    def format(self, value: tuple[str, ...]) -> str:
        return self.separator.join(value)


class TaskIds(Items):
    def parse(self, text: str, faults: list[BadValue]) -> tuple[str, ...]:
        return tuple(text.replace(",", " ").split())


class EntryIds(Items):
    """IDs such as H1. With any other word among them, the text is prose and names none."""

    def parse(self, text: str, faults: list[BadValue]) -> tuple[str, ...]:
        found = []
        for item in split_items(text):
            canonical = entry_id(item.rstrip("."))
            if canonical is None:
                return ()
            found.append(canonical)
        return tuple(found)


class WorkerLabels(Items):
    def parse(self, text: str, faults: list[BadValue]) -> tuple[str, ...]:
        wanted = f"up to {MAX_WORKER_LABELS} names, with commas"
        names = _read_names(text, faults, most=MAX_WORKER_LABELS, wanted=wanted)
        return tuple(sorted({name.lower() for name in names}))


class RepositoryPaths(Items):
    def parse(self, text: str, faults: list[BadValue]) -> tuple[str, ...]:
        found = []
        for part in re.split("[,;]", text):
            item = part.strip()
            if not item:
                continue
            path = paths.normalize(re.sub(r"/\*{1,2}$", "", item))
            if path is None or re.search(r"[*?]|/ ", path):
                complaint = f'lists "{shorten(item)}", which is no path in the repository'
                hint = "list files or folders, with commas, as in eval/"
                faults.append(BadValue(complaint, hint))
            else:
                found.append(path)
        return tuple(dict.fromkeys(found))

    def format(self, value: tuple[str, ...]) -> str:
        return self.separator.join(path or "./" for path in value)  # "" is the root.


def split_items(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;]+", text.replace(" and ", ",")))


def _read_number(text: str) -> float | None:
    match = _NUMBER.fullmatch(text.lower())
    if match is None:
        return None
    digits = re.sub("[_ ]", "", match[1])
    decimals = match[2] or ""
    return float(digits + decimals)


def _read_names(text: str, faults: list[BadValue], most: int, wanted: str) -> tuple[str, ...]:
    names = split_items(text.strip("[]").replace('"', ""))
    if len(names) <= most and all(NAME.fullmatch(name) for name in names):
        return names
    faults.append(_must_be(text, wanted=wanted, hint="a name has letters, digits, and . _ or -"))
    return ()


def _bad_number(text: str, wanted: str) -> BadValue:
    hint = "write digits, with a point for decimals and no comma"
    return _must_be(text, wanted=wanted, hint=hint)


def _must_be(text: str, wanted: str, hint: str) -> BadValue:
    return BadValue(f'is "{shorten(text)}", but must be {wanted}', hint)
