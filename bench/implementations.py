"""The MPIs that are compared: where each comes from, and the settings that it is given."""

import contextlib
import os
import shutil
import subprocess
import sys
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench.cases import Case

TWO_HOSTS = Path(__file__).absolute().with_name("two-hosts")


def host_list(case: Case) -> str:
    return ",".join(f"10.99.0.{host}:{case.ranks // 2}" for host in (1, 2))


def sources_in(folder: str) -> list[Path]:
    return sorted(Path(__file__).with_name(folder).glob("*.c"))


@dataclass(frozen=True)
class Setting:
    """One way to start a job."""

    flags: str = ""
    env: dict[str, str] = field(default_factory=dict)


@dataclass
class Implementation(ABC):
    """One column of the results."""

    name: str
    prefix: Path
    conda_package: str = ""  # What to install if `prefix` is not there.
    suffix: str = ""  # Of its commands' names.
    program: Path = Path()  # Once it is compiled.

    @abstractmethod
    def settings(self, case: Case) -> list[Setting]:
        """The settings to try, of which the best counts; none if it sits the case out."""

    @contextlib.contextmanager
    def resident(self) -> Iterator[None]:
        """Keeps its daemon running, if it has one. Otherwise each job starts a new one."""
        yield

    def command(self, name: str) -> Path:
        return self.prefix / "bin" / (name + self.suffix)

    def install(self) -> None:
        if self.command("mpicc").exists():
            return
        if not self.conda_package:
            sys.exit(f"bench: {self.command('mpicc')} is missing")
        if not shutil.which("micromamba"):
            sys.exit(
                f"bench: {self.name} comes from conda-forge: "
                "put micromamba on PATH, or choose other columns with --only"
            )
        print(f"bench: installing {self.conda_package} into {self.prefix}", file=sys.stderr)
        create = ["micromamba", "create", "-y", "-q", "-c", "conda-forge", "-p"]
        subprocess.run([*create, self.prefix, self.conda_package], stdout=sys.stderr, check=True)

    def compile(self, program: Path) -> None:
        one_compiler = dict.fromkeys(("MPID_CC", "MPICH_CC", "OMPI_CC"), "gcc")
        # conda-forge's wrappers leave this to conda's own compiler.
        rpath = [f"-Wl,-rpath,{self.prefix}/lib"] if self.conda_package else []
        subprocess.run(
            [
                self.command("mpicc"),
                "-O2",
                "-w",
                # Or each library's import table and constants would shift the kernels' own loops.
                "-falign-functions=64",
                "-falign-loops=64",
                *sources_in("program"),
                *rpath,
                "-lm",
                "-pthread",
                "-o",
                program,
            ],
            env=os.environ | one_compiler,
            check=True,
        )
        self.program = program


@dataclass
class Mpid(Implementation):
    progress: str = "assisted"
    encrypts: bool = False
    instance: str = ""  # Of a daemon that is running.

    @contextlib.contextmanager
    def resident(self) -> Iterator[None]:
        self.instance = uuid.uuid4().hex
        env = os.environ | {"MPID_INSTANCE": self.instance}
        with subprocess.Popen([self.command("mpid")], env=env, stderr=subprocess.PIPE) as daemon:
            try:
                assert daemon.stderr
                daemon.stderr.readline()  # It says where it listens.
                threading.Thread(target=daemon.stderr.read, daemon=True).start()
                yield
            finally:
                daemon.terminate()
                self.instance = ""

    def settings(self, case: Case) -> list[Setting]:
        flags = f"--virtual-nodes {case.nodes}" if case.nodes > 1 else ""
        instance = self.instance or uuid.uuid4().hex
        env = {"MPID_PROGRESS": self.progress, "MPID_INSTANCE": instance}
        env |= {"MPID_ENCRYPT": "yes"} if self.encrypts else {}
        if case.link:
            return [Setting(f"-H {host_list(case)}", env | {"MPID_SSH": str(TWO_HOSTS)})]
        return [Setting(flags, env)]


class OpenMpi(Implementation):
    def settings(self, case: Case) -> list[Setting]:
        common = f"--allow-run-as-root --mca btl_tcp_if_include {'eth0' if case.link else 'lo'}"
        if case.crowded:
            common += " --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"
        if case.threaded:
            common += " --mca mpi_yield_when_idle 1"
        if case.link:
            common += f" -H {host_list(case)} --mca plm_ssh_agent {TWO_HOSTS}"
            common += "" if case.crowded else " --bind-to none"
            return [Setting(f"{common} --mca pml ob1 --mca btl tcp,sm,self --mca osc ^ucx")]
        if case.nodes > 1:
            return [Setting(f"{common} --mca pml ob1 --mca btl tcp,self")]
        two_copies = "--mca pml ob1 --mca btl sm,self --mca smsc ^cma --mca io romio341"
        return [Setting(common), Setting(f"{common} {two_copies}")]


class Mpich(Implementation):
    def settings(self, case: Case) -> list[Setting]:
        env = {"UCX_TLS": "self,sm"}
        if case.crowded or case.threaded:
            # Its ranks never yield, so each collective would take several time slices.
            return [Setting(env=env)] if case.kernel == "launch" else []
        if case.nodes > 1:
            env = {"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self"}
            if not case.plain_peers:
                env |= {"UCX_TCP_TX_SEG_SIZE": "256k", "UCX_TCP_RX_SEG_SIZE": "256k"}
        hosts = f"-hosts {host_list(case)} -launcher ssh -launcher-exec {TWO_HOSTS}"
        flags = hosts if case.link else ""
        settings = [Setting(flags or "-bind-to core", env)]
        if case.overlaps:
            settings.append(Setting(flags, env | {"MPIR_CVAR_ASYNC_PROGRESS": "1"}))
        return settings


def all_implementations(prefix: Path, cache: Path) -> list[Implementation]:
    return [
        Mpid("mpid", prefix),
        Mpid("mpid-daemon", prefix, progress="daemon"),
        OpenMpi("openmpi", cache / "openmpi-5.0.11", "openmpi=5.0.11"),
        Mpich("mpich5", cache / "mpich-5.0.2", "mpich=5.0.2"),
        Mpich("mpich4", Path("/usr"), suffix=".mpich"),
    ]
