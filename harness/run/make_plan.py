"""Turns a task into the plan for running it on this machine."""

from dataclasses import replace

from harness.contract.policy import tightest
from harness.contract.task import Task
from harness.executors.sandbox import choose_isolation
from harness.repository.clone import fetch_content
from harness.run.inputs import (
    continue_from,
    continued_run,
    declared_inputs,
    recorded_artifacts,
    used_sources,
)
from harness.run.machine import search_path
from harness.run.placement import choose_gpus, resources_of
from harness.run.plan import Plan
from harness.state.remote_state import RemoteState


def make_plan(
    task: Task,
    commit: str,
    remote_state: RemoteState,
    engine: str,
    shown_argv: list[str],
    start: str | None = None,
) -> Plan:
    inbox, policy, project = task.inbox, task.policy, remote_state.project
    if project.forge:
        policy = replace(policy, file_bytes=min(policy.file_bytes, project.forge.max_file_bytes))
    earlier = continued_run(inbox, remote_state)
    start = start or (continue_from(earlier, inbox, commit, remote_state) if earlier else commit)
    wall = tightest(policy.wall_seconds, inbox.wall_seconds, project.settings.timeout_seconds) or 0
    gpus = inbox.resources.gpus
    gpu_seconds = policy.gpu_hours * 3600 / gpus if policy.gpu_hours and gpus else None
    return Plan(
        task_id=task.id,
        task_commit=commit,
        base_branch=remote_state.snapshot.base_branch,
        autonomy=task.trigger.autonomy,
        delivery_mode=task.trigger.delivery_mode,
        inbox_path=inbox.path,
        title=inbox.title,
        stage=inbox.value("Project stage"),
        hypotheses=inbox.hypotheses,
        experiments=inbox.experiments,
        sources=used_sources(inbox, remote_state.tree(commit)),
        depends_on=task.trigger.depends_on,
        retry_of=inbox.value("Retry of"),
        continues=earlier.record.task_id if earlier else None,
        outputs=inbox.outputs,
        frozen=inbox.frozen,
        gate=inbox.gate,
        policy=policy,
        engine=engine,
        shown_argv=tuple(shown_argv),
        start=fetch_content(project.remote, start),
        inputs=declared_inputs(inbox, remote_state.tree(commit)),
        restored=recorded_artifacts(earlier.record) if earlier else (),
        wall_seconds=wall,
        engine_seconds=tightest(wall, gpu_seconds) or 0,
        cost_usd=task.cost_usd,
        gpus=choose_gpus(task),
        isolation=choose_isolation(policy),
        artifact_store=project.settings.artifact_store,
        search_path=search_path(),
        resources=resources_of(task),
    )
