"""How faults are reported: a `Problem` in a file, and the one error type."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.contract.frozen import frozen


@frozen
class Problem:
    code: str
    severity: Literal["error", "warning"]
    path: str
    line: int
    message: str
    hint: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"


@dataclass
class Findings:
    """Collects problems, so that one pass reports all of them."""

    problems: list[Problem] = field(default_factory=list)
    error_count: int = 0

    def error(self, code: str, path: str, line: int, message: str, hint: str) -> None:
        self.problems.append(Problem(code, "error", path, line, message, hint))
        self.error_count += 1

    def warning(self, code: str, path: str, line: int, message: str, hint: str) -> None:
        self.problems.append(Problem(code, "warning", path, line, message, hint))

    def about(self, path: str) -> "Findings":
        problems = [each for each in dict.fromkeys(self.problems) if each.path == path]
        return Findings(problems, sum(each.severity == "error" for each in problems))

    def raise_errors(self) -> None:
        errors = [problem for problem in self.problems if problem.severity == "error"]
        if errors:
            first, *others = errors
            raise HarnessError(first.code, str(first), first.hint, others)


class HarnessError(Exception):
    """A fault that the user can mend: a stable code, what happened, and what to do."""

    def __init__(self, code: str, message: str, hint: str, more: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.more = tuple(more)


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.7, most: int = 1) -> str | None:
    """The choices that `word` may be a typo of, as "a or b"."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word[:100].casefold(), by_folded, n=most, cutoff=cutoff)
    return " or ".join(by_folded[match] for match in matches) or None


def unknown_id(kind: str, word: str, known: Iterable[str], otherwise: str) -> HarnessError:
    guess = nearest(word, sorted(known), cutoff=0.5, most=3)
    hint = f"did you mean {guess}?" if guess else otherwise
    return HarnessError("unknown-id", f'there is no {kind} "{shorten(word)}"', hint)


def choice_hint(word: str, choices: Collection[str]) -> str:
    guess = nearest(word, choices)
    if guess:
        return f"did you mean {guess}?"
    return f"use one of {listed(list(choices), most=40)}"


def shorten(text: str, limit: int = 80) -> str:
    if len(text) <= limit:
        return text
    return text[: limit - 1] + "…"


def listed(names: Sequence[str], most: int) -> str:
    """The first few, with commas. If there are others, it says how many."""
    shown = ", ".join(names[:most])
    if len(names) > most:
        return f"{shown} and {len(names) - most:,} more"
    return shown
