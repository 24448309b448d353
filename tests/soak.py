"""`make soak`: four workers dispatch many tasks while they are killed and their pushes fail.

It stops by itself, and exits 1 if a task ran twice, a run has no record, or a finished engine's
output is not on its branch.
"""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.support.faults import flaky_git
from tests.support.lab import WORKER, Lab

WORKERS = 4
BATCH = 20
ENGINE = 'echo "$HARNESS_TASK_ID" > reports/out; echo "$HARNESS_TASK_ID" >> $OUTSIDE/finished'
# One push in twenty never arrives, and one in twenty lands with its reply lost.
PUSH_FAULTS = """
if [[ " $* " == *" push "* ]]; then
  case $((RANDOM % 20)) in
    0) echo dropped >> {log}; exit 128 ;;
    1) echo lost >> {log}; "$GIT" "$@" >/dev/null 2>&1; exit 128 ;;
  esac
fi"""


def soak(lab, tasks, chance, deadline):
    """Returns how many tasks were published, and how many workers were killed."""
    faults = flaky_git(lab, PUSH_FAULTS.format(log=lab.outside / "faults"))
    machines = [faults | {"HARNESS_STATE_DIR": f"{lab.state}-{n % 2}"} for n in range(WORKERS)]
    workers = [lab.start(WORKER, **machine) for machine in machines]
    published = kills = 0
    while time.monotonic() < deadline:
        claimed = sum(ref.startswith("refs/harness/claims/") for ref in lab.refs)
        if claimed == tasks:
            break
        if published < tasks and published - claimed < BATCH // 2:
            published = publish_batch(lab, published, min(published + BATCH, tasks))
            print(f"{claimed} claimed, {kills} kills", end="\r", file=sys.stderr)
        time.sleep(chance.uniform(0.2, 2))
        victim = chance.choice(workers)
        kills += victim.poll() is None
        victim.kill()
        victim.wait()
        workers = [
            lab.start(WORKER, **machine) if worker.poll() is not None else worker
            for worker, machine in zip(workers, machines, strict=True)
        ]
    for worker in workers:
        worker.wait()
    for machine in machines[:2]:
        lab.recover(HARNESS_STATE_DIR=machine["HARNESS_STATE_DIR"])
    return published, kills


def publish_batch(lab, start, end):
    for number in range(start, end):
        lab.commit(lab.task_files(f"TASK-{number}", ENGINE, "true"))
    while lab.call(["git", "push", "--quiet"]).returncode:
        lab.call(["git", "fetch", "--quiet", "origin", "main"])
        lab.git("rebase", "--quiet", "origin/main")
    return end


def audit(lab, published):
    names = [f"TASK-{number}" for number in range(published)]
    refs, launches = set(lab.refs), Counter(lab.launches)
    recorded = {name for name in names if f"refs/harness/runs/{name.lower()}" in refs}
    finished = set((lab.outside / "finished").read_text().split())
    outcomes = Counter(lab.record(name)["outcome"] for name in recorded)
    print(f"{published} dispatches, {len(launches)} engines started, {len(finished)} finished")
    print("outcomes:", ", ".join(f"{count} {name}" for name, count in outcomes.most_common()))
    return {
        "run twice": [name for name, count in launches.items() if count > 1],
        "without a record": sorted(set(names) - recorded),
        "finished, with the output missing": [
            name
            for name in finished
            if lab.call(["git", "show", f"harness/{name}:reports/out"], lab.remote).stdout.strip()
            != name
        ],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=90, help="give up after this long")
    options = parser.parse_args()
    lab = Lab(Path(tempfile.mkdtemp(prefix="harness-soak-")).resolve())
    lab.set_policy(isolation="auto")
    try:
        deadline = time.monotonic() + 60 * options.minutes
        published, kills = soak(lab, options.tasks, random.Random(options.seed), deadline)
    finally:
        lab.end_processes()
    log = lab.outside / "faults"
    pushes = Counter(log.read_text().split() if log.exists() else ())
    print(f"{kills} kills, {pushes['dropped']} pushes dropped, {pushes['lost']} replies lost")
    faults = audit(lab, published)
    for name, tasks in faults.items():
        print(f"{name}: {len(tasks)}", *tasks[:10])
    if any(faults.values()) or published < options.tasks:
        sys.exit(f"The soak failed. Its files are in {lab.folder}")
    shutil.rmtree(lab.folder)


if __name__ == "__main__":
    main()
