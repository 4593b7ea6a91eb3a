"""Binding, first touch and control groups, on a machine of 4 cores, 8 CPUs and two NUMA nodes."""

import re

import pytest

from harness import PROGRESS_MODES, program

pytestmark = pytest.mark.timeout(360)

FIRST_TOUCH = program("first_touch").resolve()
SUMS = program("repeatable_sum").resolve()
ALL = "0-7"
SHOW_CPUS = "sh -c 'echo $PMI_RANK $(grep Cpus_allowed_list /proc/self/status)'"


def enter_group(name, setting, value):
    group = f"/sys/fs/cgroup/{name}"
    return f"mkdir -p {group}; echo {value} >{group}/{setting}; echo $$ >{group}/cgroup.procs\n"


def beside(job):
    """Starts a job that lasts until the script ends, and waits until it holds its cores."""
    return f"""coproc OTHER {{ {job} sh -c 'echo started; exec cat'; }}
        trap 'exec {{OTHER[1]}}>&-; wait' EXIT
        read -r -u ${{OTHER[0]}}\n"""


def cpus(guest, command, setup=""):
    lines = guest.run(f"{setup}{command} {SHOW_CPUS}").stdout.splitlines()
    return [line.split()[-1] for line in sorted(lines)]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("mpiexec -n 1", [ALL]),
        ("mpiexec -n 2", ["0-3", "4-7"]),
        ("mpiexec -n 3", ["0-1", "2-3", "4-7"]),
        ("mpiexec -n 4", ["0-1", "2-3", "4-5", "6-7"]),
        ("mpiexec -n 5", [ALL] * 5),
        ("mpiexec -n 2 --virtual-nodes 2", ["0-3", "4-7"]),
        ("taskset -c 2-7 mpiexec -n 2", ["2-3", "4-7"]),
        ("OMP_NUM_THREADS=4 mpiexec -n 2", ["0-3", "4-7"]),
        ("OMP_NUM_THREADS=5 mpiexec -n 2", [ALL] * 2),
        ("SLURM_CPUS_PER_TASK=3 mpiexec -n 4", [ALL] * 4),
    ],
)
def test_by_default_each_rank_has_its_share_of_the_cores(guest, command, expected):
    assert cpus(guest, command) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-n 1 --bind-to core", ["0-1"]),
        ("-n 2 --bind-to core", ["0-1", "2-3"]),
        ("-n 2 --bind-to hwthread", ["0", "1"]),
        ("-n 2 --map-by numa", ["0-1", "4-5"]),
        ("-n 1 --map-by slot:PE=3", ["0-5"]),
        ("-n 2 --bind-to none", [ALL] * 2),
    ],
)
def test_explicit_options_bind_as_they_say(guest, options, expected):
    assert cpus(guest, f"OMP_NUM_THREADS=8 mpiexec {options}") == expected


def test_jobs_side_by_side_leave_no_cpu_idle(guest):
    # A job in a network namespace of its own sees no other's claims, as in a container.
    for other in ("mpiexec -n 2", "unshare --net mpiexec -n 2"):
        assert cpus(guest, "mpiexec -n 2", beside(other)) == ["0-3", "4-7"]
    assert cpus(guest, "mpiexec -n 2", beside("mpiexec -n 2 --bind-to core")) == [ALL] * 2


def test_nothing_is_bound_under_a_cpu_quota_unless_asked(guest):
    quota = enter_group("quota", "cpu.max", "200000 100000")
    assert cpus(guest, "mpiexec -n 2", quota) == [ALL] * 2
    assert cpus(guest, "mpiexec -n 2 --bind-to core", quota) == ["0-1", "2-3"]


@pytest.mark.parametrize("mode", PROGRESS_MODES)
def test_pages_lie_where_they_are_first_touched(guest, mode):
    assert guest.run(f"MPID_PROGRESS={mode} mpiexec -n 2 {FIRST_TOUCH} place").stderr == ""


def test_under_a_memory_limit_only_what_is_touched_counts(guest):
    limit = enter_group("roomy", "memory.max", "200M")
    assert guest.run(f"{limit}mpiexec -n 2 {FIRST_TOUCH} some").stderr == ""


def test_a_rank_that_outgrows_a_memory_limit_is_the_one_to_be_killed(guest):
    limit = enter_group("tight", "memory.max", "200M")
    result = guest.run(f"dmesg -C; {limit}mpiexec -n 2 {FIRST_TOUCH} all || echo $?; dmesg")

    assert result.stdout.startswith("137\n")
    assert re.match(r"mpiexec: rank \d on guest was killed by signal 9", result.stderr)
    assert set(re.findall(r"Killed process \d+ \((.*?)\)", result.stdout)) == {"first_touch"}


@pytest.mark.parametrize("options", ["", "--bind-to core"])
def test_sums_have_the_same_bits_beside_another_job_and_under_a_quota(guest, options):
    job = f"mpiexec -n 4 {options} {SUMS} 1"
    quota = enter_group("quota", "cpu.max", "200000 100000")
    lines = []
    for setup in ("", beside("mpiexec -n 4"), quota):
        lines += guest.run(setup + job).stdout.splitlines()
    assert len(lines) == 12
    assert len(set(lines)) == 1
