"""Run a command beside a real Slurm, whose two nodes are on this machine's loopback.

    .venv/bin/python scripts/local_slurm.py cuwheel build tridiag --executor slurm

It needs Debian's slurmctld, slurmd, slurm-client and munge, which scripts/ci_tools.py installs. The daemons
run as the user, with their own files, and end with the command.
"""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

NODES = ("one", "two")
CONFIGURATION = """
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={port}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdTimeout=6
ReturnToService=2
MailProg=/bin/true
StateSaveLocation={home}/state
SlurmctldPidFile={home}/controller.pid
SlurmdPidFile={home}/%n.pid
SlurmdSpoolDir={home}/%n
{nodes}
PartitionName=main Nodes=one,two Default=YES
PartitionName=closed Nodes=one,two State=DOWN
PartitionName=apart Nodes=apart
"""


@dataclass
class Cluster:
    """A job in the partition `closed` waits for ever. `apart` has a node only after `start_node("apart")`."""

    home: Path
    running: ExitStack
    nodes: dict[str, subprocess.Popen[bytes]] = field(default_factory=dict)

    @property
    def variables(self) -> dict[str, str]:
        return {"SLURM_CONF": str(self.home / "slurm.conf")}

    def ask(self, *command: str) -> str:
        return subprocess.run(command, env=os.environ | self.variables, capture_output=True, text=True).stdout

    def start(self, *command: str, within: Sequence[str] = ()) -> subprocess.Popen[bytes]:
        program = shutil.which(command[0], path=f"{os.environ['PATH']}:/usr/sbin") or command[0]
        log = self.running.enter_context((self.home / "log").open("ab"))
        daemon = subprocess.Popen(
            [*within, program, *command[1:]], env=os.environ | self.variables, stdout=log, stderr=log
        )
        self.running.enter_context(daemon)
        self.running.callback(daemon.kill)
        return daemon

    def start_node(self, name: str, within: Sequence[str] = ()) -> None:
        """`within` is a command that starts the node's daemon, such as one that hides a directory from it."""
        (self.home / name).mkdir(exist_ok=True)
        self.nodes[name] = self.start("slurmd", "-D", "-N", name, within=within)
        self.running.callback(self.kill_node, name)
        deadline = time.monotonic() + 60
        while self.ask("sinfo", "-hN", "-n", name, "-o%t").split()[:1] != ["idle"]:
            if time.monotonic() > deadline:
                sys.exit(f"The node {name} did not come up:\n{(self.home / 'log').read_text()}")
            time.sleep(0.2)

    def processes_on(self, name: str) -> list[psutil.Process]:
        """Those of the jobs that a node of this cluster has started."""
        ours = self.variables | {"SLURMD_NODENAME": name}
        found = psutil.process_iter(["environ"], ad_value={})
        return [process for process in found if ours.items() <= (process.info["environ"] or {}).items()]

    def kill_node(self, name: str) -> None:
        """As if its power failed: its daemon, and the jobs that it has started."""
        self.nodes[name].kill()
        for process in self.processes_on(name):
            with suppress(psutil.Error):
                steps = [parent for parent in process.parents() if parent.name() == "slurmstepd"]
                for member in (*steps, *process.children(recursive=True), process):
                    with suppress(psutil.Error):
                        member.kill()


@contextmanager
def local_slurm() -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="slurm-") as directory, ExitStack() as running:
        cluster = Cluster(home := Path(directory), running)
        with ExitStack() as held:
            port, *ports = (
                held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(4)
            )
        nodes = "\n".join(
            f"NodeName={name} NodeHostname=localhost NodeAddr=127.0.0.1 Port={port} CPUs=1 RealMemory=8000"
            for name, port in zip((*NODES, "apart"), ports, strict=True)
        )
        (home / "slurm.conf").write_text(
            CONFIGURATION.format(port=port, user=getpass.getuser(), home=home, nodes=nodes)
        )
        (home / "state").mkdir()
        (home / "key").write_bytes(os.urandom(64))
        files = [f"--{name}-file={home / name}" for name in ("key", "pid", "seed")]
        cluster.start("munged", "--foreground", "--force", f"--socket={home / 'munge'}", *files)
        while not (home / "munge").exists():
            time.sleep(0.05)
        cluster.start("slurmctld", "-D")
        for name in NODES:
            cluster.start_node(name)
        yield cluster


if __name__ == "__main__":
    with local_slurm() as started:
        sys.exit(
            subprocess.call(sys.argv[1:], env=os.environ | started.variables) if sys.argv[1:] else __doc__
        )
