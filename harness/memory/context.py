"""What a planner with no chat history needs, most important first, within a budget of tokens."""

import math
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.problems import HarnessError
from harness.memory.recall import Memory

if TYPE_CHECKING:
    from harness.memory.context_lines import ContextLine

DEFAULT_BUDGET = 4000
MIN_BUDGET = 100
BYTES_A_TOKEN = 3  # Fewer than English needs, since IDs and numbers take more.

_LINES_A_TURN = 3


@frozen
class Context:
    text: str
    tokens: int
    budget: int
    included: list[str]  # IDs, as in `omitted`.
    omitted: list[str]


class _NumberedId(NamedTuple):
    prefix: str
    number: int  # -1 if it has none.
    name: str


def build_context(memory: Memory, budget: int) -> Context:
    if budget < MIN_BUDGET:
        message = f"a budget of {budget} tokens is too small"
        raise HarnessError("usage", message, f"give {MIN_BUDGET} or more")
    return memory.remember("context", lambda: _build(memory, budget), budget)


def _build(memory: Memory, budget: int) -> Context:
    from harness.memory.context_lines import essential_lines, listed_lines

    room = budget * BYTES_A_TOKEN - 1
    essentials = essential_lines(memory, goal_bytes=room // 3)
    lists = listed_lines(memory)
    ranked = essentials + _in_turns(lists)
    all_ids = _ids(ranked)
    chosen = _fitting(ranked, room)
    is_cut = len(chosen) < len(ranked)
    if is_cut:
        kept_back = min(room // 4, len(_left_out(all_ids, room).encode()) + 100)
        chosen = _fitting(ranked, room - kept_back)
    included = _ids(chosen)
    omitted = all_ids[len(included) :]
    titles = [line.section for line in essentials] + [each[0].section for each in lists if each]
    text = "".join(_section(title, chosen) for title in dict.fromkeys(titles))
    if is_cut:
        text += _left_out(omitted, room - len(text.encode()))
    text = text.rstrip()
    tokens = math.ceil(len(text.encode()) / BYTES_A_TOKEN)
    return Context(text, tokens, budget, included, omitted)


def _in_turns(lists: list[list["ContextLine"]]) -> list["ContextLine"]:
    """A few from each list in turn, so that a thousand hypotheses cannot crowd out a review."""
    ranked = []
    for start in range(0, max(map(len, lists)), _LINES_A_TURN):
        for lines in lists:
            ranked += lines[start : start + _LINES_A_TURN]
    return ranked


def _fitting(ranked: list["ContextLine"], room: int) -> list["ContextLine"]:
    titles: set[str] = set()
    for count, line in enumerate(ranked):
        room -= len(f"{line.text}\n".encode())
        if line.section not in titles:
            room -= len(f"## {line.section}\n\n")
            titles.add(line.section)
        if room < 0:
            return ranked[:count]
    return ranked


def _section(title: str, chosen: list["ContextLine"]) -> str:
    text = "".join(f"{line.text}\n" for line in chosen if line.section == title)
    return f"## {title}\n{text}\n" if text else ""


def _ids(lines: Iterable["ContextLine"]) -> list[str]:
    return list(dict.fromkeys(line.id for line in lines if line.id))


def _left_out(names: list[str], room: int) -> str:
    text = "## Left out\n"
    if not names:
        return f"{text}Part of {paths.PROJECT_STATE}"
    unnamed = len(names)
    for series in _consecutive(names):
        word = f"{series[0].name}, "
        if len(series) > 1:
            word = f"{series[0].name}..{series[-1].name}, "
        ending = f"and {unnamed} more; see --json"
        if len(text + word + ending) > room:
            return text + ending
        text += word
        unnamed -= len(series)
    return text.removesuffix(", ")


def _consecutive(names: list[str]) -> list[list[_NumberedId]]:
    """So that H4, H5 and so on can be written as H4..H90."""
    all_series: list[list[_NumberedId]] = []
    for each in sorted(map(_numbered, names)):
        last = all_series[-1][-1] if all_series else None
        if last and last.prefix == each.prefix and last.number == each.number - 1:
            all_series[-1].append(each)
        else:
            all_series.append([each])
    return all_series


def _numbered(name: str) -> _NumberedId:
    match = re.fullmatch(r"(.*?)(\d{1,9})", name)
    if match is None:
        return _NumberedId(name, -1, name)
    return _NumberedId(match[1], int(match[2]), name)
