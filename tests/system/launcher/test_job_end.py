"""How a job ends: its status, its one message, and that nothing is left."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import program, wait_until
from processes import open_files

LAUNCHED = program("launched")
# A wrapper that stays, with a process of its own beside the rank.
WRAPPER = ["sh", "-c", 'sleep 60 & "$@"; exit', "sh"]


def host_of_last_rank(nodes):
    return os.uname().nodename + ("-v1" if nodes == 2 else "")


@pytest.mark.parametrize(
    "step, status, cause",
    [
        ("abort:7", 7, "aborted the job with code 7"),
        ("abort:0", 0, "aborted the job with code 0"),
        ("abort:256", 1, "aborted the job with code 256"),
        ("abort:-1", 255, "aborted the job with code -1"),
        ("raise:11", 139, "was killed by signal 11 (SIGSEGV, Segmentation fault)"),
        ("exit:3", 3, "exited with status 3 without calling MPI_Finalize"),
        ("exit:0", 1, "exited without calling MPI_Finalize"),
    ],
)
@pytest.mark.unsanitized
def test_the_first_failure_gives_the_status_and_the_message(mpid, nodes, step, status, cause):
    result = mpid.run("mpiexec", "-n", 3, LAUNCHED, f"2={step}", "hang", status=status)
    [message] = result.stderr.splitlines()
    assert message.startswith(f"mpiexec: rank 2 on {host_of_last_rank(nodes)} {cause}")


def test_a_rank_that_fails_after_finalizing_lets_the_others_finish(mpid):
    job = mpid.start("mpiexec", "-n", 2, LAUNCHED, "pid", "finalize", "1=exit:4", "read", "pid")
    pids = [job.stdout.readline() for _ in range(2)]
    wait_until(lambda: mpid.ps()["jobs"][0]["ranks"][1]["state"] == "exited")
    result = mpid.finish(job, input="\n", status=4)
    assert result.stdout in pids
    assert re.fullmatch(r"mpiexec: rank 1 on \S+ exited with status 4\n", result.stderr)


def test_a_rank_that_never_initializes_does_not_hang_the_others(mpid, nodes):
    result = mpid.run("mpiexec", LAUNCHED, "hang", ":", "true", status=1)
    assert f"rank 1 on {host_of_last_rank(nodes)} exited without calling MPI_Init" in result.stderr


def test_a_program_without_mpi_gives_its_status(mpid):
    result = mpid.run("mpiexec", "sleep", 60, ":", "sh", "-c", "echo last words; exit 9", status=9)
    assert result.stdout == "last words\n"


@pytest.mark.parametrize(
    "name, status, cause",
    [
        ("no-such-program", 127, "No such file or directory"),
        ("./plain", 126, "Permission denied"),
        ("./orphan", 127, "its interpreter or loader is missing"),
    ],
)
def test_a_program_that_cannot_run_is_named_once(mpid, nodes, name, status, cause):
    (mpid.folder / "plain").touch()
    (mpid.folder / "orphan").write_text("#!/no/such/shell\n")
    (mpid.folder / "orphan").chmod(0o755)
    result = mpid.run("mpiexec", "-n", 2, "sleep", 60, ":", "-n", 2, name, status=status)
    where = f"rank 2 on {host_of_last_rank(nodes)}"
    assert result.stderr == f"mpiexec: {where} cannot run '{name}': {cause}\n"


@pytest.mark.parametrize(
    "after, step, status",
    [
        ("exit", "raise:9", 137),
        ("true", "exit:5", 1),
        ("sleep 60", "exit:0", 1),
        ("true", "abort:6", 6),
    ],
)
def test_a_wrapper_does_not_hide_a_failure(mpid, after, step, status):
    wrapper = ["sh", "-c", f'"$@"; {after}', "sh"]
    result = mpid.run("mpiexec", "-n", 2, *wrapper, LAUNCHED, f"1={step}", "hang", status=status)
    assert "mpiexec: rank 1 on" in result.stderr


def test_a_rank_is_one_mpi_process(mpid):
    result = mpid.run(
        "mpiexec", "sh", "-c", '"$0" finalize && "$0" finalize', LAUNCHED, status=None
    )
    assert result.returncode != 0
    assert "has already been rank 0 of this job" in result.stderr


def test_a_wrong_cookie_attaches_to_nothing(mpid):
    script = 'MPID_ATTACH=0$MPID_ATTACH exec "$0" pid'
    result = mpid.run("mpiexec", "sh", "-c", script, LAUNCHED, status=None)
    assert result.returncode != 0
    assert result.stdout == ""
    assert "MPID_ATTACH names no rank of this job" in result.stderr


def test_everything_is_gone_2_seconds_after_an_abort(mpid, processes, nodes):
    steps = ["stubborn", "sum", "pid", "0=read", "0=abort:5", "1=raise:19", "hang"]
    job = mpid.start("mpiexec", "-n", 4, *WRAPPER, LAUNCHED, *steps)
    for _ in range(4):
        job.stdout.readline()
    os.write(job.stdin.fileno(), b"\n")
    processes.gone_within(2)
    mpid.finish(job, status=5)


def test_what_ranks_leave_running_ends_with_the_job(mpid, processes):
    mpid.run("mpiexec", "-n", 2, "sh", "-c", "setsid sleep 60 >&- 2>&- & sleep 60 >&- 2>&- &")
    processes.gone_within(2)


def named_memory(pid):
    """Shared memory of this process that has a name, and so could outlast it."""
    mappings = [
        line.split(maxsplit=5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()
    ]
    shared = [words[5] for words in mappings if words[1] == "rw-s"]
    opened = [name for name in open_files(pid) if name.startswith("/dev/shm")]
    return opened + [name for name in shared if not name.startswith(("/memfd:", "/dev/zero"))]


@pytest.mark.parametrize("victim", ["rank", "mpiexec", "first worker", "last worker", "everything"])
def test_nothing_is_left_3_seconds_after_sigkill(mpid, processes, nodes, victim):
    if victim == "last worker" and nodes == 1:
        victim = "mpiexec and worker"
    folders = dict.fromkeys(["TMPDIR", "HOME", "XDG_RUNTIME_DIR"], mpid.folder)
    steps = ["stubborn", "sum", "pid", "hang"]
    # timeout takes the rank out of its wrapper's process group.
    job = mpid.start("mpiexec", "-n", 4, *WRAPPER, "timeout", 60, LAUNCHED, *steps, env=folders)
    ranks = [int(job.stdout.readline()) for _ in range(4)]
    workers = [node["worker_pid"] for node in mpid.ps()["jobs"][0]["nodes"]]
    assert [name for pid in processes.running() for name in named_memory(pid)] == []

    if victim == "everything":
        processes.kill_all()
    else:
        targets = {
            "rank": ranks[-1:],
            "mpiexec": [job.pid],
            "first worker": workers[:1],
            "last worker": workers[-1:],
            "mpiexec and worker": [job.pid, *workers],
        }
        for number in signal.SIGSTOP, signal.SIGKILL:
            for pid in targets[victim]:
                os.kill(pid, number)
    processes.gone_within(3)
    assert list(mpid.folder.iterdir()) == []
    status = {"rank": 137, "first worker": 1, "last worker": 1}.get(victim, -signal.SIGKILL)
    result = mpid.finish(job, status=status)
    assert ("mpiexec: " in result.stderr) == (status > 0)


def test_a_singleton_runs_and_its_worker_is_not_its_child(mpid, processes, progress):
    result = mpid.run(LAUNCHED, "identify", "sum", "childless", "finalize")
    assert (result.stdout, result.stderr) == (f"0 1 0 {os.uname().nodename}\n", "")
    processes.gone_within(2)


def test_a_singleton_aborts_with_its_code(mpid):
    assert "aborted the job with code 9" in mpid.run(LAUNCHED, "abort:9", status=9).stderr


def test_a_singleton_names_a_bad_setting(mpid):
    result = mpid.run(LAUNCHED, "finalize", env={"MPID_PROGRESS": "fast"}, status=None)
    assert result.returncode != 0
    assert "MPID_PROGRESS must be 'assisted' or 'daemon', not 'fast'" in result.stderr


@pytest.mark.parametrize("victim", ["rank", "worker"])
def test_a_singleton_and_its_worker_end_together(mpid, processes, victim):
    rank = mpid.start(LAUNCHED, "pid", "flush", "hang")
    rank.stdout.readline()
    [job] = mpid.ps()["jobs"]
    assert job["programs"] == [{"command": rank.args, "ranks": 1}]
    os.kill(rank.pid if victim == "rank" else job["nodes"][0]["worker_pid"], signal.SIGKILL)
    processes.gone_within(3)


def test_jobs_that_end_while_their_links_open_end_cleanly(mpid):
    mpid.use_nodes(3)
    for _ in range(15):
        jobs = [mpid.start("mpiexec", "-n", 3, "true") for _ in range(4)]
        assert [mpid.finish(job).stderr for job in jobs] == [""] * 4
