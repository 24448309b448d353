"""What a trivial trial costs, with its gate. Each figure counts all of publishing and running."""

import itertools
import statistics

from harness.executors.sandbox import bubblewrap_fault
from tests.bench.dvc_queue import install_dvc, queue_and_run
from tests.bench.measures import WORKER, Figure
from tests.bench.usage import Usage, usage_of
from tests.support.lab import HARNESS
from tests.support.sweeps import GATE, outcomes

TRIAL = 'echo "{\\"score\\": $seed}" > "$HARNESS_TRIAL_DIR/score.json"'
BURN = "ulimit -t 1; while :; do :; done"  # The kernel ends it after a second of CPU.
BESIDE_DVC = 20  # Runs on each side, so both spread what they do once over as many.

_task_numbers = itertools.count(1)


def run_sweep(lab, trials, script=TRIAL):
    task_id = f"SWEEP-{next(_task_numbers)}"
    options = ["--id", task_id, "--seeds", str(trials), "--trial", script, "--gate", GATE]
    publish = usage_of([*HARNESS, "publish", "Measure", *options], lab.root, lab.environment)
    run = usage_of(WORKER, lab.root, lab.environment)
    assert outcomes(lab.record(task_id)) == ["PASS"] * trials
    return Usage(
        seconds=publish.seconds + run.seconds,
        cpu_seconds=publish.cpu_seconds + run.cpu_seconds,
        peak_kilobytes=run.peak_kilobytes,  # Publishing takes more, and would hide any growth.
    )


def check_that_all_is_counted(lab):
    detached = usage_of(["sh", "-c", f"setsid sh -c '{BURN}' 2>&- &"], lab.root, lab.environment)
    assert detached.cpu_seconds > 0.7, "the CPU time of a detached process is not counted"
    idle = run_sweep(lab, 1)
    busy = run_sweep(lab, 1, f"({BURN}) || {TRIAL}")
    assert busy.cpu_seconds - idle.cpu_seconds > 0.7, "the CPU time of a trial is not counted"


def against_dvc(lab, projects):
    programs = install_dvc(projects.kept)
    before = [run_sweep(lab, BESIDE_DVC) for _ in range(2)]
    theirs = queue_and_run(programs, projects.folder / "dvc", BESIDE_DVC)
    ours = _median([*before, run_sweep(lab, BESIDE_DVC)])
    name = f"CPU of a trial / a DVC run, {BESIDE_DVC} of each"
    return Figure(name, 0.1, ours.cpu_seconds / BESIDE_DVC, theirs.cpu_seconds / BESIDE_DVC)


def sweeps(projects):
    if bubblewrap_fault():
        raise SystemExit(f"sweeps are measured in the sandbox, and {bubblewrap_fault()}")
    lab = projects.new("sweeps")
    crowded = projects.with_source_tree(10_000)
    for each in (lab, crowded):
        run_sweep(each, 1)  # Makes the mirror and the index.
    check_that_all_is_counted(lab)
    yield against_dvc(lab, projects)

    before = run_sweep(lab, 100)
    with_files = run_sweep(crowded, 100)
    between = run_sweep(lab, 100)
    thousand = run_sweep(lab, 1_000)
    hundred = _median([before, between, run_sweep(lab, 100)])
    name = "CPU of 100 trials, 10,000 files / none"
    yield Figure(name, 3, with_files.cpu_seconds, hundred.cpu_seconds)
    yield Figure("time, 1,000 / 100 trials", 11, thousand.seconds, hundred.seconds)
    yield Figure("CPU, 1,000 / 100 trials", 11, thousand.cpu_seconds, hundred.cpu_seconds)
    name = "peak memory, 1,000 / 100 trials"
    yield Figure(name, 1.3, thousand.peak_kilobytes, hundred.peak_kilobytes)


def _median(usages):
    return Usage(*map(statistics.median, zip(*usages, strict=True)))
