"""What a failed retrieval call comes to, whichever HTTP library made it."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto


class HttpFailure(Exception):
    """For a toolkit whose client has no error that carries the status."""

    def __init__(self, status: int, body: str) -> None:
        super().__init__(body)
        self.status = status
        self.body = body


class NetworkFault(Enum):
    TIMEOUT = auto()
    NO_CONNECTION = auto()


@dataclass(frozen=True)
class Failure:
    status: int | None
    retry_after: float | None  # In seconds.
    network_fault: NetworkFault | None


# The first that fits counts. A vendor's client raises one of these, or its own error from one.
_NETWORK_ERRORS = {
    "urllib3.exceptions:NewConnectionError": NetworkFault.NO_CONNECTION,  # Also a TimeoutError.
    "urllib3.exceptions:TimeoutError": NetworkFault.TIMEOUT,
    "urllib3.exceptions:ProtocolError": NetworkFault.NO_CONNECTION,
    "requests:Timeout": NetworkFault.TIMEOUT,
    "requests:ConnectionError": NetworkFault.NO_CONNECTION,
    "httpx:TimeoutException": NetworkFault.TIMEOUT,
    "httpx:TransportError": NetworkFault.NO_CONNECTION,
    "httpx2:TimeoutException": NetworkFault.TIMEOUT,
    "httpx2:TransportError": NetworkFault.NO_CONNECTION,
    "builtins:TimeoutError": NetworkFault.TIMEOUT,
    "builtins:ConnectionError": NetworkFault.NO_CONNECTION,
}


def read_failure(error: BaseException) -> Failure:
    causes = list(_causes(error))
    return Failure(
        status=_status(causes),
        retry_after=_retry_after(causes),
        network_fault=_network_fault(causes),
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _status(causes: list[BaseException]) -> int | None:
    """An error of httpx or requests holds the response. Tako's holds the status itself."""
    for cause in causes:
        response = getattr(cause, "response", None)
        status = getattr(response, "status_code", None) or getattr(cause, "status", None)
        if isinstance(status, int) and status:
            return status
    return None


def _retry_after(causes: list[BaseException]) -> float | None:
    for cause in causes:
        response = getattr(cause, "response", cause)
        headers: Mapping[str, str] = getattr(response, "headers", None) or {}
        for name, value in headers.items():
            if name.lower() == "retry-after" and re.fullmatch(r"\d+(\.\d+)?", value):
                return float(value)
    return None


def _network_fault(causes: list[BaseException]) -> NetworkFault | None:
    for cause in causes:
        for target, fault in _NETWORK_ERRORS.items():
            library, _, type_name = target.partition(":")
            # A library that is not loaded has raised nothing, and may not even be installed.
            if library in sys.modules and isinstance(
                cause, getattr(sys.modules[library], type_name)
            ):
                return fault
    return None
