"""Finds secrets: the values that the worker knows, and well-known key shapes."""

import base64
import functools
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

REDACTED = b"[REDACTED]"
MIN_SECRET_BYTES = 8
MAX_SECRET_BYTES = 16_384

_ANCHOR_BYTES = 4
_SECRET_NAME = re.compile(
    r"(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|PASS|PASSPHRASE|KEY|APIKEY|CREDENTIALS?|PAT|AUTH)S?(_|$)"
    r"|PASSWORD$|TOKEN$"
)
_NOT_A_SECRET_NAME = re.compile(
    r"_(PATH|FILE|DIR|URL|URI|SOCK|NAME|USER|USERNAME|TYPE|MODE|METHOD|ENDPOINT)$"
    r"|PUBLIC|^GIT_CONFIG_KEY_|^GPG_KEY$|CACHE_KEY"
)
# Everyone knows these, and they turn up in honest text.
_STOCK = {b"password", b"postgres", b"changeme", b"minioadmin", b"placeholder", b"disabled"}
_URL_PASSWORD = re.compile(r"://(?:[^/@\s:]*:([^/@\s]+)|([^/@\s:]{20,}))@")
_LOGIN_VALUE = re.compile(rb'(?i)(?:token|key|secret)"\s*:\s*"([^"]+)"')
_MAX_LOGIN_BYTES = 1_000_000

# Each is a literal start, then the rest. The literal lets a search skip clean text quickly.
_SHAPES = (
    (rb"gh", rb"[pousr]_[A-Za-z0-9]{36,255}"),
    (rb"github_pat_", rb"\w{22,255}"),
    (rb"glpat-", rb"[\w-]{20,255}"),
    (rb"sk-", rb"(?:(?:ant|proj|svcacct|admin|or)-[\w-]{20,255}|[A-Za-z0-9]{32,255})"),
    (rb"hf_", rb"[A-Za-z0-9]{34,255}"),
    (rb"xox", rb"[abprs]-[0-9]{6}[\w-]{10,255}"),
    (rb"AIza", rb"[\w-]{35}(?![\w+/-])"),
    (rb"AKIA", rb"(?=[A-Z]{0,15}[0-9])[A-Z0-9]{16}\b"),  # Without a digit, it may be a peptide.
    (rb"ASIA", rb"(?=[A-Z]{0,15}[0-9])[A-Z0-9]{16}\b"),
)
_KEY_BEGINS = rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_KEY_BLOCK = _KEY_BEGINS + rb"(?:[\w+/=\s\\:,.]|-(?!-)){32,16000}(?:-----END[A-Z ]{0,40}-----)?"


@dataclass(frozen=True)
class Fingerprint:
    """Finds a value without holding it, so a journal can keep it for a later recovery."""

    source: str  # The variable's name.
    anchor: str
    length: int
    salt: str
    digest: str

    @staticmethod
    def of(value: bytes, source: str) -> "Fingerprint":
        salt, anchor = os.urandom(8).hex(), value[:_ANCHOR_BYTES].hex()
        return Fingerprint(source, anchor, len(value), salt, _digest(salt, value))

    def spans(self, data: bytes) -> Iterator[tuple[int, int]]:
        anchor, start = bytes.fromhex(self.anchor), -1
        while (start := data.find(anchor, start + 1)) >= 0:
            if _digest(self.salt, data[start : start + self.length]) == self.digest:
                yield start, start + self.length


@dataclass(frozen=True)
class Secrets:
    fingerprints: tuple[Fingerprint, ...] = ()

    @staticmethod
    def known(environment: Mapping[str, str], settings: Iterable[str] = ()) -> "Secrets":
        """From variables that are named like secrets, and from URLs and headers that hold one."""
        values = {v.strip(): name for name, v in environment.items() if is_secret(name, v)}
        for source, text in (*environment.items(), *(("git's login", each) for each in settings)):
            values |= {match[1] or match[2]: source for match in _URL_PASSWORD.finditer(text)}
            if text.lower().startswith("authorization:"):
                values[text.split()[-1]] = source
        forms = ((form, values[value]) for value in values for form in _forms(os.fsencode(value)))
        return Secrets(tuple(Fingerprint.of(*each) for each in forms))

    @staticmethod
    def in_logins(files: Iterable[str]) -> "Secrets":
        """The tokens and keys in the JSON files where agents keep their logins."""
        found: list[Fingerprint] = []
        for path in files:
            with suppress(OSError), open(path, "rb") as file:
                values = _LOGIN_VALUE.findall(file.read(_MAX_LOGIN_BYTES))
                forms = (form for value in values for form in _forms(value))
                found += (Fingerprint.of(form, "the engine's login") for form in forms)
        return Secrets(tuple(found))

    def describe(self, secret: bytes) -> str:
        source = next((each.source for each in self.fingerprints if any(each.spans(secret))), None)
        return f"the value of {source}" if source else "text shaped like a key"

    def plus(self, other: "Secrets") -> "Secrets":
        return self if other == self else Secrets(self.fingerprints + other.fingerprints)

    def spans(self, data: bytes) -> list[tuple[int, int]]:
        shaped = (match.span() for pattern in _patterns() for match in pattern.finditer(data))
        return sorted([*shaped, *(s for each in self.fingerprints for s in each.spans(data))])

    def found_in(self, data: bytes) -> set[bytes]:
        return {data[start:end] for start, end in self.spans(data)}

    def redact(self, data: bytes) -> bytes:
        pieces, position = [], 0
        for start, end in self.spans(data):
            if start >= position:
                pieces += [data[position:start], REDACTED]
            position = max(position, end)
        return b"".join([*pieces, data[position:]])

    def redact_text(self, text: str) -> str:
        return self.redact(text.encode(errors="backslashreplace")).decode(errors="replace")

    def redact_json(self, value: Any) -> Any:
        """Values only: the keys are a format's own words."""
        if isinstance(value, dict):
            return {key: self.redact_json(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.redact_json(item) for item in value]
        return self.redact_text(value) if isinstance(value, str) else value


class StreamRedactor:
    """Redacts output that arrives in pieces, by holding back whatever may be half a secret."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        data = self._held + chunk
        oldest = max(0, len(data) - MAX_SECRET_BYTES)
        cut = max(data.rfind(b"\n") + 1, data.rfind(b"\r") + 1, oldest)
        for begun in re.compile(_KEY_BEGINS).finditer(data, oldest):
            if not re.search(rb"-----END[A-Z ]{0,40}-----", data[begun.end() : cut]):
                cut = min(cut, begun.start())
        window = max(0, cut - MAX_SECRET_BYTES)
        if data[cut - 1 : cut] not in b"\r\n" or b"PRIVATE KEY" in data[window:cut]:
            for start, end in reversed(self._secrets.spans(data[window:])):
                if window + start < cut < window + end:
                    cut = window + start
        self._held = data[cut:]
        return self._secrets.redact(data[:cut])

    def finish(self) -> bytes:
        held, self._held = self._held, b""
        return self._secrets.redact(held)


def is_secret(name: str, value: str) -> bool:
    name = name.upper()
    if not _SECRET_NAME.search(name) or _NOT_A_SECRET_NAME.search(name):
        return False
    return not (value.startswith("/") and os.path.exists(value))


def _forms(value: bytes) -> Iterator[bytes]:
    """A value as it is and in base64. One of several lines is found line by line."""
    lines = [line.strip() for line in value.splitlines()]
    if len(lines) > 1:
        yield from (line for line in lines if len(line) >= 20 and not line.startswith(b"-----"))
    elif MIN_SECRET_BYTES <= len(value) <= MAX_SECRET_BYTES // 2 and value.lower() not in _STOCK:
        yield value
        yield base64.b64encode(value[: len(value) // 3 * 3])


def _digest(salt: str, value: bytes) -> str:
    return hashlib.sha256(salt.encode() + value).hexdigest()


@functools.cache
def _patterns() -> list[re.Pattern[bytes]]:
    at_word_start = [b"%s(?<![A-Za-z0-9]%s)%s" % (start, start, rest) for start, rest in _SHAPES]
    return [re.compile(pattern) for pattern in (*at_word_start, _KEY_BLOCK)]
