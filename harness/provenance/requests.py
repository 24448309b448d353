"""How an engine asks for a file or a folder to be stored. It cannot reach the store itself."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness.contract.documents import parse_json
from harness.contract.problems import shorten
from harness.system.disk import read_regular

REQUESTS_FILE = "artifacts.jsonl"

_MAX_BYTES = 5_000_000


class ArtifactRequest(NamedTuple):
    kind: str = "output"
    description: str = ""


def write_request(file: Path, path: str, kind: str, description: str) -> None:
    with file.open("a", encoding="utf-8") as requests:
        requests.write(json.dumps([path, kind, description]) + "\n")


def read_requests(file: Path) -> dict[str, ArtifactRequest]:
    """By path. A line that is no request is passed over."""
    data = read_regular(file, _MAX_BYTES) or b""
    requests = {}
    for line in data.splitlines():
        with suppress(ValueError, TypeError):
            path, kind, description = map(str, parse_json(line.decode()))
            requests[path] = ArtifactRequest(
                kind=shorten(kind.strip()) or "output",
                description=shorten(description.strip(), 1000),
            )
    return requests
