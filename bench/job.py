"""Runs one job of the benchmark program and takes its figure."""

import contextlib
import ctypes
import os
import select
import subprocess
import time
import uuid
from pathlib import Path

from bench.cases import Case, Meter
from bench.implementations import Setting

TIMEOUT_SECONDS = 120
PR_SET_CHILD_SUBREAPER = 36
LIBC = ctypes.CDLL(None)


class JobError(Exception):
    pass


def measure(case: Case, mpiexec: Path, setting: Setting, program: Path) -> float:
    command = [str(mpiexec), *setting.flags.split(), "-n", str(case.ranks)]
    command += [str(program), case.kernel, str(case.size)]
    if case.crowded:
        cores = sorted(os.sched_getaffinity(0))[:2]
        command = ["taskset", "-c", ",".join(map(str, cores)), *command]
    # Daemons that a job starts stay our descendants, so that their CPU time is counted.
    LIBC.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    earlier = _descendants(os.getpid()) if case.meter is Meter.CPU_CLOCKS else set()

    env = os.environ | setting.env
    env |= {
        "MPID_INSTANCE": uuid.uuid4().hex,  # So no daemon is running yet.
        "UCX_MEM_EVENTS": "no",  # Its hooks would cost the peers 400 ms at start.
        "UCX_NET_DEVICES": "lo",
    }
    pipe = subprocess.PIPE
    start = time.perf_counter()
    with subprocess.Popen(
        command, env=env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True
    ) as job:
        cpu = _cpu_while_waiting(job, earlier) if case.meter is Meter.CPU_CLOCKS else 0.0
        try:
            output, errors = job.communicate(timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            job.terminate()
            raise JobError(f"{' '.join(command)} took over {TIMEOUT_SECONDS} s") from None
        seconds = time.perf_counter() - start

    if job.returncode != 0:
        raise JobError(f"{' '.join(command)} exited with {job.returncode}\n{errors}")
    if case.meter is Meter.WALL_CLOCK:
        return 1000 * seconds
    if case.meter is Meter.CPU_CLOCKS:
        return 100 * cpu
    # A peer's library may write warnings to standard output.
    for line in output.splitlines():
        with contextlib.suppress(ValueError):
            return float(line)
    raise JobError(f"{' '.join(command)} printed no figure\n{output}{errors}")


def _cpu_while_waiting(job: subprocess.Popen[str], earlier: set[int]) -> float:
    """The CPU seconds that all of the job's processes use in the wait kernel's first second."""
    select.select([job.stdout], [], [], TIMEOUT_SECONDS)
    processes = _descendants(os.getpid()) - earlier
    before = {pid: _cpu_seconds(pid) for pid in processes}
    time.sleep(1.05)
    return sum(max(0, _cpu_seconds(pid) - before[pid]) for pid in processes)


def _cpu_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    with contextlib.suppress(OSError):  # It may end at any time.
        if LIBC.clock_getcpuclockid(pid, ctypes.byref(clock)) == 0:
            return time.clock_gettime(clock.value)
    return 0


def _descendants(pid: int) -> set[int]:
    children: set[int] = set()
    with contextlib.suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children.update(map(int, listing.read_text().split()))
    return children.union(*map(_descendants, children))
