"""Lets an engine repeat its own computations, on a clean checkout of what it delivered."""

from harness.engines import Replay
from harness.executors import Watch, local
from harness.executors.log import read_log
from harness.review.could_not_run import BrokeOff
from harness.run.job import make_job
from harness.run.journal import Journal
from harness.run.plan import Attempt
from harness.run.work import Work
from harness.run.worker import Worker
from harness.run.workspace import check_out_work
from harness.system.disk import scratch_folder


def replay_differences(
    replay: Replay, attempt: Attempt, work: Work, journal: Journal, worker: Worker
) -> list[str]:
    replay.check_machine()
    plan = attempt.plan
    worker.observer.note(f"{plan.task_id}: running its saved scripts")
    with scratch_folder(journal.folder, "replay") as folder:
        clone = folder / "clone"
        check_out_work(plan, work, clone, worker.project)
        job = make_job(
            plan=plan,
            argv=replay.argv,
            clone=clone,
            folder=folder,
            seconds=plan.wall_seconds,
            journal=journal,
            project=worker.project,
            access=replay.access,
        )
        ending = local.run_job(job, Watch(attempt.secrets, worker.own_stop))
        lines = read_log(folder).decode(errors="replace").splitlines()
        prefix = replay.difference_prefix
        differences = [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]
        if not (ending.succeeded or differences):
            raise BrokeOff("the saved scripts", ending, folder)
    return differences
