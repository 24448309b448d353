"""Runs the engine: the one step that can never be repeated."""

from dataclasses import dataclass, replace

from harness.contract.outcome import EndedBy
from harness.executors import Ending, load_executor
from harness.provenance.requests import REQUESTS_FILE
from harness.run.journal import Journal
from harness.run.plan import Attempt, Claim, Plan
from harness.run.spending import Spending, Usage
from harness.run.worker import Worker
from harness.run.workspace import EXCHANGE, make_job

EXECUTION_STEP = "execution"


@dataclass(frozen=True)
class Execution:
    ending: Ending
    cost_usd: float | None = None
    unreadable_reports: int = 0
    usage: Usage | None = None


def execute(claim: Claim, argv: list[str], journal: Journal, worker: Worker) -> None:
    journal.write(EXECUTION_STEP, run_engine(claim, argv, journal, worker))


def run_engine(attempt: Attempt, argv: list[str], journal: Journal, worker: Worker) -> Execution:
    plan, spending = attempt.plan, _spending(journal)
    executor = load_executor(plan.policy.executor)
    if (reason := worker.own_stop()) and not worker.leaves_running(executor):
        return Execution(Ending(reason))
    job = make_job(
        *(plan, argv, journal.clone, journal.engine, plan.engine_seconds, journal, worker.project),
        access=plan.access,
        HARNESS_USAGE_PATH=str(spending.path),
        HARNESS_ARTIFACT_REQUESTS=str(journal.engine / EXCHANGE / REQUESTS_FILE),
        HARNESS_COST_LIMIT_USD=f"{plan.cost_usd:g}",
        HARNESS_WALL_SECONDS=f"{plan.engine_seconds:.0f}",
    )
    with worker.watching(attempt) as (watch, _):

        def should_stop() -> EndedBy | None:
            spending.update()
            return EndedBy.BUDGET if spending.exceeds(plan.cost_usd) else watch.should_stop()

        ending = executor.run_job(job, replace(watch, should_stop=should_stop))
    return _account_for(ending, spending, plan)


def read_execution(claim: Claim, journal: Journal, worker: Worker) -> Execution:
    """From the journal or, if the worker died first, from the job that it left."""

    def attach() -> Execution:
        with worker.watching(claim) as (watch, _):
            ending = load_executor(claim.plan.policy.executor).attach(journal.engine, watch)
        return _account_for(ending, _spending(journal), claim.plan)

    return journal.once(EXECUTION_STEP, Execution, attach)


def _spending(journal: Journal) -> Spending:
    return Spending(journal.engine / EXCHANGE / "usage.jsonl")


def _account_for(ending: Ending, spending: Spending, plan: Plan) -> Execution:
    spending.update(final=True)
    out_of_money = ending.ended_by == EndedBy.EXIT and spending.exceeds(plan.cost_usd)
    out_of_gpu_hours = (
        ending.ended_by == EndedBy.TIMEOUT and plan.engine_seconds < plan.wall_seconds
    )
    if out_of_money or out_of_gpu_hours:
        ending = replace(ending, ended_by=EndedBy.BUDGET)
    return Execution(ending, spending.usd, spending.unreadable_lines, spending.usage)
