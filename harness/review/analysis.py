"""What review and reproduce add for a run of the analyst."""

from collections.abc import Iterator

from harness.contract.documents import parse_json
from harness.contract.problems import shorten
from harness.contract.text import clean_text
from harness.engines import OWN_COMMAND, Access
from harness.engines.assignment import report_path
from harness.executors import Watch, local
from harness.executors.log import read_log
from harness.research.analyst import DIFFERS, FINDINGS, NOT_CHECKABLE, UNTRACED, check_machine
from harness.review.subject import RunInReview
from harness.run.journal import Journal
from harness.run.plan import Attempt
from harness.run.work import Work
from harness.run.worker import Worker
from harness.run.workspace import check_out_work, make_job
from harness.system.disk import scratch_folder

ANALYST = "analyst"


def judge_findings(
    subject: RunInReview, settled: list[str], faults: list[str], questions: list[str]
) -> None:
    path = f"{report_path(subject.task_id)}/{FINDINGS}"
    try:
        for each in parse_json(clean_text(subject.after.read(path) or b"")):
            name = f'the finding "{shorten(each["name"])}", {shorten(str(each["value"]))},'
            source = shorten(each["source_url"], 200)
            if each["status"] == NOT_CHECKABLE:
                questions.append(f"Does {source} bear out {name} which is not checkable?")
            else:
                verdicts = faults if each["status"] == UNTRACED else settled
                verdicts.append(f"{name} is {each['status']}: {shorten(each['where'], 200)}")
            if each["source_retrieved"] is False:
                faults.append(f'{name} cites "{source}", which was never retrieved')
    except (ValueError, KeyError, TypeError):
        faults.append(f"{path} is missing, or cannot be read")


def replay_differences(
    attempt: Attempt, work: Work, journal: Journal, worker: Worker
) -> Iterator[str]:
    check_machine()
    plan, argv = (
        attempt.plan,
        [*OWN_COMMAND, "analyze", "--replay", report_path(attempt.plan.task_id)],
    )
    worker.observer.note(f"{plan.task_id}: running its saved scripts")
    with scratch_folder(journal.folder, "replay") as folder:
        clone = folder / "clone"
        check_out_work(plan, work, clone, worker.project)
        job = make_job(
            plan,
            argv,
            clone,
            folder,
            plan.wall_seconds,
            journal,
            worker.project,
            Access(nests=True),
        )
        ending = local.run_job(job, Watch(attempt.secrets, worker.own_stop))
        lines = read_log(folder).decode(errors="replace").splitlines()
    differences = [line.removeprefix(DIFFERS) for line in lines if line.startswith(DIFFERS)]
    yield from differences
    if not (ending.succeeded or differences):
        yield f"the replay broke off ({ending.ended_by}): {shorten(' '.join(lines), 300)}"
