"""The checks before a claim that depend on this machine. A typo must not spend an ID."""

import glob
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

from harness.contract import paths
from harness.contract.inbox import Inbox
from harness.contract.policy import Policy, tightest
from harness.contract.problems import HarnessError, shorten
from harness.contract.record import EndedBy
from harness.contract.task import Task
from harness.contract.trees import EXECUTABLE, SYMLINK
from harness.disk import scratch_folder
from harness.dispatch.board import Board
from harness.dispatch.inputs import (
    continue_from,
    continued_run,
    declared_inputs,
    restored_artifacts,
)
from harness.dispatch.journal import Journal
from harness.dispatch.plan import CheckedTask, Plan
from harness.dispatch.worker import Worker
from harness.dispatch.workspace import make_job, search_path
from harness.engines import SHELL, Request, choose_engine, load_engine
from harness.executors.local import run_job
from harness.executors.log import read_log
from harness.provenance.store import verify
from harness.repository.clone import fetch_content, make_clone
from harness.sandbox import choose_isolation

MIN_FREE_BYTES = 100_000_000
NO_TIME_LEFT = "no-time-left"

_PROBE_SECONDS = 600
_PROBE = 'command -v -- "$0" >/dev/null || { echo "$0: not found" >&2; exit 127; }'


def check(task: Task, commit: str, board: Board, journal: Journal, worker: Worker) -> CheckedTask:
    checked = check_machine(task, commit, board, journal, worker)
    if worker.project.forge:
        worker.project.forge.check()
    return checked


def check_machine(
    task: Task, commit: str, board: Board, journal: Journal, worker: Worker
) -> CheckedTask:
    project = worker.project
    if sys.platform == "win32":
        raise HarnessError("unsupported", "a worker cannot run on Windows", "start it under WSL")
    name = choose_engine(task.inbox, project.settings.command_json, task.policy)
    engine = load_engine(name, task.policy)
    engine.check_task(task.inbox)
    argv = engine.argv(Request(task.inbox, str(journal.clone), project.settings.command_json))
    shown = [project.secrets.redact_text(w.replace(str(journal.clone), "{repo}")) for w in argv]
    plan = _make_plan(task, commit, board, name, shown)
    _check_time_fits(plan, worker)
    check_scripts(task, name)
    _check_policy_paths(plan.policy)
    _check_disk(plan, journal.folder)
    for artifact in (*plan.inputs, *plan.restored):
        verify(artifact)
    _check_program(plan, argv, journal, worker)
    return CheckedTask(plan, argv)


def _make_plan(task: Task, commit: str, board: Board, engine: str, shown_argv: list[str]) -> Plan:
    inbox, policy, project = task.inbox, task.policy, board.project
    if project.forge:
        policy = replace(policy, file_bytes=min(policy.file_bytes, project.forge.max_file_bytes))
    earlier = continued_run(inbox, board)
    start = continue_from(earlier, inbox, commit, board) if earlier else commit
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
        restored=restored_artifacts(earlier) if earlier else (),
        wall_seconds=wall,
        engine_seconds=tightest(wall, gpu_seconds) or 0,
        cost_usd=task.cost_usd,
        gpus=_choose_gpus(inbox, policy),
        isolation=choose_isolation(policy),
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


def _check_time_fits(plan: Plan, worker: Worker) -> None:
    if (whole := worker.project.settings.job_seconds) is None:
        return
    needs = f"with its gate and delivery it may take {plan.longest_seconds:,.0f} s"
    if plan.longest_seconds > whole:
        hint = "give it fewer Wall seconds, set the secret HARNESS_TOKEN, or use `harness run`"
        raise HarnessError(
            "too-long", f"{needs}, and a job or its token lasts {whole:,.0f} s", hint
        )
    if plan.longest_seconds > (left := whole - (time.monotonic() - worker.started)):
        hint = "the next worker starts it: run the workflow again, or publish another task"
        raise HarnessError(NO_TIME_LEFT, f"{needs}, and this job has {left:,.0f} s left", hint)


def check_scripts(task: Task, engine: str) -> None:
    scripts = {
        f"the Commands block of {task.inbox.path}": engine == "script" and task.inbox.commands,
        f"the Gate block of {task.inbox.path}": task.inbox.gate,
        f"the setup in {paths.POLICY}": task.policy.setup,
    }
    for name, script in scripts.items():
        if script and (fault := _syntax_fault(script)):
            raise HarnessError("shell-syntax", f"{name}: {fault}", "correct it, and publish again")


def _syntax_fault(script: str) -> str | None:
    if (bash := shutil.which(SHELL[0])) is None:
        raise HarnessError("no-bash", "bash is not on PATH", "install bash")
    # A script may turn extglob on for itself, which a check that runs nothing would miss.
    argv = [bash, "-O", "extglob", "-n"]
    done = subprocess.run(argv, input=script.encode(), capture_output=True, env={}, check=False)
    complaint = done.stderr.decode(errors="replace").partition("\n")[0].removeprefix(f"{bash}: ")
    return shorten(complaint, 200) if done.returncode else None


def _check_policy_paths(policy: Policy) -> None:
    for path in (*policy.write_paths, *policy.read_paths):
        if not os.path.exists(os.path.expanduser(path)):
            message = f'the policy lends "{path}", which is not on this machine'
            raise HarnessError("path-missing", message, f"make it, or correct {paths.POLICY}")


def _check_disk(plan: Plan, folder: Path) -> None:
    needed = MIN_FREE_BYTES + sum(each.size_bytes for each in (*plan.inputs, *plan.restored))
    if (free := shutil.disk_usage(folder).free) < needed:
        message = f"the state folder has {free:,} bytes free, and the run needs {needed:,}"
        raise HarnessError("disk", message, "run `harness clean`, or move HARNESS_STATE_DIR")


def _check_program(plan: Plan, argv: list[str], journal: Journal, worker: Worker) -> None:
    program = argv[0].replace(f"{journal.clone}/", "./")
    if plan.policy.setup.strip():
        _try_setup(plan, program, journal, worker)
        return
    if "/" in program and not os.path.isabs(program):
        entry = worker.project.mirror.tree(plan.start.commit).entry(os.path.normpath(program))
        if entry and entry[0] in (EXECUTABLE, SYMLINK):
            return
        fault = "is not an executable file in the repository"
    elif shutil.which(program, path=search_path()):
        return
    else:
        fault = "is not on PATH"
    hint = "correct HARNESS_COMMAND_JSON, then run `harness doctor`"
    raise HarnessError("engine-missing", f'the engine "{shorten(program)}" {fault}', hint)


def _try_setup(plan: Plan, program: str, journal: Journal, worker: Worker) -> None:
    """Only running the setup lines can tell whether they work, and what they put on PATH."""
    with scratch_folder(journal.folder, "setup") as folder:
        clone = folder / "clone"
        make_clone(worker.project.mirror, plan.start, plan.branch, clone)
        journal.inputs.mkdir(exist_ok=True)
        argv = [*SHELL, _PROBE, program]
        job = make_job(plan, argv, clone, folder, _PROBE_SECONDS, journal, worker.project)
        ending = run_job(
            job,
            worker.project.secrets,
            should_stop=lambda: EndedBy.CANCEL if worker.interrupted else None,
            show=lambda _: None,
        )
        said = read_log(folder).decode(errors="replace").strip().rpartition("\n")[2]
    if not ending.succeeded:
        message = f'the setup lines do not lead to "{shorten(program)}": '
        hint = f"correct the engine's name or the setup in {paths.POLICY}"
        if job.sandbox:
            hint += "; the sandbox shows other folders only if read_paths lists them"
        cause = shorten(said, 300) or f"ended by {ending.ended_by}, code {ending.exit_code}"
        raise HarnessError("setup-failed", message + cause, hint)
