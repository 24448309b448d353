"""Runs a sweep's trials from this process, some at once. They end when the worker does."""

import queue
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from functools import partial

from harness.contract.outcome import EndedBy
from harness.executors import LOCAL, Watch, local
from harness.executors.forker import Forker
from harness.run.trials.orders import Trial, TrialOrders
from harness.run.trials.progress import Reporter
from harness.run.trials.runner import RunJob, TrialRunner
from harness.run.trials.tally import Tally

_REPORT_SECONDS = 0.2
_MAX_FORKERS = 64  # Each takes a file descriptor, of which there may be only 1,024.


def run_in_parallel(
    orders: TrialOrders, trials: list[Trial], run_job: RunJob, watch: Watch, reporter: Reporter
) -> None:
    waiting: queue.SimpleQueue[Trial] = queue.SimpleQueue()
    for number in orders.to_run:
        waiting.put(trials[number - 1])

    def run_one_after_another(gpus: tuple[str, ...] | None) -> None:
        with (
            _for_many_jobs(run_job, orders) as run_next,
            closing(TrialRunner(orders, run_next, watch, gpus)) as runner,
            suppress(queue.Empty),
        ):
            while runner.may_go_on():
                runner.run(waiting.get_nowait())

    shares = orders.sweep.gpu_sets or [None] * orders.sweep.parallel
    with ThreadPoolExecutor(len(shares)) as pool:
        running = {pool.submit(run_one_after_another, gpus) for gpus in shares}
        try:
            while running:
                ended, running = wait(running, timeout=_REPORT_SECONDS)
                for each in ended:
                    each.result()
                reporter.report()
        except BaseException:
            with Tally(orders.folder).changing() as totals:
                totals.halt(EndedBy.CRASH)  # Or the others would go on, with nobody watching.
            raise


@contextmanager
def _for_many_jobs(run_job: RunJob, orders: TrialOrders) -> Iterator[RunJob]:
    if orders.attempt.plan.policy.executor != LOCAL or orders.sweep.parallel > _MAX_FORKERS:
        yield run_job
        return
    with closing(Forker()) as forker:
        yield partial(local.run_job, launch=forker.launch)
