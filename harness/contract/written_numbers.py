"""Finds the numbers in a sentence that look like measurements."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from harness.contract.direction import direction_by_name

_NUMBER = re.compile(
    r"""(?<![\w.@#^$])(?<![^\W\d][-/])  # Not a part of TASK-12, GPT-3.5, recall@0.5 or v1.2.
        (?P<sign>(?<![\d%])-)?
        (?P<digits>[0-9]{1,3}(?:,[0-9]{3})++(?:\.[0-9]++)?|[0-9]++(?:[.,][0-9]++)?|\.[0-9]++)
        (?:(?:[eE]|\ ?[x\u00d7]\ ?10\^)(?P<exponent>[+-]?[0-9]{1,3}+))?+
        (?![.,]?[0-9])
        (?P<percent>\ ?(?:%|per\ ?cent\b|percentage\ points?\b|pp\b))?""",
    re.VERBOSE,
)
_DASHES = str.maketrans("\u2212\u2011\u2013\u00a0\u202f", "---  ")
_NO_PROSE = re.compile(r"\w+://\S+|\b[0-9]{4}-[0-9]{2}-[0-9]{2}\b")
_YEAR = re.compile("(19|20)[0-9]{2}")
_CONTEXT = 80
_WORDS_NEAR = 4
_NEXT_WORD = re.compile(r"^ ?([^\W\d_]+)")
# These are in metrics' names, and tell none of them from the rest of a sentence.
_VAGUE_WORDS = {"at", "in", "of", "on", "per", "to", "best", "final", "mean", "new", "old", "top"}
_VAGUE_WORDS |= {"dev", "eval", "test", "train", "val", "valid", "validation"}

# What stands before a number that is a name, a version, a setting or a conventional level.
_NAMING = re.compile(
    r"(?i)(?:\b(?:appendix|chapter|eq|equation|fig|figure|section|table|version|release|python"
    r"|cuda|numpy|torch|pytorch|jax|ubuntu|llama|claude|gemini|qwen)s?\.? "
    r"|\b(?:arxiv|doi):? ?|\bp ?[<>]=? ?)$"
)
_COUNTING = re.compile(r"(?i)\b(?:step|epoch|round|seed|test|trial|fold|layer)s? $")
_SETTING = re.compile(r"([A-Za-z_][\w/]*)=$")
_LEVEL = re.compile(r"(?i)[ -](?:interval|confidence|credible|ci\b)")
_GLUED_NAME = re.compile(r"-?[A-Za-z]")  # As in 7B, 2nd, 3D and 10-fold.
_UNIT = re.compile(r" ?(?:[mun]?s|sec|seconds|[kMG]i?B|dB|points?|x|\u00d7)(?!\w)")
_OWN_UNIT = re.compile(r" ?(?:[mun]?s|sec|seconds|[kMG]i?B)(?!\w)")  # Of a time or a size.
_CITATION = re.compile(r" (?:in |from |\(see )E[0-9]+\b")  # It is another entry's number.
_ENDS_A_CLAUSE = re.compile(
    r"(?i)\s*(?:$|[^\w\s]|(?:and|but|to|from|for|with|on|in|at|after|against|versus|vs)\b)"
)


class StatedNumber(NamedTuple):
    text: str
    value: float
    step: float  # What its last digit is worth.
    is_percent: bool
    before: str  # The text that leads up to it.
    near: frozenset[str]  # The words beside it.
    metrics: frozenset[str]  # Those that it is given for. Empty if the text does not say.


def measurements_in(sentence: str, metrics: Collection[str]) -> Iterator[StatedNumber]:
    """`metrics` are the names of what was measured."""
    text = _NO_PROSE.sub(" ", sentence.translate(_DASHES))
    last_end = 0
    for found in _NUMBER.finditer(text):
        start = max(0, found.start() - _CONTEXT)
        before = text[start : found.start()]
        after = text[found.end() : found.end() + _CONTEXT]
        clause = re.split("[.,;]", text[max(start, last_end) : found.start()])[-1]
        leading = words_of(clause)[-_WORDS_NEAR:]
        following = _NEXT_WORD.findall(after.lower())
        named = _named_by(following, metrics)
        if not named and not _OWN_UNIT.match(after):
            named = _named_by(leading, metrics)
        if _looks_measured(found, before, after, metrics, follows_metric=bool(named)):
            last_end = found.end()
            yield _read(found, before, frozenset(leading + following), named)


def _named_by(words: list[str], metrics: Collection[str]) -> frozenset[str]:
    telling = set(words) - _VAGUE_WORDS
    return frozenset(name for name in metrics if not telling.isdisjoint(words_of(name)))


def _looks_measured(
    found: re.Match[str], before: str, after: str, metrics: Collection[str], follows_metric: bool
) -> bool:
    if _CITATION.match(after):
        return False
    if found["percent"]:
        return not _LEVEL.match(after)
    setting = _SETTING.search(before)
    if setting:
        return bool(direction_by_name(setting[1]) or _named_by(words_of(setting[1]), metrics))
    if _NAMING.search(before):
        return False
    if _UNIT.match(after):
        return True
    if _GLUED_NAME.match(after):
        return False
    if found["exponent"] or "." in _with_point(found["digits"]):
        return True
    # A whole number is mostly a count, as in "on 1,797 images", unless a metric is said to be it.
    if _YEAR.fullmatch(found["digits"]) or _COUNTING.search(before):
        return False
    precedes_metric = _named_by(_NEXT_WORD.findall(after.lower()), metrics)
    return bool(precedes_metric or (follows_metric and _ENDS_A_CLAUSE.match(after)))


def _read(
    found: re.Match[str], before: str, near: frozenset[str], metrics: frozenset[str]
) -> StatedNumber:
    digits = _with_point(found["digits"])
    exponent = int(found["exponent"] or 0)
    decimals = len(digits.partition(".")[2])
    return StatedNumber(
        text=found[0],
        value=float(f"{found['sign'] or ''}{digits}e{exponent}"),
        step=float(f"1e{exponent - decimals}"),
        is_percent=found["percent"] is not None,
        before=before,
        near=near,
        metrics=metrics,
    )


def _with_point(digits: str) -> str:
    """The comma of 1,797 parts thousands, and that of 0,93 decimals."""
    if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?", digits):
        return digits.replace(",", "")
    whole, _, decimals = digits.partition(",")
    return f"{whole}.{re.sub('[,.]', '', decimals)}" if decimals else whole


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
