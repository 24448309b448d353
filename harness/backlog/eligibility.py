"""The checks before a claim that any clone can make, since they need only the repository."""

from harness.contract import paths
from harness.contract.ids import split_retry, task_key
from harness.contract.problems import Findings, HarnessError, shorten
from harness.contract.task import Task, read_inbox, read_trigger
from harness.contract.trees import Tree
from harness.contract.trigger import Autonomy
from harness.engines import labelled_engine, load_engine
from harness.repository.remote import HEADS, Refs
from harness.run.inputs import continued_run, declared_inputs, used_sources
from harness.run.placement import resources_of
from harness.state.remote_state import RemoteState


def check_eligible(task: Task, tree: Tree, remote_state: RemoteState) -> None:
    remote_state.require_ledger()
    _check_base_branch(task, remote_state)
    resources_of(task)
    if name := labelled_engine(task.inbox):
        load_engine(name, task.policy).check_task(task, tree)
    _check_frozen(task, tree)
    _check_branch_is_free(task, remote_state)
    _check_dependencies(task, tree, remote_state)
    _check_repairs(task, remote_state)
    _check_budgets(task, remote_state)
    declared_inputs(task.inbox, tree)
    used_sources(task.inbox, tree)
    continued_run(task.inbox, remote_state)


def _check_base_branch(task: Task, remote_state: RemoteState) -> None:
    named, actual = task.trigger.base_branch, remote_state.snapshot.base_branch
    if named not in (None, actual):
        message = (
            f'task.json has base_branch "{shorten(named or "")}", but it was read on "{actual}"'
        )
        hint = "correct base_branch and publish again, or set HARNESS_BASE_BRANCH"
        raise HarnessError("wrong-base-branch", message, hint)


def _check_frozen(task: Task, tree: Tree) -> None:
    """A misspelt path would leave the real evaluator open to the engine."""
    for path in filter(None, task.inbox.frozen):
        parent, _, name = path.rpartition("/")
        if tree.read(path, 0) is None and name not in tree.folders(parent):
            line = task.inbox.line_of("Frozen")
            message = f'{task.inbox.path}:{line}: the frozen path "{path}" is not in the repository'
            hint = "correct it, or commit and push it; then publish again"
            raise HarnessError("frozen-missing", message, hint)


def _check_branch_is_free(task: Task, remote_state: RemoteState) -> None:
    wanted = HEADS + paths.work_branch(task.id)
    for ref in remote_state.snapshot.refs:
        if ref.startswith(HEADS):
            is_above = ref == HEADS + paths.WORK_BRANCH_PREFIX.rstrip("/")
            if is_above or paths.is_within(ref.lower(), [wanted.lower()]):
                message = f"the branch {ref[len(HEADS) :]} is in the way of {wanted[len(HEADS) :]}"
                hint = "rename or delete that branch on the remote"
                raise HarnessError("branch-exists", message, hint)


def _check_dependencies(task: Task, tree: Tree, remote_state: RemoteState) -> None:
    merged = set(map(task_key, tree.folders(paths.RUNS))) if task.trigger.depends_on else set()
    for needed in filter(None, (*task.trigger.depends_on, task.inbox.value("Continues"))):
        if remote_state.is_rejected(task_key(needed)):
            message = f"it builds on {needed}, whose work was rejected"
            raise HarnessError("rejected", message, "publish it without that link, to start afresh")
    for dependency in task.trigger.depends_on:
        if task_key(dependency) not in merged and remote_state.snapshot.get(Refs.CLAIM, dependency):
            message = f"it depends on {dependency}, which was not merged when this was published"
            hint = "merge that evidence, then publish this task again"
            raise HarnessError("unknown-dependency", message, hint)


def _check_repairs(task: Task, remote_state: RemoteState) -> None:
    if task.trigger.autonomy != Autonomy.AUTO_REPAIR:
        return
    first, inbox, chain = task.trigger, task.inbox, [task_key(task.id)]
    while True:
        stem, number = split_retry(first.task_id)
        earlier = inbox.value("Retry of") or inbox.value("Continues") or (stem if number else None)
        if earlier is None:
            break
        commit = None if task_key(earlier) in chain else remote_state.publishing_commit(earlier)
        tree = remote_state.tree(commit) if commit else None
        trigger = read_trigger(tree, Findings()) if tree else None
        text = read_inbox(tree, trigger.inbox_path, Findings()) if tree and trigger else None
        if trigger is None or text is None:
            message = f'it repairs "{shorten(earlier)}", which is no earlier task'
            raise HarnessError("repair-budget", message, "correct its Retry of line")
        first, inbox = trigger, text
        chain.append(task_key(earlier))
    repairs = max(len(chain) - 1, split_retry(task.id)[1])
    limits = {
        f"the failure_budget of {first.task_id}": first.failure_budget,
        "the policy's repair_attempts": task.policy.repair_attempts,
    }
    for name, limit in limits.items():
        if limit is not None and repairs > limit:
            hint = "a person decides what is next: `harness retry ID --autonomy AUTO_CONTINUE`"
            raise HarnessError("repair-budget", f"repair {repairs} passes {name}, {limit}", hint)


def _check_budgets(task: Task, remote_state: RemoteState) -> None:
    total = task.policy.total_cost_usd
    if total is not None and round(remote_state.spent_usd + task.cost_usd, 6) > total:
        message = (
            f"it may cost ${task.cost_usd:g}, and ${remote_state.spent_usd:g} of the "
            f"total_cost_usd of ${total:g} is spent or reserved"
        )
        hint = "give the task a lower Cost USD, or raise total_cost_usd; then publish again"
        raise HarnessError("total-cost", message, hint)
    if task.inbox.resources.gpus and task.policy.gpu_hours == 0:
        message = "it asks for GPUs, and the policy's gpu_hours is 0"
        raise HarnessError("gpu-hours", message, "raise gpu_hours, and publish again")
