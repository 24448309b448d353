"""What a terminal would be left showing: of a progress bar, only its last state."""

import codecs
import re
from collections import deque

from harness.system.redaction import Secrets, StreamRedactor

ROWS = 64  # How far up the cursor can go.
COLUMNS = 4096  # Nothing goes back into a line that has grown past this.

_LONGEST_SEQUENCE = 1100
# Patterns, compiled only when there is output.
_CONTROL = (
    r"(\r|\x08+|\x1b\[[0-?]{0,64}[ -/]{0,4}[@-~]|\x1b\][^\x07\x1b\r\n]{0,1024}(?:\x07|\x1b\\))"
)
_UNFINISHED = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|\][^\x07\x1b\r\n]{0,1024}\x1b?)?\Z"
_MOVE = r"\x1b\[([0-9]{0,9})([A-GJK])"
_ANY_BYTE = "surrogateescape"


class Screen:
    """Obeys what redraws a line, and drops other escape sequences. Other text stays as it is.

    Secrets are redacted before anything overwrites a part of them, and again afterwards, since
    redrawing can join two halves. What is fed must have been through a `StreamRedactor`.
    """

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._redactor = StreamRedactor(secrets)
        self._decoder = codecs.getincrementaldecoder("utf-8")(_ANY_BYTE)
        self._unfinished = ""  # The start of an escape sequence.
        self._rows = deque([""])
        self._row = 0
        self._column = 0
        self._scrolled: list[str] = []

    def feed(self, chunk: bytes) -> bytes:
        """Returns what has scrolled out of the cursor's reach, and so is final."""
        text = self._unfinished + self._decoder.decode(chunk)
        self._unfinished = ""
        begun = re.compile(_UNFINISHED).search(text, max(0, len(text) - _LONGEST_SEQUENCE))
        if begun:
            self._unfinished = begun[0]
            text = text[: begun.start()]
        for place, piece in enumerate(_split_at_controls(text)):
            if place % 2:
                self._obey(piece)
            elif piece:
                self._print(piece)
        scrolled = "".join(self._scrolled)
        self._scrolled = []
        return self._redactor.feed(scrolled.encode(errors=_ANY_BYTE))

    def showing(self) -> bytes:
        """All that `feed` has not returned yet, as it stands."""
        half_a_character, _ = self._decoder.getstate()
        rows = "\n".join(self._rows).encode(errors=_ANY_BYTE)
        return self._secrets.redact(self._redactor.held + rows + half_a_character)

    def _print(self, text: str) -> None:
        is_appending = self._row == len(self._rows) - 1 and self._column == len(self._rows[-1])
        if is_appending and text.count("\n") > ROWS:
            # Most of a flood scrolls past untouched, so it need not be taken line by line.
            passing, *lines = text.rsplit("\n", ROWS)
            self._scroll_away(passing + "\n")
        else:
            lines = text.split("\n")
        self._put(lines[0])
        for line in lines[1:]:
            self._new_line()
            self._put(line)

    def _put(self, text: str) -> None:
        start = 0
        while start < len(text):
            if self._column >= COLUMNS:
                self._scroll_away("")
            part = text[start : start + COLUMNS - self._column]
            self._replace(self._column, self._column + len(part), part)
            self._column += len(part)
            start += len(part)

    def _replace(self, start: int, end: int, text: str) -> None:
        row = self._rows[self._row]
        if start < len(row) and (start > 0 or end < len(row)):
            row = self._secrets.redact(row.encode(errors=_ANY_BYTE)).decode(errors=_ANY_BYTE)
        before = row[:start].ljust(start) if text else row[:start]
        self._rows[self._row] = before + text + row[end:]

    def _new_line(self) -> None:
        self._column = 0
        self._row += 1
        if self._row == len(self._rows):
            self._rows.append("")
        if len(self._rows) > ROWS:
            self._scrolled.append(self._rows.popleft() + "\n")
            self._row -= 1

    def _scroll_away(self, ending: str) -> None:
        """The rows down to the cursor's are final. It starts again on an empty one."""
        rows = [self._rows.popleft() for _ in range(self._row + 1)]
        self._scrolled += ["\n".join(rows), ending]
        self._rows.appendleft("")
        self._row = 0
        self._column = 0

    def _obey(self, control: str) -> None:
        if control == "\r":
            self._column = 0
        elif control.startswith("\b"):
            self._column = max(0, self._column - len(control))
        else:
            move = re.fullmatch(_MOVE, control)
            if move and move[2] in "JK":
                self._erase(move[2], int(move[1] or 0))
            elif move:
                self._move(move[2], int(move[1] or 1) or 1)

    def _move(self, letter: str, steps: int) -> None:
        if letter in "AF":
            self._row = max(0, self._row - steps)
        elif letter in "BE":
            self._row = min(len(self._rows) - 1, self._row + steps)
        elif letter == "C":
            self._column = min(COLUMNS, self._column + steps)
        elif letter == "D":
            self._column = max(0, self._column - steps)
        else:
            self._column = min(COLUMNS, steps - 1)
        if letter in "EF":
            self._column = 0

    def _erase(self, letter: str, part: int) -> None:
        """Clearing the whole screen erases nothing: a terminal keeps that in its scrollback."""
        length = len(self._rows[self._row])
        if part == 0:
            self._replace(self._column, length, "")
            while letter == "J" and len(self._rows) > self._row + 1:
                self._rows.pop()
        elif letter == "K" and part == 1:
            self._replace(0, self._column + 1, " " * min(length, self._column + 1))
        elif letter == "K":
            self._rows[self._row] = ""


def last_state(data: bytes, secrets: Secrets) -> bytes:
    screen = Screen(secrets)
    return screen.feed(secrets.redact(data)) + screen.showing()


def _split_at_controls(text: str) -> list[str]:
    """Text and controls in turn."""
    text = text.replace("\r\n", "\n")
    if "\r" in text or "\b" in text or "\x1b" in text:  # Far quicker than the pattern.
        return re.split(_CONTROL, text)
    return [text]
