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
_ENDS_A_CLAUSE = re.compile(
    r"(?i)\s*(?:$|[^\w\s]|(?:and|but|to|from|for|with|on|in|at|after|against|versus|vs)\b)"
)


class StatedNumber(NamedTuple):
    text: str
    value: float
    step: float  # What its last digit is worth.
    is_percent: bool
    before: str  # The words that lead up to it.


def measurements_in(sentence: str, metrics: Collection[str]) -> Iterator[StatedNumber]:
    """`metrics` are the names of what was measured."""
    text = _NO_PROSE.sub(" ", sentence.translate(_DASHES))
    metric_words = {word for name in metrics for word in words_of(name)}
    for found in _NUMBER.finditer(text):
        before = text[max(0, found.start() - _CONTEXT) : found.start()]
        after = text[found.end() : found.end() + _CONTEXT]
        if _looks_measured(found, before, after, metric_words):
            yield _read(found, before)


def _looks_measured(found: re.Match[str], before: str, after: str, metric_words: set[str]) -> bool:
    if found["percent"]:
        return not _LEVEL.match(after)
    setting = _SETTING.search(before)
    if _NAMING.search(before) or (setting and not _names_a_metric(setting[1], metric_words)):
        return False
    if _UNIT.match(after):
        return True
    if _GLUED_NAME.match(after):
        return False
    if found["exponent"] or "." in _with_point(found["digits"]):
        return True
    # A whole number is mostly a count, as in "on 1,797 images", unless a metric is said to be it.
    follows_a_metric = not metric_words.isdisjoint(words_of(before)[-4:])
    is_year = _YEAR.fullmatch(found["digits"]) is not None
    is_ordinal = _COUNTING.search(before) is not None
    return follows_a_metric and not (is_year or is_ordinal) and bool(_ENDS_A_CLAUSE.match(after))


def _names_a_metric(name: str, metric_words: set[str]) -> bool:
    return direction_by_name(name) is not None or not metric_words.isdisjoint(words_of(name))


def _read(found: re.Match[str], before: str) -> StatedNumber:
    digits = _with_point(found["digits"])
    exponent = int(found["exponent"] or 0)
    decimals = len(digits.partition(".")[2])
    return StatedNumber(
        text=found[0],
        value=float(f"{found['sign'] or ''}{digits}e{exponent}"),
        step=float(f"1e{exponent - decimals}"),
        is_percent=found["percent"] is not None,
        before=before,
    )


def _with_point(digits: str) -> str:
    """The comma of 1,797 parts thousands, and that of 0,93 decimals."""
    if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?", digits):
        return digits.replace(",", "")
    whole, _, decimals = digits.partition(",")
    return f"{whole}.{re.sub('[,.]', '', decimals)}" if decimals else whole


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())
