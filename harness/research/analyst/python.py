"""`run_python`: the model's code, in a sandbox where there is one, and always within limits."""

import csv
import hashlib
import io
import os
import site
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.contract.outcome import EndedBy
from harness.executors import Ending, Job, Watch, local
from harness.executors.log import read_log
from harness.executors.sandbox import BUBBLEWRAP, Sandbox, bubblewrap_fault, tool_paths
from harness.research.analyst.capture import RETRIEVED_FOLDER, Captured
from harness.system.disk import open_regular, read_regular, write_atomically
from harness.system.escaping import for_spreadsheet, plain
from harness.system.redaction import Secrets
from harness.toolkits.local.tables import write_csv

SCRIPTS_FOLDER = "scripts"
SOCKET_GUARD = "socket guard"
MAX_FILE_BYTES = 250_000_000
MAX_PRINTED_BYTES = 5_000_000
MAX_SHOWN_CHARACTERS = 12_000

_RUNNER = str(Path(__file__).with_name("runner.py"))


@dataclass(frozen=True)
class Limits:
    seconds: float = 120
    memory_mb: int = 4096


@dataclass(frozen=True)
class PythonCall:
    script: str  # Within the workspace, like the files below.
    code: str
    payloads_before: int
    output: str
    errors: str
    failure: str  # Empty if it ran to its end.
    reads: list[str]
    writes: dict[str, str]  # Each file's checksum.

    def told(self) -> str:
        saved = f"[Saved: {', '.join(list(self.writes)[:20])}]" if self.writes else ""
        return (
            "\n".join(filter(None, (self.output.rstrip(), self.errors, self.failure, saved)))
            or "It printed nothing."
        )


def isolation() -> str:
    # Inside another sandbox, a new /proc may be refused when all else works.
    return SOCKET_GUARD if bubblewrap_fault(has_proc=False) else BUBBLEWRAP


class Python:
    def __init__(self, workspace: Path, captured: Captured, limits: Limits) -> None:
        self._workspace, self._captured, self._limits = workspace.resolve(), captured, limits
        self.calls: list[PythonCall] = []
        self.cancelled = threading.Event()

    def run(self, code: str) -> PythonCall:
        code = code.encode(errors="replace").decode()
        script = f"{SCRIPTS_FOLDER}/{len(self.calls) + 1:03}.py"
        (self._workspace / SCRIPTS_FOLDER).mkdir(exist_ok=True)
        write_atomically(self._workspace / script, code.encode())
        before, printed = self._stamps(), [0]

        def count(data: bytes) -> None:
            printed[0] += len(data)

        def should_stop() -> EndedBy | None:
            if self.cancelled.is_set():
                return EndedBy.CANCEL
            return EndedBy.BUDGET if printed[0] > MAX_PRINTED_BYTES else None

        with tempfile.TemporaryDirectory(
            prefix="harness-python-", ignore_cleanup_errors=True
        ) as name:
            folder = Path(name).resolve()
            watch = Watch(Secrets.known(os.environ), should_stop, count)
            ending = local.run_job(self._job(script, folder), watch)
            errors, reads = (
                read_regular(folder / "exchange" / n, 1 << 20) or b"" for n in ("errors", "reads")
            )
            output = self._as_text(read_log(folder))
        self._captured.restore()
        written = [path for path, stamp in self._stamps().items() if before.get(path) != stamp]
        call = PythonCall(
            script=script,
            code=code,
            payloads_before=len(self._captured.payloads),
            output=output,
            errors=self._as_text(errors).strip(),
            failure=self._why(ending, errors),
            reads=sorted(set(os.fsdecode(reads).split("\0")) - {"", script}),
            writes={path: self._settle(self._workspace / path) for path in sorted(written)},
        )
        self.calls.append(call)
        return call

    def _job(self, script: str, folder: Path) -> Job:
        (exchange := folder / "exchange").mkdir()
        is_walled = isolation() == BUBBLEWRAP
        limits = map(str, (self._limits.memory_mb << 20, MAX_FILE_BYTES))
        argv = [
            sys.executable,
            "-P",
            "-B",
            "-u",
            _RUNNER,
            script,
            str(exchange),
            *limits,
            "" if is_walled else "guard",
        ]
        environment = {
            **{name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
            # One thread: each reserves address space, and several would not add up the same twice.
            **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONUTF8"), "1"),
            **dict.fromkeys(("HOME", "TMPDIR"), "/tmp" if is_walled else str(exchange)),
            "PATH": os.defpath,
            "PYTHONHASHSEED": "0",
            "PYTHONUSERBASE": site.getuserbase(),
            "LD_ORIGIN_PATH": os.path.dirname(os.path.realpath(sys.executable)),  # Without /proc.
        }
        packages = [path for path in sys.path if path.endswith("-packages")]
        kept = [str(self._workspace / name) for name in (RETRIEVED_FOLDER, SCRIPTS_FOLDER)]
        sandbox = Sandbox(
            private=folder / "private",
            writable=[str(self._workspace), str(exchange)],
            readable=[_RUNNER, *packages, *tool_paths("", [sys.executable], "")],
            hidden=[os.path.abspath(".env")],
            network=False,
            has_proc=not bubblewrap_fault(),
            frozen=kept,
        )
        return Job(
            argv,
            self._workspace,
            environment,
            self._limits.seconds,
            folder,
            sandbox if is_walled else None,
        )

    def _why(self, ending: Ending, errors: bytes) -> str:
        if ending.ended_by == EndedBy.TIMEOUT:
            return f"[Stopped at the time limit of {self._limits.seconds:g} s.]"
        if ending.ended_by == EndedBy.BUDGET:
            return f"[Stopped: it printed over {MAX_PRINTED_BYTES:,} bytes. Print a summary.]"
        if b"MemoryError" in errors[-1000:]:
            return f"[It ran out of memory: the limit is {self._limits.memory_mb:,} MB.]"
        return "" if ending.succeeded else f"[It failed, with exit code {ending.exit_code}.]"

    def _as_text(self, data: bytes) -> str:
        text = plain(data.decode(errors="replace")).replace(str(self._workspace), ".")
        if len(text) <= MAX_SHOWN_CHARACTERS:
            return text
        half = MAX_SHOWN_CHARACTERS // 2
        return f"{text[:half]}\n[... the middle is left out ...]\n{text[-half:]}"

    def _stamps(self) -> dict[str, tuple[int, int]]:
        stamps = {}
        for folder, folders, names in os.walk(self._workspace):
            if folder == str(self._workspace):
                folders[:] = set(folders) - {RETRIEVED_FOLDER, SCRIPTS_FOLDER}
            for path in (Path(folder, name) for name in names):
                with suppress(OSError):
                    info = path.lstat()
                    stamps[path.relative_to(self._workspace).as_posix()] = (
                        info.st_size,
                        info.st_ctime_ns,
                    )
        return stamps

    def _settle(self, path: Path) -> str:
        """Defuses a table that a script wrote, and returns the file's checksum."""
        if path.suffix.lower() == ".csv" and (data := read_regular(path, MAX_FILE_BYTES)):
            with suppress(UnicodeDecodeError, csv.Error, OSError):
                rows = list(csv.reader(io.StringIO(data.decode(), newline="")))
                if any(for_spreadsheet(cell) != cell for row in rows for cell in row):
                    write_atomically(path, write_csv(rows).encode())
        if (file := open_regular(path)) is None:
            return ""
        with file:
            return hashlib.sha256(file.read(MAX_FILE_BYTES)).hexdigest()
