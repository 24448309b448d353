"""Turns a task into the plan for running it on this machine."""

import glob
import os
from dataclasses import replace

from harness.contract.inbox import Inbox
from harness.contract.policy import Policy, tightest
from harness.contract.problems import HarnessError
from harness.contract.task import Task
from harness.dispatch.board import Board
from harness.dispatch.inputs import (
    continue_from,
    continued_run,
    declared_inputs,
    recorded_artifacts,
    used_sources,
)
from harness.dispatch.machine import search_path
from harness.dispatch.plan import Plan
from harness.repository.clone import fetch_content
from harness.sandbox import choose_isolation


def make_plan(
    task: Task,
    commit: str,
    board: Board,
    engine: str,
    shown_argv: list[str],
    start: str | None = None,
) -> Plan:
    inbox, policy, project = task.inbox, task.policy, board.project
    if project.forge:
        policy = replace(policy, file_bytes=min(policy.file_bytes, project.forge.max_file_bytes))
    earlier = continued_run(inbox, board)
    start = start or (continue_from(earlier, inbox, commit, board) if earlier else commit)
    wall = tightest(policy.wall_seconds, inbox.wall_seconds, project.settings.timeout_seconds) or 0
    gpu_seconds = policy.gpu_hours * 3600 / inbox.gpus if policy.gpu_hours and inbox.gpus else None
    return Plan(
        task_id=task.id,
        task_commit=commit,
        base_branch=board.snapshot.base_branch,
        autonomy=task.trigger.autonomy,
        delivery_mode=task.trigger.delivery_mode,
        inbox_path=inbox.path,
        title=inbox.title,
        stage=inbox.value("Project stage"),
        hypotheses=inbox.hypotheses,
        experiments=inbox.experiments,
        sources=used_sources(inbox, board.tree(commit)),
        depends_on=task.trigger.depends_on,
        retry_of=inbox.value("Retry of"),
        continues=earlier.record["task_id"] if earlier else None,
        outputs=inbox.outputs,
        frozen=inbox.frozen,
        gate=inbox.gate,
        policy=policy,
        engine=engine,
        shown_argv=tuple(shown_argv),
        start=fetch_content(project.remote, start),
        inputs=declared_inputs(inbox, board.tree(commit)),
        restored=recorded_artifacts(earlier.record) if earlier else (),
        wall_seconds=wall,
        engine_seconds=tightest(wall, gpu_seconds) or 0,
        cost_usd=task.cost_usd,
        gpus=_choose_gpus(inbox, policy),
        isolation=choose_isolation(policy),
        artifact_store=project.settings.artifact_store,
        search_path=search_path(),
    )


def _choose_gpus(inbox: Inbox, policy: Policy) -> tuple[str, ...] | None:
    if inbox.value("GPUs") is None and policy.gpu_hours != 0:
        return None
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        visible = [each.strip() for each in listed.split(",") if each.strip() not in ("", "-1")]
    else:
        visible = [str(index) for index in range(len(glob.glob("/dev/nvidia[0-9]*")))]
    if len(visible) < inbox.gpus:
        message = f"it asks for {inbox.gpus} GPUs, and this machine shows {len(visible)}"
        hint = "start a worker on a machine that has them, or set CUDA_VISIBLE_DEVICES"
        raise HarnessError("no-gpus", message, hint)
    return tuple(visible[: inbox.gpus])
