"""What every retrieval call gets: bounded retries, and text that is safe to keep."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import tenacity

from harness.contract.problems import HarnessError, shorten
from harness.system.escaping import one_line, plain
from harness.system.redaction import Secrets
from harness.system.settings import request_seconds
from harness.toolkits import Retrieved

ATTEMPTS = 3
MAX_WAIT_SECONDS = 30

_BUSY = 429
_NETWORK = "Timeout|Connect|Protocol|Network"


class RetrievalError(Exception):
    """Its message is for the model, and holds no secret."""


class MaybeBilled(Exception):
    """Raised from a failed request that may be sent again only if it was turned away."""


def timeout() -> float:
    return request_seconds(60)


def retrieve(call: Callable[[], Retrieved]) -> Retrieved:
    retrying = tenacity.Retrying(
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        retry=tenacity.retry_if_exception(_may_pass),
        wait=_wait,
        reraise=True,
    )
    try:
        return redacted(retrying(call))
    except Exception as error:  # Each vendor's client has errors of its own.
        said = Secrets.known(os.environ).redact_text(one_line(_describe(error)))
        raise RetrievalError(shorten(said, 500)) from None


def redacted(found: Retrieved) -> Retrieved:
    """A page that shows a key would otherwise fail the run that quotes it."""
    secrets = Secrets.known(os.environ)

    def safe(text: str) -> str:
        return secrets.redact_text(plain(text))

    documents = [
        replace(d, url=one_line(safe(d.url)), title=one_line(safe(d.title)), text=safe(d.text))
        for d in found.documents
        if d.url.strip()
    ]
    return Retrieved(documents, safe(found.note))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _status(error: BaseException) -> int | None:
    for cause in _causes(error):
        response = getattr(cause, "response", None)
        for status in (getattr(response, "status_code", None), getattr(cause, "status", None)):
            if isinstance(status, int) and status:
                return status
        if stated := re.match(r"Request failed with status code (\d{3})", str(cause)):  # Exa's.
            return int(stated[1])
    return None


def _is_like(error: BaseException, pattern: str) -> bool:
    """The clients are built on four HTTP libraries, whose errors share only their names."""
    kinds = (kind.__name__ for cause in _causes(error) for kind in type(cause).__mro__)
    # urllib3 derives its refused connection from its timeout.
    return next((bool(re.search(pattern, k)) for k in kinds if re.search(_NETWORK, k)), False)


def _asked_to_wait(error: BaseException) -> float | None:
    for cause in _causes(error):
        headers = getattr(getattr(cause, "response", cause), "headers", None) or {}
        asked = next((v for k, v in headers.items() if k.lower() == "retry-after"), "")
        if re.fullmatch(r"\d+(\.\d+)?", asked):
            return float(asked)
    return None


def _may_pass(error: BaseException) -> bool:
    if (_asked_to_wait(error) or 0) > MAX_WAIT_SECONDS:
        return False
    if (status := _status(error)) == _BUSY or isinstance(error, MaybeBilled):
        return status == _BUSY
    return status >= 500 or status == 408 if status else _is_like(error, _NETWORK)


def _wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    asked = _asked_to_wait(error) if error else None
    return min(timeout(), state.attempt_number) if asked is None else asked


def _describe(error: BaseException) -> str:
    if isinstance(error, HarnessError):
        return f"{error.message}; {error.hint}"
    status = _status(error)
    if status == 401:
        return "the provider refused the key (HTTP 401)"
    if status == _BUSY:
        return "the provider's rate limit or quota is reached (HTTP 429)"
    if status is None and _is_like(error, "Timeout"):
        return f"the provider timed out after {timeout():g} s"
    cause = error.__cause__ if isinstance(error, MaybeBilled) else error
    said = getattr(cause, "body", None) or getattr(getattr(cause, "response", None), "text", cause)
    return f"HTTP {status}: {said}" if status else f"{type(cause).__name__}: {cause}"
