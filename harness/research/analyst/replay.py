"""Runs a finished analysis's scripts again, on its captured data, with no model."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.contract.problems import HarnessError, shorten
from harness.contract.trees import DiskTree
from harness.research.analyst import FINDINGS, META, ScriptLimits
from harness.research.analyst.capture import Captured
from harness.research.analyst.folder import RunFolder, Saved
from harness.research.analyst.python import PythonCall, PythonTool
from harness.research.analyst.tracing import trace_findings
from harness.toolkits import HOSTED


def replay(folder: RunFolder) -> Iterator[str]:
    """Each difference from what the folder records."""
    meta = folder.read(META)
    try:
        saved, findings = folder.load(), folder.read(FINDINGS)
        limits = ScriptLimits(meta["limits"]["seconds"], meta["limits"]["memory_mb"])
        with tempfile.TemporaryDirectory(
            prefix="harness-replay-", ignore_cleanup_errors=True
        ) as name:
            workspace, captured = Path(name), Captured(Path(name))
            python = PythonTool(workspace, captured, limits)
            yield from _repeat(saved, python, captured, folder)
            again = trace_findings(
                findings, captured, python.calls, workspace, meta["toolkit"] != HOSTED
            )
        for then, now in zip(findings, again, strict=True):
            if any(then[key] != now[key] for key in ("status", "source_retrieved")):
                name = shorten(then["name"])
                yield f'the finding "{name}" was {then["status"]}, and is {now["status"]}'
    except HarnessError as error:
        yield error.message
    except (KeyError, TypeError) as error:
        yield f"{folder.path} is not as a run leaves it: {error!r}"


def _repeat(
    saved: Saved, python: PythonTool, captured: Captured, folder: RunFolder
) -> Iterator[str]:
    payloads, kept, final = (
        list(saved.payloads.items()),
        DiskTree(folder.workspace),
        dict[str, str](),
    )
    for then in saved.calls:
        # A script that lists the folder must find only what it found then.
        for payload, data in payloads[len(captured.payloads) : then.payloads_before]:
            captured.place(payload, data)
        if (code := kept.read(then.script)) is None:
            yield f"{then.script} is missing"
        now = python.run(then.code if code is None else code.decode(errors="replace"))
        yield from _differences(then, now)
        final |= now.writes
    for payload, data in payloads[len(captured.payloads) :]:
        captured.place(payload, data)
    for path, checksum in final.items():
        if kept.sha256(path) not in (None, checksum):
            yield f"{path} is not what the scripts write"


def _differences(then: PythonCall, now: PythonCall) -> Iterator[str]:
    if then.failure != now.failure:
        last_words = shorten(now.errors.rpartition("\n")[2])
        yield f"{then.script} ends otherwise now: {now.failure or 'it succeeds'} {last_words}"
    lines = zip(f"{then.output}\n".split("\n"), f"{now.output}\n".split("\n"), strict=False)
    if changed := next(((old, new) for old, new in lines if old != new), None):
        yield f'{then.script} printed "{shorten(changed[0])}", and now "{shorten(changed[1])}"'
    for path in sorted(then.writes.keys() | now.writes.keys()):
        if then.writes.get(path) != now.writes.get(path):
            yield f"{then.script} writes another {path}"
