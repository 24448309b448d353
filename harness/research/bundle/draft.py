"""Judges the bundle that the SDK's agent wrote against what its searches really returned."""

import json
from collections.abc import Sequence
from pathlib import Path

from harness.contract.bundle import SUPPORTED, Bundle, fold_typography, parse_bundle
from harness.contract.problems import Findings, Problem
from harness.contract.text import read_text
from harness.contract.trees import DiskTree
from harness.research.bundle.notebook import Claim, Notebook, Quote, Source

DRAFT = "bundle.json"


def judge_draft(folder: Path, retrieved: Sequence[Source]) -> tuple[Bundle | None, list[Problem]]:
    """The draft, if it has a bundle's structure; and all that is wrong with it."""
    findings = Findings()
    text = read_text(DiskTree(folder), DRAFT, findings)
    if text is None or (document := parse_bundle(text, DRAFT, findings)) is None:
        return None, findings.problems
    origins = _origins(document.data, retrieved)
    for index, source in enumerate(document.data["sources"]):
        if source["id"] not in origins:
            message = f"no search returned source {source['id']} with that url and snippet"
            hint = "copy the url, and one unbroken stretch of the snippet, from a search's result"
            findings.error("bundle", DRAFT, document.line_of("sources", index), message, hint)
    for index, claim in enumerate(document.data["claims"]):
        if claim["confidence"] == SUPPORTED and not claim.get("quotes"):
            message, hint = (
                f"claims[{index}] is supported, but has no quote",
                "add one, or say weak",
            )
            findings.error("bundle", DRAFT, document.line_of("claims", index), message, hint)
    return document.data, findings.problems


def adopt_claims(draft: Bundle, notebook: Notebook) -> list[str]:
    """The draft's claims, under the notebook's own sources and rules. Returns the corrections."""
    origins, corrections = _origins(draft, notebook.sources), []
    notebook.claims.clear()
    for claim in draft["claims"]:
        cited = [origins[each] for each in claim["source_ids"] if each in origins]
        quoted = (each for each in claim.get("quotes", ()) if each["source_id"] in origins)
        quotes = [Quote(origins[each["source_id"]], each["text"]) for each in quoted]
        corrections += notebook.add_claim(Claim(claim["text"], cited, claim["confidence"], quotes))
    return corrections


def read_retrieved(saved_notebook: Path) -> list[Source]:
    return [Source(**each) for each in json.loads(saved_notebook.read_bytes())["sources"]]


def _origins(draft: Bundle, retrieved: Sequence[Source]) -> dict[int, int]:
    """For each of the draft's sources that is real, the ID of the result that it is from."""
    by_url: dict[str, list[Source]] = {}
    for source in retrieved:
        by_url.setdefault(source.url, []).append(source)
    return {
        written["id"]: real.id
        for written in draft["sources"]
        for real in reversed(by_url.get(written["url"], ()))
        if fold_typography(written["snippet"]) in fold_typography(real.snippet)
    }
