"""What each HTTP library's real errors come to."""

import socket

import httpx
import httpx2
import pytest
import requests
import urllib3

from harness.toolkits.calls import ATTEMPTS, RetrievalError, retrieve
from tests.support.loopback import HANG

SECONDS = 0.1
CLIENTS = {
    "httpx": lambda url: httpx.get(url, timeout=SECONDS),
    "httpx2": lambda url: httpx2.get(url, timeout=SECONDS),
    "requests": lambda url: requests.get(url, timeout=SECONDS),
    "urllib3": lambda url: urllib3.request("GET", url, timeout=SECONDS, retries=False),
}


@pytest.fixture
def fail(monkeypatch):
    monkeypatch.setenv("HARNESS_REQUEST_SECONDS", str(SECONDS))

    def fail(request):
        """The message for the model, and how often the request was made."""
        tries = []

        def call():
            tries.append(request)
            return request()

        with pytest.raises(RetrievalError) as caught:
            retrieve(call)
        return str(caught.value), len(tries)

    return fail


@pytest.mark.parametrize("library", CLIENTS)
def test_a_timeout_is_named_and_tried_again(fail, serve, library):
    server = serve(HANG)

    outcome = fail(lambda: CLIENTS[library](server.url))

    assert outcome == ("the provider timed out after 0.1 s", ATTEMPTS)


@pytest.mark.parametrize("library", CLIENTS)
def test_a_refused_connection_is_tried_again_and_is_no_timeout(fail, library):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"

        message, tries = fail(lambda: CLIENTS[library](url))

    assert "refused" in message and "timed out" not in message
    assert tries == ATTEMPTS


def test_an_errors_name_and_text_decide_nothing(fail):
    class ConnectomeTimeout(Exception):
        pass

    def request():
        raise ConnectomeTimeout("Request failed with status code 500")

    assert fail(request) == ("ConnectomeTimeout: Request failed with status code 500", 1)
