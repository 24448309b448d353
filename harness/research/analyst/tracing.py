"""Marks each finding by where its value can be found."""

import bisect
import csv
import functools
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from harness.contract.bundle import fold_typography
from harness.research.analyst import COMPUTED, NOT_CHECKABLE, RETRIEVED, UNTRACED
from harness.research.analyst.capture import Captured
from harness.research.analyst.numbers import Window, numbers_in, windows
from harness.research.analyst.python import PythonCall
from harness.research.analyst.typed import typed_text
from harness.system.disk import read_regular
from harness.toolkits.local.corpus import SCHEME

MAX_SEARCHED_BYTES = 20_000_000  # Of one file that a script wrote.

Finding = dict[str, Any]
Sought = str | list[Window]  # A name or a date, or a number's possible readings.

_DATE = re.compile(r"\b\d{4}-(?:0\d|1[0-2])(?:-[0-3]\d)?\b")
_WORST_FIRST = (UNTRACED, NOT_CHECKABLE, COMPUTED, RETRIEVED)


class Haystack:
    def __init__(self, text: str, is_csv: bool = False) -> None:
        self._text, self._is_csv = text, is_csv

    def count(self, sought: Sought) -> int:
        """How many different values here would do."""
        if isinstance(sought, str):
            return bool(re.search(rf"(?<!\w){re.escape(sought)}(?!\w)", self._folded))
        for window in sought:
            values = self._numbers[window.is_rescaled]
            if found := bisect.bisect_right(values, window.high) - bisect.bisect_left(
                values, window.low
            ):
                return found
        return 0

    @functools.cached_property
    def _folded(self) -> str:
        return fold_typography(self._text).casefold()

    @functools.cached_property
    def _numbers(self) -> tuple[list[float], list[float]]:
        """All of them, and those with no scale word."""
        text = self._text
        if self._is_csv:  # Or the cells 1 and 234 would read as 1,234.
            csv.field_size_limit(max(csv.field_size_limit(), len(text)))
            text = "\n".join(
                cell for row in csv.reader(io.StringIO(text, newline="")) for cell in row
            )
        found = {(each.value, each.scale) for each in numbers_in(text)}
        return sorted({value for value, _ in found}), sorted(
            value for value, scale in found if not scale
        )


@dataclass(frozen=True)
class Place:
    name: str
    status: str
    content: Haystack
    url: str = ""
    typed: Sequence[Haystack] = field(default_factory=tuple)  # In the scripts that led to it.


def trace_findings(
    findings: Sequence[Finding],
    captured: Captured,
    calls: Sequence[PythonCall],
    workspace: Path,
    is_whole: bool,
) -> list[Finding]:
    """`is_whole` says that all that the model read was captured."""
    documents = [(each.file, each.document) for each in captured.documents()]
    payloads = [
        Place(
            file,
            RETRIEVED,
            Haystack(d.text if d.is_csv else f"{d.title}\n{d.text}", d.is_csv),
            d.url,
        )
        for file, d in documents
    ]
    printed, written = _results(calls, {file for file, _ in documents}, workspace)
    traced = []
    for finding in findings:
        cited = [each for each in payloads if _is_source(finding["source_url"], each)]
        # Saved files come last: a copy of a table does not make its cells computed.
        places = [*printed, *cited, *payloads, *written]
        marks = [_mark(sought, places, is_whole) for sought in _sought(finding)]
        status = min((mark[0] for mark in marks), key=_WORST_FIRST.index)
        where = "; ".join(dict.fromkeys(where for mark, where in marks if mark == status))
        was_retrieved = bool(cited) or (False if is_whole else None)
        traced.append(
            finding | {"status": status, "where": where, "source_retrieved": was_retrieved}
        )
    return traced


def _results(
    calls: Sequence[PythonCall], payloads: set[str], workspace: Path
) -> tuple[list[Place], list[Place]]:
    """What was printed, and what was saved, by the calls that had captured data to work from."""
    printed: list[Place] = []
    # For each saved file: whether it comes from captured data, and the scripts behind it.
    files: dict[str, tuple[bool, dict[str, Haystack]]] = {}
    for call in calls:
        inputs = [files[name] for name in call.reads if name in files]
        has_data = bool(payloads.intersection(call.reads)) or any(each[0] for each in inputs)
        scripts = {name: text for _, behind in inputs for name, text in behind.items()}
        scripts[call.script] = Haystack(typed_text(call.code))
        files |= dict.fromkeys(call.writes, (has_data, scripts))
        if has_data:
            printed.append(
                Place(call.script, COMPUTED, Haystack(call.output), typed=[*scripts.values()])
            )
    written = []
    for name, (has_data, scripts) in files.items():
        data = read_regular(workspace / name, MAX_SEARCHED_BYTES) if has_data else None
        if (
            data
            and b"\0" not in data
            and (workspace / name).resolve().is_relative_to(workspace.resolve())
        ):
            content = Haystack(data.decode(errors="replace"), name.lower().endswith(".csv"))
            place = f"{name}, saved by {list(scripts)[-1]}"
            written.append(Place(place, COMPUTED, content, typed=[*scripts.values()]))
    return printed[::-1], written


def _sought(finding: Finding) -> Iterator[Sought]:
    value = finding["value"]
    for item in (value if isinstance(value, list) else [value]) or [""]:
        text = str(
            int(item)
            if isinstance(item, float) and abs(item) >= 10_000 and item.is_integer()
            else item
        )
        dates, numbers = _DATE.findall(text), list(numbers_in(_DATE.sub(" ", text)))
        yield from dates
        yield from (windows(each, f"{finding['unit']} {'%' * ('%' in text)}") for each in numbers)
        if not (dates or numbers):
            yield from (fold_typography(name).casefold() for name in re.split(r"[,;] ", text))


def _mark(sought: Sought, places: Sequence[Place], is_whole: bool) -> tuple[str, str]:
    why = "it is in no captured payload, and in no result of a script that read one"
    for place in places if sought else ():
        if not (count := place.content.count(sought)):
            continue
        if any(script.count(sought) for script in place.typed):
            why = f"it is in {place.name}, but was typed into the script"
            continue
        return place.status, place.name + (
            f" (one of {count:,} values that round to it)" if count > 1 else ""
        )
    return (
        (UNTRACED, why)
        if is_whole
        else (NOT_CHECKABLE, "the search's results cannot all be captured")
    )


def _is_source(stated: str, payload: Place) -> bool:
    stated, real = _plain_url(stated), _plain_url(payload.url)
    if payload.url.startswith(SCHEME):  # A model may name a local file in many ways.
        return any(f"/{stated}".endswith(f"/{name}") for name in (real, payload.name))
    return stated == real


def _plain_url(url: str) -> str:
    url = re.sub(r"(?i)^(https?://(www\.)?|local:|file:)", "", url.strip().partition("#")[0])
    address, _, query = url.partition("?")
    host, slash, path = unquote(address).rstrip("/").partition("/")
    kept = "&".join(each for each in query.split("&") if each and not each.startswith("utm_"))
    return f"{host}{slash}{path}{kept and '?'}{kept}".casefold()
