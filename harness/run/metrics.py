"""The metrics that a gate writes: one JSON object of names and finite numbers."""

import os
import re
from pathlib import Path

from harness.contract.documents import parse_json
from harness.contract.problems import shorten
from harness.contract.text import clean_text
from harness.system.disk import read_regular

MAX_METRICS = 1_000
MAX_METRICS_BYTES = 1_000_000
MAX_METRIC_NAME = 200

_NOT_FINITE = re.compile(r'"([^"\n]{1,200})"\s*:\s*([+-]?(?i:nan|inf(?:inity)?))\b')


class BadMetrics(Exception):
    """Its text goes on from "the gate's metrics"."""


def read_metrics(path: Path) -> dict[str, float]:
    """Metrics are optional, so a missing file holds none."""
    if not os.path.lexists(path):
        return {}
    data = read_regular(path, MAX_METRICS_BYTES + 1)
    if data is None or len(data) > MAX_METRICS_BYTES:
        raise BadMetrics(f"are not a regular file of at most {MAX_METRICS_BYTES:,} bytes")
    if not data.strip():
        raise BadMetrics("file is empty; write {} or no file")
    try:
        metrics = parse_json(clean_text(data))
    except ValueError as error:
        diverged = _NOT_FINITE.search(data.decode(errors="replace"))
        if diverged:
            name, value = diverged.groups()
            raise BadMetrics(f'diverged: "{name}" is {value}, not a finite number') from None
        raise BadMetrics(f"are not JSON: {error}") from None
    if not isinstance(metrics, dict) or len(metrics) > MAX_METRICS:
        raise BadMetrics(f"must be one object, of at most {MAX_METRICS:,} names and numbers")
    for name, value in metrics.items():
        if not 0 < len(name) <= MAX_METRIC_NAME:
            raise BadMetrics(f"have a name that is empty or over {MAX_METRIC_NAME} characters")
        if type(value) not in (int, float):
            raise BadMetrics(f'hold "{shorten(name)}", which is not a number')
    return metrics
