"""A bundle of candidate sources and claims, in the format `basic-harness-v0.1`."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from harness.contract.documents import Document, parse_document
from harness.contract.problems import Findings, shorten
from harness.contract.schema import Fault

BUNDLE_VERSION = "basic-harness-v0.1"
SUPPORTED, WEAK, UNSUPPORTED = "supported", "weak", "unsupported"

Bundle = dict[str, Any]  # Checked against bundle.schema.json, which defines it.

# Not NFKC, which would also make "10²" equal to "102".
_TYPOGRAPHY = str.maketrans(
    {
        **dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u02bc", "'"),
        **dict.fromkeys("\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb", '"'),
        **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-"),
        **dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff", ""),
        **{
            c: unicodedata.normalize("NFKC", c)
            for c in "\ufb00\ufb01\ufb02\ufb03\ufb04\u2026\u00b5"
        },
    }
)
_SIGNS = (
    rb'"schema_version"\s*:\s*"basic-harness-',
    rb'"source_count"\s*:\s*\d+\s*,\s*"claim_count"',
)


def fold_typography(text: str) -> str:
    """What is left of text when spacing, quote marks, dashes and ligatures do not count."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_TYPOGRAPHY)).split())


def looks_like_bundle(data: bytes) -> bool:
    """By content, since other formats are called bundles too."""
    return any(re.search(sign, data.replace(b"\0", b"")) for sign in _SIGNS)


def parse_bundle(text: str, path: str, findings: Findings) -> Document | None:
    """None unless it has the format's structure. Its other faults are only reported."""
    own = Findings()
    document = parse_document(text, path, "bundle", own)
    for problem in own.problems:
        findings.error("bundle", path, problem.line, problem.message, problem.hint)
    if document is None or own.problems:
        return None
    for fault in (*_header_faults(document.data), *_claim_faults(document.data)):
        findings.error("bundle", path, document.line_of(*fault.pointer), fault.message, fault.hint)
    return document


def _header_faults(bundle: Bundle) -> Iterator[Fault]:
    try:
        datetime.fromisoformat(bundle["timestamp"].strip())
    except ValueError:
        message = f'timestamp is "{shorten(bundle["timestamp"])}", which is no ISO 8601 time'
        yield Fault(("timestamp",), message, "write it as in 2026-05-15T17:30:59Z")
    for key, name in (("source_count", "sources"), ("claim_count", "claims")):
        if bundle[key] != (actual := len(bundle[name])):
            message = f"{key} is {bundle[key]}, but {name} holds {actual}"
            yield Fault((key,), message, f"set it to {actual}")
    first_index: dict[int, int] = {}
    for index, source in enumerate(bundle["sources"]):
        if first_index.setdefault(source["id"], index) != index:
            message = f"two sources have the ID {source['id']}"
            yield Fault(("sources", index, "id"), message, "give each source its own")


def _claim_faults(bundle: Bundle) -> Iterator[Fault]:
    snippets = {source["id"]: fold_typography(source["snippet"]) for source in bundle["sources"]}
    for index, claim in enumerate(bundle["claims"]):
        name, cited = f"claims[{index}]", set(claim["source_ids"])
        citations = ("claims", index, "source_ids")
        if not cited and claim["confidence"] != UNSUPPORTED:
            message = f"{name} is {claim['confidence']}, but cites no source"
            yield Fault(citations, message, "cite one, or label it unsupported")
        for missing in sorted(cited - snippets.keys()):
            message = f"{name} cites source {missing}, which is not in the bundle"
            yield Fault(citations, message, "cite the ID of a listed source")
        for number, quote in enumerate(claim.get("quotes", ())):
            pointer, source = ("claims", index, "quotes", number), quote["source_id"]
            words = fold_typography(quote["text"])
            if source not in cited:
                message = f"{name} quotes source {source}, which it does not cite"
                yield Fault(pointer, message, "add it to source_ids, or remove the quote")
            elif source in snippets and not (words and words in snippets[source]):
                message = f'{name} quotes "{shorten(words)}", which is not in source {source}'
                yield Fault(pointer, message, "copy the words from that source's snippet")
