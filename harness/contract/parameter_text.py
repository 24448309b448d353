r"""A sweep's parameters as text: the inbox's `toml` block, and the flag `--param name=a,b`.

A TOML library would turn `1e-3` into 0.001 and refuse `007`. So the block is split into its words
here, and the library reads only those in quotes.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.contract.problems import shorten
from harness.contract.sweep import Parameter

_BARE = r"""[^\s\[\]{},="'#]+"""
_QUOTED = r"""
    \"\"\"(?:[^"\\]|\\.|"(?!""))*+"{3,5} | '''(?:[^']|'(?!''))*+'{3,5}
    | "(?:[^"\\\n]|\\.)*+" | '[^'\n]*+'
"""
_TOKEN = re.compile(rf"{_QUOTED} | \#[^\n]* | {_BARE} | \n | \S", re.VERBOSE | re.DOTALL)
_END = ""


class Unreadable(Exception):
    def __init__(self, complaint: str, line: int) -> None:
        self.complaint = complaint
        self.line = line


class StatedParameter(NamedTuple):
    parameter: Parameter
    line: int  # In the block, from 1.


def read_block(text: str) -> Iterator[StatedParameter]:
    """Raises `Unreadable` where the block stops being lines of `name = [values]`."""
    return _BlockReader(text).parameters()


def write_block(parameters: Sequence[Parameter]) -> str:
    lines = []
    for parameter in parameters:
        name = parameter.name
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            name = _in_quotes(name)
        lines.append(f"{name} = [{', '.join(map(_in_quotes, parameter.values))}]")
    return "\n".join(lines)


def read_flag(text: str) -> Parameter:
    r"""Commas part the values, and `\,` is a comma in one. No other backslash is special."""
    name, _, listed = text.partition("=")
    if not listed.strip():
        return Parameter(name.strip(), ())
    values = [each.replace("\\,", ",").strip() for each in re.split(r"(?<!\\),", listed)]
    return Parameter(name.strip(), tuple(values))


def _in_quotes(text: str) -> str:
    """JSON's escapes are TOML's too, but JSON leaves this one control character bare."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


class _BlockReader:
    def __init__(self, text: str) -> None:
        words = (match[0] for match in _TOKEN.finditer(text))
        self._tokens = (word for word in words if not word.startswith("#"))
        self._token = next(self._tokens, _END)
        self._line = 1

    def parameters(self) -> Iterator[StatedParameter]:
        self._skip_line_ends()
        while self._token != _END:
            line = self._line
            name = self._text("a name")
            self._take("=")
            values = self._list() if self._token == "[" else [self._text("a value or a list")]
            if self._token not in ("\n", _END):
                raise self._unexpected("the end of the line")
            yield StatedParameter(Parameter(name, tuple(values)), line)
            self._skip_line_ends()

    def _list(self) -> list[str]:
        values = []
        self._take("[")
        self._skip_line_ends()
        while self._token != "]":
            values.append(self._text("a value"))
            self._skip_line_ends()
            if self._token == ",":
                self._advance()
                self._skip_line_ends()
            elif self._token != "]":
                raise self._unexpected("a comma or ]")
        self._advance()
        return values

    def _text(self, wanted: str) -> str:
        text = self._token
        if len(text) > 1 and text[0] in "\"'":
            text = self._without_quotes()
        elif not re.fullmatch(_BARE, text):
            raise self._unexpected(wanted)
        self._advance()
        return text

    def _without_quotes(self) -> str:
        try:
            return str(tomllib.loads(f"text = {self._token}")["text"])
        except tomllib.TOMLDecodeError:
            complaint = f"has a bad escape or a control character in {shorten(self._token)}"
            raise Unreadable(complaint, self._line) from None

    def _take(self, mark: str) -> None:
        if self._token != mark:
            raise self._unexpected(mark)
        self._advance()

    def _skip_line_ends(self) -> None:
        while self._token == "\n":
            self._advance()

    def _advance(self) -> None:
        self._line += self._token.count("\n")
        self._token = next(self._tokens, _END)

    def _unexpected(self, wanted: str) -> Unreadable:
        found = f"`{shorten(self._token)}`" if self._token.strip() else "nothing"
        return Unreadable(f"has {found} where it needs {wanted}", self._line)
