"""A command's output on disk, bounded: its head, and its tail in two rotating files."""

import os
from contextlib import suppress
from pathlib import Path

HEAD_BYTES = 200_000
TAIL_BYTES = 800_000


class BoundedLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._written = 0

    def write(self, data: bytes) -> None:
        while data:
            part, room = _place(self._written)
            with suppress(OSError):  # A full disk may cost the log, but must not cost the run.
                starts_part = room == TAIL_BYTES
                if starts_part and part > 2:
                    (self._folder / f"log.{part - 2}").unlink(missing_ok=True)
                with (self._folder / f"log.{part}").open("ab") as file:
                    file.write(data[:room])
            self._written += min(room, len(data))
            data = data[room:]


def read_log(folder: Path) -> bytes:
    parts = _read_parts(folder)
    head = parts.pop(0, b"")
    tail = b"".join(parts.values())
    deleted_parts = min(parts, default=1) - 1
    omitted = deleted_parts * TAIL_BYTES + max(0, len(tail) - TAIL_BYTES)
    if omitted:
        head += f"\n[... {omitted:,} bytes left out ...]\n".encode()
    return head + tail[-TAIL_BYTES:]


def _read_parts(folder: Path) -> dict[int, bytes]:
    """By number, in order. The head is part 0."""
    if not folder.is_dir():
        return {}
    names = [name for name in os.listdir(folder) if name.startswith("log.")]
    numbers = sorted(int(name.removeprefix("log.")) for name in names)
    parts = {}
    for number in numbers:
        with suppress(FileNotFoundError):  # A running command's log rotates.
            parts[number] = (folder / f"log.{number}").read_bytes()
    return parts


def _place(offset: int) -> tuple[int, int]:
    """The part that holds an offset, and the room left in it."""
    if offset < HEAD_BYTES:
        return 0, HEAD_BYTES - offset
    part, used = divmod(offset - HEAD_BYTES, TAIL_BYTES)
    return part + 1, TAIL_BYTES - used
