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
                if room == TAIL_BYTES and part > 2:
                    (self._folder / f"log.{part - 2}").unlink(missing_ok=True)
                with (self._folder / f"log.{part}").open("ab") as file:
                    file.write(data[:room])
            self._written += min(room, len(data))
            data = data[room:]


def read_log(folder: Path) -> bytes:
    names = os.listdir(folder) if folder.is_dir() else ()
    parts = sorted(int(name[4:]) for name in names if name.startswith("log."))
    content = {}
    for part in parts:
        with suppress(FileNotFoundError):  # A running command's log rotates.
            content[part] = (folder / f"log.{part}").read_bytes()
    head, tail = content.pop(0, b""), b"".join(content.values())
    omitted = (min(content, default=1) - 1) * TAIL_BYTES + max(0, len(tail) - TAIL_BYTES)
    gap = f"\n[... {omitted:,} bytes left out ...]\n".encode() if omitted else b""
    return head + gap + tail[-TAIL_BYTES:]


def _place(offset: int) -> tuple[int, int]:
    """The part that holds an offset, and the room left in it."""
    if offset < HEAD_BYTES:
        return 0, HEAD_BYTES - offset
    part, used = divmod(offset - HEAD_BYTES, TAIL_BYTES)
    return part + 1, TAIL_BYTES - used
