import itertools
import os
import sys
from contextlib import closing

import pytest

from harness.contract.outcome import EndedBy
from harness.executors import Job, Watch, local
from harness.executors.forker import Forker
from harness.executors.log import read_log
from harness.system.redaction import Secrets

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="daemons are followed on Linux")

FORKER_ID = "$(cut -d ' ' -f 4 /proc/$PPID/stat)"


@pytest.fixture
def run(tmp_path):
    numbers = itertools.count()

    def run_script(script, seconds=30):
        folder = tmp_path / f"job-{next(numbers)}-{os.urandom(4).hex()}"
        environment = {"PATH": os.environ["PATH"]}
        job = Job(["bash", "-c", script], tmp_path, environment, seconds, folder, sandbox=None)
        ending = local.run_job(job, Watch(Secrets(), lambda: None), forker.launch)
        return ending, read_log(folder).decode().split()

    with closing(Forker()) as forker:
        yield run_script


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_each_job_has_its_own_supervisor_from_one_forker(run):
    _, first = run(f"echo $PPID {FORKER_ID}")
    ending, second = run(f"echo $PPID {FORKER_ID}; exit 3")

    assert (ending.ended_by, ending.exit_code) == (EndedBy.EXIT, 3)
    assert first[0] != second[0] and first[1] == second[1]


def test_a_job_inherits_no_descriptor(run):
    assert run("ls /proc/$$/fd; true")[1] == ["0", "1", "2"]


def test_the_time_limit_ends_a_daemon(run):
    ending, [daemon] = run("(setsid sleep 60 & echo $!); sleep 60", seconds=0.5)

    assert ending.ended_by == EndedBy.TIMEOUT
    assert not is_running(daemon)


def test_a_job_ends_if_its_supervisor_is_killed(run):
    ending, said = run("echo $$; kill -KILL $PPID; sleep 5; echo survived")

    assert ending.ended_by == EndedBy.CRASH
    assert len(said) == 1 and not is_running(said[0])


def test_the_forkers_death_costs_no_job(run):
    during, _ = run(f"kill -KILL {FORKER_ID}; sleep 0.3")
    after, _ = run("true")

    assert during.succeeded and after.succeeded
