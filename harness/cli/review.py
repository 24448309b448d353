from typing import Annotated

import typer

from harness.cli.options import Json, TaskId, current_project
from harness.cli.terminal import say, say_json
from harness.contract.problems import HarnessError
from harness.review import checks
from harness.review.comment import post_review, review_text
from harness.review.run_in_review import load_run_in_review
from harness.state.remote_state import read_remote_state


def review(
    task_id: TaskId,
    comment: Annotated[bool, typer.Option(help="Also keep the review on the pull request.")] = True,
    as_json: Json = False,
) -> None:
    """Go through the six checks. Runs none of the branch's code; exits 1 on a finding."""
    with current_project() as project:
        run = load_run_in_review(task_id, read_remote_state(project))
        done = checks.review(run)
        if as_json:
            say_json(checks.as_json(done))
        else:
            say(review_text(done))
        try:
            if comment and not run.is_settled and (url := post_review(done, run.branch, project)):
                say(f"This review is also on {url}", aside=True)
        except HarnessError as error:
            say(f"warning: {error.message}\n  hint: {error.hint}", aside=True)
    raise typer.Exit(int(bool(done.findings)))
