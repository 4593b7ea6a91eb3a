"""Jobs that go on after losing ranks and nodes."""

import os
import signal

import pytest

from harness import program

LAUNCHED = program("launched")
GOES_ON = "; the others go on"


def test_calls_that_need_a_failed_rank_give_errors(mpid, progress, nodes):
    result = mpid.run("mpiexec", "--survive", "-n", 10, program("survive"))
    assert result.stdout.splitlines() == ["survived"] * 3
    lines = result.stderr.splitlines()
    assert [int(line.split()[2]) for line in lines] == [9, 8, 7, 6, 5, 4, 3], result.stderr
    assert all("killed by signal 9" in line for line in lines[:-1]), result.stderr
    assert "exited with status 3" in lines[-1]


@pytest.mark.parametrize(
    ("victim", "nodes"),
    [("rank", 1), ("rank", 2), ("worker", 2), ("worker", 3)],
    indirect=["nodes"],
)
def test_survivors_spawn_replacements_that_can_be_replaced_in_turn(mpid, progress, victim, nodes):
    result = mpid.run("mpiexec", "--survive", "-n", 3, program("replace"), victim)
    assert result.stdout.splitlines() == ["whole"] * 3, result.stderr
    assert [line.endswith(GOES_ON) for line in result.stderr.splitlines()] == [True, True]


@pytest.mark.parametrize("option", ["--survive", "--with-ft ulfm", "-disable-auto-cleanup"])
def test_survivors_finalize_with_status_0(mpid, option):
    result = mpid.run("mpiexec", *option.split(), "-n", 3, LAUNCHED, "sum", "1=raise:9", "finalize")
    (line,) = result.stderr.splitlines()
    assert "rank 1 on" in line
    assert line.endswith(GOES_ON)


def test_only_mpichs_option_passes_on_the_status_of_a_rank_that_exits(mpid):
    steps = ["-n", 3, LAUNCHED, "1=exit:7", "finalize"]
    assert "exited with status 7" in mpid.run("mpiexec", "--survive", *steps).stderr
    assert mpid.run("mpiexec", "-disable-auto-cleanup", *steps, status=7).stderr == ""
    assert GOES_ON not in mpid.run("mpiexec", "--with-ft", "no", *steps, status=7).stderr


def test_a_rank_that_never_starts_mpi_is_lost(mpid, nodes):
    assert mpid.run("mpiexec", "--survive", LAUNCHED, "finalize", ":", "true").stderr == ""


def test_a_job_with_no_survivor_fails(mpid, nodes):
    result = mpid.run("mpiexec", "--survive", "-n", 2, LAUNCHED, "raise:9", status=137)
    assert result.stderr.endswith("no rank has survived\n")


def test_an_abort_a_fatal_error_and_a_survivors_status_still_count(mpid):
    job = ["mpiexec", "--survive", "-n", 3, LAUNCHED]
    assert "aborted the job" in mpid.run(*job, "1=abort:5", "hang", status=5).stderr
    assert "MPIX_ERR_PROC_FAILED" in mpid.run(*job, "1=raise:9", "sum", status=101).stderr
    mpid.run(*job, "1=raise:9", "finalize", "2=exit:4", status=4)


def test_an_interrupt_ends_the_job(mpid):
    job = mpid.start("mpiexec", "--survive", "-n", 2, LAUNCHED, "pid", "hang")
    assert all(job.stdout.readline() for _ in range(2))
    job.send_signal(signal.SIGINT)
    assert GOES_ON not in mpid.finish(job, status=128 + signal.SIGINT).stderr


def start_ordeal(mpid, nodes, *options):
    """With a rank on each node. Returns the workers too, by rank."""
    job = mpid.start(
        "mpiexec", "--virtual-nodes", nodes, "-n", nodes, *options, program("ordeal"), 1, "."
    )
    lines = [job.stdout.readline().split() for _ in range(nodes)]
    return job, {int(rank): int(worker) for _, rank, _, worker in lines}


def survivors_of(mpid, job, count):
    (mpid.folder / "survivors").write_text(f"{count}\n")
    result = mpid.finish(job)
    return sorted(int(line.split()[1]) for line in result.stdout.splitlines()), result.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_no_node_takes_others_with_it(mpid, number):
    # Without --survive, the tenth node's worker is below the second's.
    nodes = 10 if number == signal.SIGKILL else 2
    job, workers = start_ordeal(mpid, nodes, "--survive")
    os.kill(workers[1], number)
    survivors, _ = survivors_of(mpid, job, nodes - 1)
    assert survivors == [0, *range(2, nodes)]


def test_a_silent_node_is_lost_and_never_rejoins(mpid, processes):
    job, workers = start_ordeal(mpid, 3, "--survive", "--node-timeout", 2)
    os.kill(workers[1], signal.SIGSTOP)
    assert job.stderr.readline().endswith(f"{GOES_ON}\n")
    os.kill(workers[1], signal.SIGCONT)
    assert survivors_of(mpid, job, 2) == ([0, 2], "")
    processes.gone_within(10)
