"""Warns of a sweep that is valid, but probably not what was meant."""

import re
from collections.abc import Iterator

from harness.contract.inbox import Inbox
from harness.contract.problems import listed, shorten
from harness.contract.sweep import SEED, count_seeds
from harness.contract.trees import Tree
from harness.run.sources import scripts_named_in

# What stands before a variable's name: $k, ${k}, $(k), environ["k"], $ENV{k}, env.k, $((1 + k)).
_READ = r"""(?:\$|\$\{[#!]|\$\(|["'{]|\benv[.:]|printenv |\(\([^\n]{0,80}?\b)"""
_IN_CURLY_QUOTES = r"[\u2018-\u201e].*[\u2018-\u201e]"


def unread_variables(inbox: Inbox, start: Tree) -> Iterator[str]:
    trial = inbox.trial or ""
    text = "\n".join([trial, *scripts_named_in(trial, start).values()])
    names = [parameter.name for parameter in inbox.parameters if parameter.name != SEED]
    if count_seeds(inbox.parameters, inbox.seeds) > 1:
        names.append(SEED)
    unread = [f"${name}" for name in names if not re.search(rf"{_READ}{name}\b", text)]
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


def _is_left_open(value: str) -> bool:
    if value[0] in "\"'" and value.count(value[0]) == 1:
        return True
    return sum(map(value.count, "([{")) > sum(map(value.count, ")]}"))
