"""Runs one job of the benchmark program and takes its figures."""

import contextlib
import ctypes
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from bench import processes
from bench.cases import Case, Meter
from bench.implementations import TWO_HOSTS, Implementation, Mpid, Setting

TIMEOUT_SECONDS = 180
PR_SET_CHILD_SUBREAPER = 36


class JobError(Exception):
    pass


@dataclass
class Outcome:
    printed: list[float] = field(default_factory=list)  # For each size.
    seconds: float = 0
    # Of all of the job's processes, and when: each time that the program stops to be looked at.
    cpu_seconds: list[tuple[float, float]] = field(default_factory=list)
    worker_mib: float = 0
    beyond_own_work: float = 0

    def figure(self, meter: Meter) -> float:
        if meter is Meter.WALL_CLOCK:
            return 1000 * self.seconds
        if meter is Meter.BEYOND_OWN_WORK:
            return self.beyond_own_work
        if meter is Meter.WORKER_MEMORY:
            return self.worker_mib
        if meter in (Meter.CPU_SHARE, Meter.CPU_TIME):
            (before, start), (after, end) = self.cpu_seconds
            return (after - before) * (1000 if meter is Meter.CPU_TIME else 100 / (end - start))
        return self.printed[0]


def run(
    case: Case,
    column: Implementation,
    setting: Setting,
    sizes: Sequence[int] = (),
    brief: bool = False,
) -> Outcome:
    """With `sizes`, the job measures each of them, instead of the case's own."""
    command = [str(column.command("mpiexec")), *setting.flags.split()]
    command += ["-n", str(case.ranks), str(column.program)]
    command += ["--brief"] if brief else []
    command += [case.kernel, *map(str, sizes or [case.size])]
    if case.link:
        command = [str(TWO_HOSTS), case.link, *command]
    elif case.crowded or case.threaded:
        cores = sorted(os.sched_getaffinity(0))[:2]
        command = ["taskset", "-c", ",".join(map(str, cores)), *command]
    env = os.environ | setting.env
    env |= {
        "UCX_MEM_EVENTS": "no",  # Its hooks would cost the peers 400 ms at start.
        "UCX_NET_DEVICES": "eth0" if case.link else "lo",
    }
    # Daemons that a job starts stay our descendants, so that their CPU time is counted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    processes.reap_children()
    earlier = processes.descendants(os.getpid())

    outcome = Outcome()
    figures = max(len(sizes), 1)
    # MPICH 4's progress thread may hang in MPI_Finalize between hosts, which is not what is timed.
    cut_short = bool(case.link) and not isinstance(column, Mpid)
    pipe = subprocess.PIPE
    start = time.perf_counter()
    with subprocess.Popen(
        command, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
    ) as job:
        timer = threading.Timer(TIMEOUT_SECONDS, job.kill if case.link else job.terminate)
        timer.start()
        try:
            remarks = _follow(job, earlier, case.meter, outcome, figures if cut_short else None)
            if cut_short:
                job.kill()
            job.wait()
        finally:
            timer.cancel()
    outcome.seconds = time.perf_counter() - start

    if outcome.seconds >= TIMEOUT_SECONDS:
        raise JobError(f"{' '.join(command)} took over {TIMEOUT_SECONDS} s")
    if (job.returncode != 0 and not cut_short) or len(outcome.printed) != figures:
        raise JobError(f"{' '.join(command)} failed, with status {job.returncode}\n{remarks}")
    return outcome


def _follow(
    job: subprocess.Popen[str],
    earlier: set[int],
    meter: Meter,
    outcome: Outcome,
    enough: int | None,
) -> str:
    """Reads the job's output to its end, or until it has `enough` figures. Returns the lines that
    are not the program's own."""
    assert job.stdin and job.stdout
    remarks = ""
    members: set[int] = set()
    for line in job.stdout:
        if line == "look\n":
            members = members or processes.descendants(os.getpid()) - earlier
            cpu = sum(map(processes.cpu_seconds, members))
            outcome.cpu_seconds.append((cpu, time.perf_counter()))
            if meter is Meter.WORKER_MEMORY:
                workers = [pid for pid in members if processes.name(pid) == "mpid-worker"]
                outcome.worker_mib = max(map(processes.peak_mib, workers))
            with contextlib.suppress(BrokenPipeError):
                print(file=job.stdin, flush=True)
            continue
        if line.startswith("beyond "):
            outcome.beyond_own_work = float(line.split()[1])
            continue
        try:
            outcome.printed.append(float(line))
        except ValueError:
            remarks += line
        if len(outcome.printed) == enough:
            break
    return remarks
