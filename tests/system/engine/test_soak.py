"""Memory and descriptors stay flat. SOAK_JOBS and SOAK_SECONDS make these short runs long."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import TIMEOUT, program, wait_until
from processes import memory_of, open_files

JOBS = int(os.environ.get("SOAK_JOBS", "300"))
SECONDS = float(os.environ.get("SOAK_SECONDS", "2"))
MIB = 1 << 20

pytestmark = pytest.mark.unsanitized


@pytest.mark.timeout(TIMEOUT + JOBS)
def test_one_daemon_serves_many_short_jobs(mpid):
    daemon = mpid.start("sh", "-c", "exec mpid 2>log")
    log = mpid.folder / "log"
    wait_until(lambda: log.exists() and "ready" in log.read_text())

    def run_job(number):
        last_step, status = ("abort:3", 3) if number % 10 == 0 else ("finalize", 0)
        mpid.run("mpiexec", "-n", 2, program("launched"), "sum", last_step, status=status)

    def use_after(jobs):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(run_job, range(jobs)))
        wait_until(lambda: mpid.ps() == {"jobs": []})
        return memory_of([daemon.pid]), len(open_files(daemon.pid))

    memory_before, files_before = use_after(JOBS // 2)
    memory, _ = use_after(JOBS // 2)

    print(f"{JOBS} jobs: from {memory_before} to {memory} bytes, {files_before} descriptors")
    assert log.read_text().count("is on this node") == JOBS // 2 * 2
    assert memory < memory_before + MIB
    wait_until(lambda: len(open_files(daemon.pid)) <= files_before)


@pytest.mark.timeout(2 * TIMEOUT + SECONDS)
def test_one_job_runs_long_under_mixed_load(mpid, progress, nodes):
    launcher = mpid.start("mpiexec", "-n", 4, program("mixed_load"))

    def use_after(seconds):
        print(seconds, file=launcher.stdin, flush=True)
        rounds = int(launcher.stdout.readline() or mpid.finish(launcher))
        [job] = mpid.ps()["jobs"]
        pids = [launcher.pid] + [rank["pid"] for rank in job["ranks"]]
        pids += [node["worker_pid"] for node in job["nodes"]]
        return rounds, memory_of(pids), lambda: sum(len(open_files(pid)) for pid in pids)

    _, memory_before, count_files = use_after(SECONDS / 2)
    files_before = count_files()
    rounds, memory, _ = use_after(SECONDS / 2)

    print(f"{rounds} rounds: from {memory_before} to {memory} bytes, {files_before} descriptors")
    # Pools keep the most blocks that were ever needed at once, which a short run has not reached.
    assert memory < memory_before + (32 if SECONDS < 60 else 4) * MIB
    wait_until(lambda: count_files() <= files_before)
    assert mpid.finish(launcher, input="").stderr == ""


def test_freed_objects_leave_nothing_in_shared_memory(mpid, progress):
    assert mpid.run("mpiexec", "-n", 2, program("churn")).stderr == ""
