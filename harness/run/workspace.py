"""Prepares the engine's own clone, and the environment that engines and gates run in."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.contract import paths
from harness.engines import OWN_COMMAND, Access, after_setup
from harness.executors import Job
from harness.executors.sandbox import BUBBLEWRAP, Sandbox, tool_paths
from harness.provenance.store import Artifact, place
from harness.repository.clone import Content, make_clone
from harness.repository.commands import NO_USER_CONFIG
from harness.repository.mirror import HARNESS_EMAIL, HARNESS_NAME
from harness.run.engine_report import blank_outbox
from harness.run.guard.inventory import take_baseline
from harness.run.journal import Journal
from harness.run.machine import passed_variables, search_path
from harness.run.plan import Attempt, Plan
from harness.run.work import Work
from harness.state.project import Project
from harness.system.settings import PACKAGE_FOLDER, variable

BASELINE_STEP = "baseline"
EXCHANGE = "exchange"  # The one part of a job's folder that the job may write to.


def prepare(attempt: Attempt, journal: Journal, project: Project) -> None:
    plan = attempt.plan
    check_out(plan, plan.start, journal.clone, project)
    journal.inputs.mkdir(exist_ok=True)
    for artifact in plan.inputs:
        place(artifact, journal.inputs, read_only=True)
    # So that a crash cannot ship the last run's PASS.
    write_outbox(journal.clone, blank_outbox(plan.task_id))
    baseline = take_baseline(journal.clone, journal.folder)
    restore(plan.restored, journal.clone)
    journal.write(BASELINE_STEP, baseline)


def release(work: Work, journal: Journal) -> Path | None:
    """Deletes a delivered workspace, unless it holds the only copy of something."""
    kept = journal.retire(keep=work.left_behind)
    if kept is None:
        return None
    for artifact in work.artifacts:
        with suppress(OSError):  # Its second name would let someone edit the stored file.
            (kept / artifact.path).unlink()
    return kept


def check_out(plan: Plan, content: Content, clone: Path, project: Project) -> None:
    make_clone(project.mirror, content, plan.branch, clone)
    for output in plan.outputs:
        # "reports/table.csv" names a file, whose folder is what must exist.
        is_file = Path(output).suffix[1:].isalpha()
        if _stays_inside(clone, output):
            with suppress(FileExistsError, NotADirectoryError):
                (clone / (Path(output).parent if is_file else output)).mkdir(parents=True)


def check_out_work(plan: Plan, work: Work, clone: Path, project: Project) -> None:
    """Exactly what is delivered, with the run's artifacts."""
    check_out(plan, replace(plan.start, commit=work.commit or plan.start.commit), clone, project)
    restore(work.artifacts, clone)
    write_outbox(clone, f"{work.account.prose}\n")  # Not the last run's, which the commit holds.


def restore(artifacts: Sequence[Artifact], clone: Path) -> None:
    for artifact in artifacts:
        if _stays_inside(clone, os.path.dirname(artifact.path)):
            place(artifact, clone, read_only=False)


def write_outbox(clone: Path, text: str) -> None:
    with suppress(IsADirectoryError, PermissionError):
        (clone / paths.OUTBOX).unlink(missing_ok=True)
        (clone / paths.OUTBOX).write_text(text, encoding="utf-8")


def make_job(
    plan: Plan,
    argv: list[str],
    clone: Path,
    folder: Path,
    seconds: float,
    journal: Journal,
    project: Project,
    access: Access | None = None,
    **variables: str,
) -> Job:
    (folder / EXCHANGE).mkdir(parents=True, exist_ok=True)
    _lend_harness(journal)
    access = access or Access()
    own = {name: value for name in access.variables if (value := variable(name))}
    environment = _environment(plan, clone, journal) | own | variables
    sandbox = None
    if plan.isolation == BUBBLEWRAP:
        environment["TMPDIR"] = "/tmp"
        sandbox = _sandbox(plan, argv, clone, folder, journal, project)
        sandbox = replace(
            sandbox,
            readable=[*sandbox.readable, *access.programs],
            writable=[*sandbox.writable, *access.logins],
            nests=access.nests,
        )
    argv, queue_seconds = after_setup(plan.policy.setup, argv), plan.policy.queue_seconds
    return Job(argv, clone, environment, seconds, folder, sandbox, plan.resources, queue_seconds)


def _lend_harness(journal: Journal) -> None:
    """The `harness` command for engines: always the worker's copy, never the clone's."""
    journal.tools.mkdir(exist_ok=True)
    command = shlex.join(OWN_COMMAND)
    (journal.tools / "harness").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (journal.tools / "harness").chmod(0o755)


def _environment(plan: Plan, clone: Path, journal: Journal) -> dict[str, str]:
    gpus = {} if plan.gpus is None else {"CUDA_VISIBLE_DEVICES": ",".join(plan.gpus)}
    return {
        **passed_variables(plan),
        **gpus,
        **NO_USER_CONFIG,
        "PATH": f"{journal.tools}{os.pathsep}{search_path()}",
        "PYTHONUNBUFFERED": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CEILING_DIRECTORIES": str(clone.parent),
        "GIT_AUTHOR_NAME": HARNESS_NAME,
        "GIT_AUTHOR_EMAIL": HARNESS_EMAIL,
        "GIT_COMMITTER_NAME": HARNESS_NAME,
        "GIT_COMMITTER_EMAIL": HARNESS_EMAIL,
        "HARNESS_TASK_ID": plan.task_id,
        "HARNESS_INBOX_PATH": str(clone / plan.inbox_path),
        "HARNESS_AUTONOMY": str(plan.autonomy),
        "HARNESS_DELIVERY_MODE": str(plan.delivery_mode),
        "HARNESS_BASE_BRANCH": plan.base_branch,
        "HARNESS_WORK_BRANCH": plan.branch,
        "HARNESS_DISPATCH_BASE_SHA": plan.start.commit,
        "HARNESS_INPUTS_DIR": str(journal.inputs),
    }


def _sandbox(
    plan: Plan, argv: list[str], clone: Path, folder: Path, journal: Journal, project: Project
) -> Sandbox:
    policy, settings = plan.policy, project.settings
    hidden = [project.checkout.root, settings.state_dir, Path(settings.artifact_store)]
    if runner_temp := variable("RUNNER_TEMP"):  # The runner's own login is two folders up.
        hidden += [Path(runner_temp), *Path(runner_temp).parent.parent.glob(".credentials*")]
    named = [word for word in argv if not word.startswith(str(journal.folder))]
    certificates = filter(None, map(variable, ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")))
    libraries = filter(os.path.isabs, (variable("LD_LIBRARY_PATH") or "").split(os.pathsep))
    return Sandbox(
        private=folder / "private",
        writable=[str(clone), str(folder / EXCHANGE), *map(os.path.expanduser, policy.write_paths)],
        readable=[
            *map(str, (PACKAGE_FOLDER, project.mirror.folder / "objects", journal.inputs)),
            str(journal.tools),
            *map(os.path.expanduser, policy.read_paths),
            *tool_paths(search_path(), [sys.executable, *named], policy.setup),
            *certificates,
            *libraries,
        ],
        hidden=list(map(str, hidden)),
        network=policy.network,
    )


def _stays_inside(clone: Path, path: str) -> bool:
    return (clone / path).resolve().is_relative_to(clone)
