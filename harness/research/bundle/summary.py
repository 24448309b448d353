"""A bundle for people to read."""

from collections import Counter

from harness.contract.bundle import SUPPORTED, UNSUPPORTED, WEAK
from harness.research.bundle import BundleEnding
from harness.research.bundle.notebook import Notebook
from harness.system.escaping import as_markdown, code_span

CAVEAT = (
    "The labels are the model's, from search snippets. Each quote was checked to be in its "
    "source's snippet, which shows that the words exist, and not that the claim is true."
)


def headline(notebook: Notebook, ending: BundleEnding) -> str:
    labels = Counter(claim.confidence for claim in notebook.claims.values())
    shares = ", ".join(f"{labels[label]} {label}" for label in (SUPPORTED, WEAK, UNSUPPORTED))
    counts = f"Sources: {len(notebook.sources)}. Claims: {shares}."
    return f"{counts} Ended as {ending.status}: {ending.detail.rstrip('.')}."


def render_summary(notebook: Notebook, ending: BundleEnding, registered: list[str]) -> str:
    lines = [
        f"# {as_markdown(notebook.topic)}",
        "",
        as_markdown(headline(notebook, ending)),
        "",
        CAVEAT,
    ]
    for label in (SUPPORTED, WEAK, UNSUPPORTED):
        claims = [claim for claim in notebook.claims.values() if claim.confidence == label]
        lines += ["", f"## {label.title()}", ""] if claims else []
        for claim in claims:
            lines.append(
                f"- {as_markdown(claim.text)} (source {', '.join(map(str, claim.source_ids))})"
            )
            lines += [f'  - Source {q.source_id}: "{as_markdown(q.text)}"' for q in claim.quotes]
    lines += ["", "## Sources", ""]
    lines += [
        f"- {source.id}: {as_markdown(source.title)} {code_span(source.url)}, {name}"
        for source, name in zip(notebook.sources, registered, strict=True)
    ]
    return "\n".join(lines) + "\n"
