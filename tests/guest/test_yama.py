"""Jobs under each of Yama's levels, as a user who has no right to trace other processes."""

import contextlib
import json
import shutil

import pytest

from guest.machine import Machine
from harness import BUILT, PROGRESS_MODES, program

pytestmark = pytest.mark.timeout(360)

LAUNCHED = program("launched").resolve()
SCOPE = "/proc/sys/kernel/yama/ptrace_scope"
AS_USER = "setpriv --bounding-set -sys_ptrace"
WORK = f"{LAUNCHED} ring:300000 sum ring:300000 finalize"
# Prints the job's record while its ranks wait, and then whether the script can read each of them.
WAITING = f"""
    coproc JOB {{ MPID_PROTOCOL=cma $LAUNCH {LAUNCHED} ring:300000 pid 0=read sum finalize; }}
    job=$JOB_PID
    read -r -u ${{JOB[0]}} first; read -r -u ${{JOB[0]}} second
    mpictl ps --json >record
    mpictl stacks >stacks
    for rank in $first $second; do
      if (exec </proc/$rank/mem) 2>/dev/null; then echo readable; else echo closed; fi
    done
    echo >&${{JOB[1]}}
    wait $job
    grep -c 'cannot trace' stacks || true
    cat record
"""


def run_at(guest, level, script):
    setup = f"echo {level} >{SCOPE}; trap 'echo 0 >{SCOPE}' EXIT"
    return guest.run(f"{setup}\n{AS_USER} bash -e <<'END'\n{script}\nEND")


def watch(guest, level, launcher):
    first, second, untraced, *record = run_at(
        guest, level, f"LAUNCH='{launcher}'\n{WAITING}"
    ).stdout.splitlines()
    [job] = json.loads("".join(record))["jobs"]
    by_cma = [rank["counters"]["protocol_cma"] for rank in job["ranks"]]
    return {first, second}, int(untraced), by_cma


@pytest.mark.parametrize("mode", PROGRESS_MODES)
@pytest.mark.parametrize("level", [0, 1, 2])
def test_a_job_runs(guest, level, mode):
    assert run_at(guest, level, f"MPID_PROGRESS={mode} mpiexec -n 3 {WORK}").stderr == ""


@pytest.mark.parametrize("launcher", ["mpiexec -n 2", "mpiexec.hydra -n 2"])
def test_at_level_1_the_job_reaches_its_ranks_and_nothing_else_does(guest, launcher):
    if not shutil.which(launcher.split()[0]) and "hydra" in launcher:
        pytest.skip("it needs MPICH's launcher")

    assert watch(guest, 1, launcher) == ({"closed"}, 0, [1, 1])


def test_at_level_1_a_job_can_admit_the_users_debugger(guest):
    assert watch(guest, 1, "mpiexec --allow-attach -n 2") == ({"readable"}, 0, [1, 1])


@pytest.mark.usefixtures("guest")
def test_a_job_runs_at_level_3():
    """That level cannot be undone, so it has a machine of its own."""
    with contextlib.closing(Machine((BUILT / "install").resolve())) as machine:
        jobs = [f"MPID_PROGRESS={mode} mpiexec -n 3 {WORK}" for mode in PROGRESS_MODES]

        assert machine.run("\n".join([f"echo 3 >{SCOPE}", *jobs])).stderr == ""
