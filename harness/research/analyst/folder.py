"""A run's folder: what is saved after each step, and read back to resume or replay it."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.contract.documents import SCHEMA_VERSION, dump_json, parse_json
from harness.contract.problems import HarnessError
from harness.contract.text import clean_text
from harness.research.analyst import META, TRACE, WORKSPACE
from harness.research.analyst.capture import RETRIEVED_FOLDER, Payload
from harness.research.analyst.python import MAX_FILE_BYTES, PythonCall
from harness.system.disk import read_regular, write_atomically
from harness.system.redaction import Secrets

_PAYLOAD_NAME = re.compile(rf"{RETRIEVED_FOLDER}/[\w-]+\.(csv|json)")


@dataclass(frozen=True)
class Saved:
    trace: dict[str, Any]
    payloads: dict[Payload, bytes]
    calls: list[PythonCall]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def workspace(self) -> Path:
        return self.path / WORKSPACE

    def write(self, name: str, content: object) -> None:
        secrets = Secrets.known(os.environ)
        if isinstance(content, str):
            data = secrets.redact_text(content).encode()
        else:
            versioned = (
                {"schema_version": SCHEMA_VERSION, **content}
                if isinstance(content, dict)
                else content
            )
            data = dump_json(secrets.redact_json(versioned))
        write_atomically(self.path / name, data)

    def read(self, name: str) -> Any:
        try:
            content = parse_json(clean_text((self.path / name).read_bytes()))
        except (OSError, ValueError) as error:
            raise self._damaged(name, getattr(error, "strerror", error)) from None
        if isinstance(content, dict) and content.get("schema_version") != SCHEMA_VERSION:
            raise HarnessError(
                "newer-version", f"{self.path / name} is of another version", "upgrade the harness"
            )
        return content

    def meta(self) -> dict[str, Any]:
        """Empty if there is none that can be read."""
        with suppress(HarnessError, TypeError, ValueError):
            return dict(self.read(META))
        return {}

    def load(self) -> Saved:
        trace = self.read(TRACE)
        try:
            payloads = [Payload(**each) for each in trace["payloads"]]
            calls = [PythonCall(**each) for each in trace["python_calls"]]
            return Saved(trace, {each: self._payload(each) for each in payloads}, calls)
        except (KeyError, TypeError) as error:
            raise self._damaged(TRACE, error) from None

    def _payload(self, payload: Payload) -> bytes:
        is_named = _PAYLOAD_NAME.fullmatch(payload.file)
        data = is_named and read_regular(self.workspace / payload.file, 4 * MAX_FILE_BYTES)
        # Git on Windows, or a .gitattributes, may have changed its line endings.
        for form in (data, data.replace(b"\r\n", b"\n")) if isinstance(data, bytes) else ():
            if hashlib.sha256(form).hexdigest() == payload.sha256:
                return form
        raise self._damaged(f"{WORKSPACE}/{payload.file}", "it is not what was captured")

    def _damaged(self, name: str, cause: object) -> HarnessError:
        return HarnessError(
            "bad-run", f"{self.path / name} is missing or damaged: {cause}", "restore it"
        )
