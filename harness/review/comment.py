"""A review as Markdown: for the terminal, a planner, and the pull request's one comment."""

from harness.contract.problems import shorten
from harness.review.checks import Review
from harness.state.project import Project
from harness.system.escaping import for_forge, one_line

_MAX_LINES = 20


def review_text(review: Review, most: int | None = None) -> str:
    count = len(review.findings)
    verdict = f"{count} finding{'s' * (count != 1)}" if count else "No findings"
    parts = [
        f"## Review of {review.task_id}: {review.outcome}",
        f"{verdict} at commit {review.commit[:10]}.",
    ]
    for number, check in enumerate(review.checks, 1):
        lines = []
        for mark, texts in (
            ("FINDING", check.findings),
            ("ok", check.settled),
            ("ask", check.questions),
        ):
            lines += [f"- {mark}: {shorten(one_line(text), 400)}" for text in texts[:most]]
            lines += [f"- {mark}: and {len(texts) - most} more"] if most and texts[most:] else []
        parts += [f"### {number}. {check.name}", "\n".join(lines)]
    return "\n\n".join([*parts, "The questions are the reviewer's to answer."])


def post_review(review: Review, branch: str, project: Project) -> str | None:
    if project.forge is None:
        return None
    body = for_forge(project.secrets.redact_text(review_text(review, _MAX_LINES)))
    return project.forge.keep_comment(branch, shorten(body, 16_000))
