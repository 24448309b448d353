"""`make bench`: each figure is a ratio of two medians, measured in turn in this one run."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.executors.sandbox import bubblewrap_fault
from tests.bench import search
from tests.bench.history import add_past_tasks
from tests.support.files import OUTBOX, copy_package
from tests.support.lab import HARNESS, PACKAGE, WORKER, Lab

FLOOR = Path(__file__).with_name("floor.sh")
ENGINE = f"echo done > reports/out.txt; echo '**Status:** PASS' > {OUTBOX}"
PEAK_MEMORY = """
import os, sys
pid = os.posix_spawn(sys.executable, sys.argv[1:], os.environ)
_, status, usage = os.wait4(pid, 0)
assert status == 0
print(usage.ru_maxrss, file=sys.stderr)
"""


def new_lab(parent, name):
    (parent / name).mkdir()
    lab = Lab(parent / name)
    copy_package(lab.root)
    lab.commit({})
    lab.set_policy(isolation="auto")
    return lab


def seconds(lab, argv, cwd=None):
    os.sync()  # So that neither side pays for the other's writes.
    started = time.perf_counter()
    subprocess.run(
        argv, cwd=cwd or lab.root, env=lab.environment, stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - started


def medians(rounds, *measures):
    """The first round is dropped: it makes the mirror, as the floor's clone was made before."""
    samples = [[measure(number) for measure in measures] for number in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*samples[1:], strict=True)]


def against_floor(lab, rounds):
    floor_clone = lab.clone("floor", "--single-branch")

    def worker(number):
        lab.publish(f"TASK-{number}", ENGINE)
        return seconds(lab, WORKER)

    def floor(number):
        return seconds(
            lab, ["sh", FLOOR, f"TASK-{number}", lab.folder / f"work-{number}"], floor_clone
        )

    return medians(rounds, worker, floor)


def scaling(large, small, argv):
    return medians(3, lambda _: seconds(large, argv), lambda _: seconds(small, argv))


def peak_kilobytes(lab, size):
    lab.publish(f"PRINT-{size}", f"(yes 'a line of output' || true) | head -c {size}; {ENGINE}")
    return int(lab.expect([sys.executable, "-S", "-c", PEAK_MEMORY, *WORKER], 0).stderr)


def measures(folder, chosen):
    if "small" in chosen:
        yield (
            "worker / floor, template-sized project",
            4,
            *against_floor(new_lab(folder, "small"), 21),
        )
    if "files" in chosen:
        lab = new_lab(folder, "files")
        lab.push({f"data/{n // 100}/{n}.txt": f"file {n}\n" * 20 for n in range(10_000)})
        lab.remote_git("repack", "-a", "-d", "-q")
        yield "worker / floor, 10,000 files", 2, *against_floor(lab, 7)
    if "history" in chosen:
        small, large = new_lab(folder, "1000"), new_lab(folder, "10000")
        add_past_tasks(small, 1_000)
        add_past_tasks(large, 10_000)
        commands = {
            "validator": [sys.executable, PACKAGE / "validate_repository.py"],
            **{verb: [*HARNESS, verb] for verb in ("status", "context", "report")},
            "trace": [*HARNESS, "trace", "D1"],  # It rests on everything.
        }
        for name, argv in commands.items():
            yield f"{name}, 10,000 / 1,000 entries and records", 12, *scaling(large, small, argv)
        yield "worker / floor, 10,000 past tasks", 4, *against_floor(large, 7)
    if "memory" in chosen:
        lab = new_lab(folder, "memory")
        lab.run_task(ENGINE)
        yield (
            "peak memory, 1 GB / 1 MB printed",
            1.2,
            peak_kilobytes(lab, 10**9),
            peak_kilobytes(lab, 10**6),
        )


def main():
    every = ["small", "files", "history", "memory", "search"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=every, action="append")
    parser.add_argument("--keep", action="store_true", help="keep the projects, to profile them")
    options = parser.parse_args()
    print(f"{os.cpu_count()} CPUs; {bubblewrap_fault() or 'engines run under bubblewrap'}")
    missed = False
    with tempfile.TemporaryDirectory(prefix="harness-bench-") as temporary:
        folder = Path(tempfile.mkdtemp(prefix="harness-bench-") if options.keep else temporary)
        for name, limit, above, below in measures(folder.resolve(), options.only or every):
            missed |= above / below > limit
            print(
                f"{name:<48} {above / below:5.2f}  (limit {limit}; {above:.4g} / {below:.4g})",
                flush=True,
            )
        if "search" in (options.only or every):
            missed |= not search.report(folder)
    sys.exit(missed)


if __name__ == "__main__":
    main()
