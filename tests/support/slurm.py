"""A real Slurm of one node, with its own munge, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.lab import wait_until
from tests.support.loopback import free_ports
from tests.support.needs import lacking, need_program

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
# There are no cgroups here, so memory is limited by sampling.
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
DefMemPerCPU=1000
MaxArraySize=40
ReturnToService=2
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES
PartitionName=short Nodes=ALL MaxTime=10
"""


class Slurm:
    def __init__(self):
        programs = [need_program(name) for name in ("munged", "slurmctld", "slurmd", "sbatch")]
        if os.getuid() != 0:
            lacking("root, to start a Slurm")
        # Short, for munge's socket, and readable by all, as munge insists.
        self.folder = folder = Path(tempfile.mkdtemp(prefix="slurm-"))
        folder.chmod(0o755)
        self.host, self._daemons = socket.gethostname().partition(".")[0], []
        files = {
            "slurm.conf": CONFIGURATION.format(host=self.host, ports=free_ports(2), folder=folder),
            "cgroup.conf": "CgroupPlugin=cgroup/v1\n",
            "gres.conf": "Name=gpu File=/dev/zero\nName=gpu File=/dev/full\n",
            "munge.key": os.urandom(64).hex(),
        }
        for name, text in files.items():
            (folder / name).write_text(text)
        (folder / "munge.key").chmod(0o600)
        self.environment = {"SLURM_CONF": str(folder / "slurm.conf")}
        places = {
            "socket": "munge.socket",
            "key-file": "munge.key",
            "pid-file": "munge.pid",
            "seed-file": "munge.seed",
        }
        self._start(
            programs[0],
            "--foreground",
            "--force",
            *(f"--{k}={folder / v}" for k, v in places.items()),
        )
        wait_until((folder / "munge.socket").exists)
        self._start(programs[1], "-D")
        self._start(programs[2], "-D")

    def wait_until_idle(self):
        wait_until(lambda: self.ask("sinfo", "-h", "-p", "main", "-o", "%T") == "idle")

    def _start(self, *argv):
        with (self.folder / f"{Path(argv[0]).name}.log").open("w") as log:
            self._daemons.append(
                subprocess.Popen(argv, env=self.environment, stdout=log, stderr=log)
            )

    def ask(self, *argv):
        environment = self.environment | {"PATH": os.defpath}
        return subprocess.run(
            argv, env=environment, capture_output=True, text=True, check=False
        ).stdout.strip()

    def jobs(self, lab, states="all", form="%i"):
        """Those that this lab submitted."""
        rows = self.ask("squeue", "-h", "-t", states, "-S", "i", "-o", f"%Z {form}").splitlines()
        return [row.partition(" ")[2] for row in rows if row.startswith(f"{lab.state}/")]

    def close(self):
        for daemon in reversed(self._daemons):
            daemon.kill()
            daemon.wait()
        shutil.rmtree(self.folder)
