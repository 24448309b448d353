"""Warns of a sweep that is valid, but probably not what was meant."""

import re
from collections.abc import Iterator

from harness.contract.inbox import Inbox
from harness.contract.problems import listed, shorten
from harness.contract.sweep import SEED, as_number, count_seeds
from harness.contract.trees import Tree
from harness.run.sources import scripts_named_in

# What stands before a variable's name: $k, ${k}, $(k), environ["k"], $ENV{k}, env.k, $((1 + k)).
_READ = r"""(?:\$|\$\{[#!]|\$\(|["'{]|\benv[.:]|printenv |\(\([^\n]{0,80}?\b)"""
_IN_CURLY_QUOTES = r"[\u2018-\u201e].*[\u2018-\u201e]"
_RANGE = r"-?[0-9.]*[0-9] ?\.\.\.? ?-?[0-9][0-9.]*"
_SETTING = r"([A-Za-z_]\w*)=.*"
# Text in which the shell expands nothing, or that may be another language's.
_NOT_EXPANDED = r"""(?s)<<-? *['"\\].*|\\.|'[^']*'|(?<!\S)#[^\n]*"""
_IN_DOUBLE_QUOTES = r'"(?:[^"\\]|\\.)*"'
_VARIABLE = r"\\.|\$([a-z][a-z0-9_]*)\b|\$\{([a-z][a-z0-9_]*)\}"
_SETS_ANYTHING = r"(?m)(?:^|[;&|])\s*(?:source|eval|\.)\s"


def reads_variable(name: str, trial: str, start: Tree) -> bool:
    text = "\n".join([trial, *scripts_named_in(trial, start).values()])
    return re.search(rf"{_READ}{name}\b", text) is not None


def unread_variables(inbox: Inbox, start: Tree) -> Iterator[str]:
    names = [parameter.name for parameter in inbox.parameters if parameter.name != SEED]
    if count_seeds(inbox.parameters, inbox.seeds) > 1:
        names.append(SEED)
    unread = [f"${name}" for name in names if not reads_variable(name, inbox.trial or "", start)]
    if unread:
        yield (
            f"neither the trial nor a script that it names mentions {listed(unread, most=10)}, "
            f'so trials may only repeat each other; pass it on, as in "{unread[0]}"'
        )


def split_values(inbox: Inbox) -> Iterator[str]:
    """`--param shape=[1,2]` gives the values "[1" and "2]"."""
    for parameter in inbox.parameters:
        halves = [value for value in parameter.values if _is_left_open(value)]
        if halves:
            yield (
                f'{parameter.name} has the value "{shorten(halves[0])}"; in --param each comma '
                r"starts a new value, and \, is a comma inside one"
            )


def curly_quotes(inbox: Inbox) -> Iterator[str]:
    """A word processor makes them of straight ones. No shell, TOML or YAML removes them."""
    for parameter in inbox.parameters:
        quoted = [value for value in parameter.values if re.fullmatch(_IN_CURLY_QUOTES, value)]
        if quoted:
            yield (
                f"{parameter.name} has the value {shorten(quoted[0])}, and the trial gets its "
                "curly quotes too; if it should not, type straight ones"
            )


def likely_slips(inbox: Inbox) -> Iterator[str]:
    for parameter in inbox.parameters:
        name = parameter.name
        if name.lower() == "seeds":
            yield (
                f"{name} is an ordinary parameter, so each value is an arm; to choose the seeds, "
                f"name it {SEED}, and to have some drawn, give `--seeds N`"
            )
        # Where all are settings, as in override=a=1,b=2, they are meant.
        are_settings = all(re.fullmatch(_SETTING, value) for value in parameter.values)
        for value in parameter.values:
            advice = _advice_on(value, are_settings)
            if advice:
                yield f'{name} has the single value "{shorten(value)}"; {advice}'
                break


def unset_variables(inbox: Inbox, setup: str) -> Iterator[str]:
    trial = inbox.trial or ""
    script = f"{setup}\n{trial}"
    if re.search(_SETS_ANYTHING, trial):
        return
    known = {SEED, *(parameter.name for parameter in inbox.parameters)}
    names = [name for name in _expanded_in(trial) if name not in known]
    unset = [f"${name}" for name in names if not _is_set(name, script)]
    if unset:
        yield (
            f"the trial uses {listed(unset, most=10)}, which no parameter, line of the trial or "
            f"setup sets; check the spelling, or add `--param {unset[0][1:]}=...`"
        )


def _advice_on(value: str, are_settings: bool) -> str | None:
    words = re.split(r"[\s;]+", value.strip("; "))
    if len(words) > 1 and all(as_number(word) is not None for word in words):
        return "if those are several, put commas between them"
    if re.fullmatch(_RANGE, value):
        return "a range is not expanded, so list each value, with commas between them"
    setting = re.fullmatch(_SETTING, re.split(r"[\s;]+", value)[-1])
    if setting and not are_settings and not value.startswith("-"):
        return f"if {shorten(setting[1])} is another parameter, give it a --param of its own"
    return None


def _expanded_in(script: str) -> list[str]:
    """Lower-case variables that have no default, as `${name:-1}` has."""
    pattern = f"{_NOT_EXPANDED}|({_IN_DOUBLE_QUOTES})"
    expanded = re.sub(pattern, lambda found: found[1] or " ", script)
    names = [bare or braced for bare, braced in re.findall(_VARIABLE, expanded)]
    return list(dict.fromkeys(filter(None, names)))


def _is_set(name: str, script: str) -> bool:
    assigned = rf"(?<![\w$-]){name}(?:\+|:| *)=(?!\"?\$\{{?{name}\b)"
    bound = rf"\b(?:for|select|read|mapfile|getopts|printf -v)\b[^\n;|$]*\b{name}\b"
    return re.search(f"{assigned}|{bound}", script) is not None


def _is_left_open(value: str) -> bool:
    if value[0] in "\"'" and value.count(value[0]) == 1:
        return True
    return sum(map(value.count, "([{")) > sum(map(value.count, ")]}"))
