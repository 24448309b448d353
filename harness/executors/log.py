"""A command's output on disk, bounded: its head, and its tail in two rotating files."""

import os
import time
from contextlib import suppress
from pathlib import Path

from harness.system.disk import write_atomically
from harness.system.full_disk import is_from_full_disk, is_full, line_that_says_so
from harness.system.redaction import Secrets
from harness.system.screen import Screen

HEAD_BYTES = 200_000
TAIL_BYTES = 800_000
STAYS_ON_THE_WORKER = "[It read sealed data, so its log stays on the worker.]"

_SCREEN = "log-screen"  # Where in the log it starts, and then the lines that may yet be redrawn.
_DISK_WAS_FULL = "disk-was-full"  # Empty, so that a full disk takes it.
_LAST_LINES = 30
_SAVE_SECONDS = 0.05


class BoundedLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.written = 0
        self.found_disk_full = False

    def write(self, data: bytes) -> None:
        while data:
            part, room = _place(self.written)
            try:
                starts_part = room == TAIL_BYTES
                if starts_part and part > 2:
                    (self._folder / f"log.{part - 2}").unlink(missing_ok=True)
                with (self._folder / f"log.{part}").open("ab") as file:
                    file.write(data[:room])
            except OSError as error:  # A full disk may cost the log, but must not cost the run.
                self.found_disk_full |= is_from_full_disk(error)
            self.written += min(room, len(data))
            data = data[room:]

    def close(self) -> None:
        """Nothing is held back."""


class TerminalLog:
    """A log that keeps the last state of what is redrawn, such as a progress bar."""

    def __init__(self, folder: Path, secrets: Secrets) -> None:
        self._log = BoundedLog(folder)
        self._screen = Screen(secrets)
        self._folder = folder
        self._screen_file = folder / _SCREEN
        self._is_saved = True
        self._next_save = 0.0
        with suppress(OSError):  # The job may use up the disk's inodes.
            (folder / "log.0").touch()

    def write(self, data: bytes) -> None:
        """Call it with nothing too, now and then: a crash loses only what was not saved."""
        if data:
            self._log.write(self._screen.feed(data))
            self._is_saved = False
        if not self._is_saved and time.monotonic() >= self._next_save:
            content = b"%d\n%s" % (self._log.written, self._screen.showing())
            with suppress(OSError):
                write_atomically(self._screen_file, content, durable=False)
            self._is_saved = True
            self._next_save = time.monotonic() + _SAVE_SECONDS

    def close(self) -> None:
        self._log.write(self._screen.showing())
        with suppress(OSError):
            self._screen_file.unlink()
        with suppress(OSError):
            if self._log.found_disk_full or is_full(self._folder):
                (self._folder / _DISK_WAS_FULL).touch()


class LogFollower:
    """Reads a `BoundedLog` while another process writes it. What has rotated away is skipped."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._offset = 0

    def read_new(self) -> bytes:
        data = b""
        for number in _part_numbers(self._folder):
            if number < _place(self._offset)[0]:
                continue
            start = _start_of(number)
            with suppress(FileNotFoundError), (self._folder / f"log.{number}").open("rb") as file:
                file.seek(max(0, self._offset - start))
                data += file.read()
                self._offset = start + file.tell()
        return data


def read_log(folder: Path) -> bytes:
    screen = b"0\n"
    with suppress(FileNotFoundError, NotADirectoryError):
        screen = (folder / _SCREEN).read_bytes()
    parts = _read_parts(folder)
    last = max(parts, default=0)
    written = _start_of(last) + len(parts.get(last, b""))
    start, _, showing = screen.partition(b"\n")
    # The log may have taken some of those lines since they were saved.
    showing = showing[max(0, written - int(start or 0)) :]
    head = parts.pop(0, b"")
    tail = b"".join(parts.values())
    deleted_parts = min(parts, default=1) - 1
    omitted = deleted_parts * TAIL_BYTES + max(0, len(tail) - TAIL_BYTES)
    if omitted:
        head += f"\n[... {omitted:,} bytes left out ...]\n".encode()
    return head + tail[-TAIL_BYTES:] + showing


def end_of_log(folder: Path) -> list[str]:
    return read_log(folder).decode(errors="replace").rstrip().splitlines()[-_LAST_LINES:]


def sign_of_full_disk(folder: Path) -> str | None:
    """For a job that failed."""
    if (folder / _DISK_WAS_FULL).exists():
        return "the disk that holds the worker's state folder was full"
    said = line_that_says_so("\n".join(end_of_log(folder)))
    return f'a disk was full, as its log says: "{said}"' if said else None


def _read_parts(folder: Path) -> dict[int, bytes]:
    """By number, in order. The head is part 0."""
    parts = {}
    for number in _part_numbers(folder):
        with suppress(FileNotFoundError):  # A running command's log rotates.
            parts[number] = (folder / f"log.{number}").read_bytes()
    return parts


def _part_numbers(folder: Path) -> list[int]:
    if not folder.is_dir():
        return []
    names = [name for name in os.listdir(folder) if name.startswith("log.")]
    return sorted(int(name.removeprefix("log.")) for name in names)


def _start_of(part: int) -> int:
    return HEAD_BYTES + (part - 1) * TAIL_BYTES if part else 0


def _place(offset: int) -> tuple[int, int]:
    """The part that holds an offset, and the room left in it."""
    if offset < HEAD_BYTES:
        return 0, HEAD_BYTES - offset
    part, used = divmod(offset - HEAD_BYTES, TAIL_BYTES)
    return part + 1, TAIL_BYTES - used
