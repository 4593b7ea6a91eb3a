"""Spawned worlds on one machine: their output, their end, and what they leave behind."""

import os
import re
import signal
import socket
from pathlib import Path

import pytest

from harness import program, wait_until
from processes import open_files

MEET = program("meet")
HOST = socket.gethostname()


def lines(text):
    return sorted(text.splitlines())


def test_a_singleton_spawns_and_its_children_write_where_it_does(mpid, progress, processes):
    result = mpid.run(MEET, "spawn=2", "work", "disconnect", "--", "work", "identify", "disconnect")
    assert lines(result.stdout) == [f"{rank} of program 0 on {HOST}" for rank in (0, 1)]
    assert result.stderr == ""
    processes.gone_within(10)


def test_children_have_the_variables_of_their_parents_program_and_labels_of_their_own(mpid):
    steps = ["spawn=1", "disconnect"] * 2 + ["--", "disconnect", "variable=GIVEN"]
    result = mpid.run("mpiexec", "-l", "-env", "GIVEN", "yes", MEET, *steps)
    assert lines(result.stdout) == ["[1.0] GIVEN=yes", "[2.0] GIVEN=yes"]


def test_the_error_of_a_spawn_names_its_cause(mpid):
    (mpid.folder / "schema").write_text("-np 1 ./missing")
    said = mpid.run("mpiexec", MEET, "schema=schema", "say=still here").stdout.splitlines()
    assert re.match(r"SPAWN: .*rank 1\.0 on .* cannot run './missing': No such file", said[0])
    assert said[1:] == ["still here"]


def test_mpictl_lists_children_and_the_job_lasts_as_long_as_they_do(mpid, nodes):
    steps = ["spawn=2", "disconnect", "--", "disconnect", "open", "say=ready", "accept"]
    launcher = mpid.start("mpiexec", "-n", 2, MEET, *steps)
    assert launcher.stdout.readline() == "ready\n"
    wait_until(lambda: {rank["state"] for rank in mpid.ps()["jobs"][0]["ranks"]} == {"exited"})
    children = mpid.ps()["jobs"][0]["spawned_ranks"]
    assert [(rank["world"], rank["rank"]) for rank in children] == [(1, 0), (1, 1)]
    assert len({rank["host"] for rank in children}) == nodes
    assert re.search(r" 1\.0 .* MPI_Comm_accept .*meet disconnect", mpid.run("mpictl", "ps").stdout)
    launcher.send_signal(signal.SIGTERM)
    mpid.finish(launcher, status=128 + signal.SIGTERM)


@pytest.mark.parametrize("start", [["mpiexec", "-n", 2, "--virtual-nodes", 2], []], ids=str)
def test_the_failure_of_a_child_or_a_parent_ends_them_all(mpid, processes, start):
    child = mpid.run(*start, MEET, "spawn=2", "receive", "--", "abort=7", "receive", status=None)
    assert re.search(r"rank 1\.0 on \S+ aborted the job with code 7", child.stderr)
    assert child.returncode == (7 if start else -signal.SIGTERM)
    mpid.run(*start, MEET, "spawn=2", "crash", "receive", "--", "receive", status=None)
    processes.gone_within(10)


def footprint(job):
    """Descriptors, kB of the segment, and kB of private memory, of each worker and rank."""
    workers = [node["worker_pid"] for node in job["nodes"]]
    sizes = []
    for pid in workers + [rank["pid"] for rank in job["ranks"]]:
        segment = next(
            link for link in Path(f"/proc/{pid}/fd").iterdir() if "segment" in os.readlink(link)
        )
        private = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        sizes.append((len(open_files(pid)), segment.stat().st_blocks // 2, int(private[1])))
    return sizes


@pytest.mark.timeout(300)
@pytest.mark.parametrize("mode, count, rounds", [("assisted", 1, 200), ("daemon", 2, 40)])
def test_rounds_of_spawn_and_disconnect_leak_nothing(mpid, processes, mode, count, rounds):
    # The segment is too small for what the children of 200 rounds leave unfreed.
    mpid.env |= {"MPID_PROGRESS": mode, "MPID_SEGMENT_MIB": "256"}
    mpid.use_nodes(count)
    pause = ["say=paused", "read"]
    steps = [
        "rounds=10",
        *pause,
        f"rounds={rounds}",
        *pause,
        "--",
        "hoard",
        "exchange",
        "disconnect",
    ]
    launcher = mpid.start("mpiexec", "-n", count, MEET, *steps)

    def at_rest():
        assert launcher.stdout.readline() == "paused\n"
        wait_until(lambda: not mpid.ps()["jobs"][0]["spawned_ranks"])
        job = mpid.ps()["jobs"][0]
        wait_until(lambda: all(segment < 8 << 10 for _, segment, _ in footprint(job)))
        return job

    job = at_rest()
    before, running = footprint(job), processes.running()
    launcher.stdin.write("\n")
    launcher.stdin.flush()
    after = footprint(at_rest())
    assert processes.running() == running
    for (files, segment, private), grown in zip(before, after, strict=True):
        assert grown[0] == files and grown[1] < segment + 1024 and grown[2] < private + 512
    assert mpid.finish(launcher, input="\n").stderr == ""


def test_a_job_that_survives_failures_spawns_only_where_it_has_workers(mpid):
    options = ["--survive", "-n", 1, "-H", "localhost,far.invalid"]
    result = mpid.run("mpiexec", *options, MEET, "spawn=1", "--", "identify")
    assert result.stdout == f"0 of program 0 on {HOST}\n"


def test_a_profile_keeps_the_calls_of_worlds_that_have_long_gone(mpid):
    result = mpid.run("mpiexec", "--profile", MEET, "rounds=5", "--", "exchange", "disconnect")
    assert re.search(r"MPI_Comm_disconnect +15 ", result.stdout + result.stderr)


def test_the_universe_has_the_slots_that_were_named(mpid):
    def universe(*options, **env):
        return mpid.run("mpiexec", *options, MEET, "universe", env=env).stdout

    cpus = len(os.sched_getaffinity(0))
    assert universe() == f"{max(cpus, 2)} slots on 1\n"
    assert universe("-n", 3) == f"{max(cpus, 4)} slots on 1\n"
    assert universe("-n", 1, "-H", "localhost:3,far.invalid:4") == "7 slots on 2\n"
    assert universe("-usize", 9) == universe(MPIEXEC_UNIVERSE_SIZE=9) == "9 slots on 1\n"


SCHEMA = [
    "# Three programs.",
    f"n1 -x FIRST=1,SECOND {MEET} identify variable=FIRST variable=SECOND",
    "",
    f"N\t-wd /  {MEET}   identify  # On each node.",
    f"-np 3 n1,0 '{MEET}' identify \"say=not rank 0\"",
]


@pytest.mark.parametrize(
    "start, newline", [("", "\n"), ("\ufeff", "\r\n")], ids=["plain", "windows"]
)
def test_a_schema_places_each_program(mpid, start, newline):
    (mpid.folder / "schema").write_bytes((start + newline.join(SCHEMA)).encode())
    mpid.use_nodes(2)
    result = mpid.run("mpiexec", "-n", 2, MEET, "schema=schema", env={"SECOND": 2})
    places = enumerate([(0, 1), (1, 0), (1, 1), (2, 1), (2, 0), (2, 1)])
    expected = [f"{rank} of program {app} on {HOST}-v{node}" for rank, (app, node) in places]
    assert lines(result.stdout) == [*expected, "FIRST=1", "SECOND=2"]


def test_a_mistake_in_a_schema_is_named_with_its_line(mpid):
    mistakes = {
        "n0-1 a": "0:2: n0-1 names a node beyond the last, n0",
        "-np many a": "1:2: -np is 'many'",
        "-s h a": "2:2: there is no option -s",
        "N -wd": "3:2: -wd needs a value",
        "C -np 2": "4:2: it names no program",
        "a 'b": "5:2: a quote is not closed",
        "n3-1 a": "6:2: n3-1 is not a list of ranges",
        "": "7 names no program",
    }
    for number, line in enumerate(mistakes):
        (mpid.folder / str(number)).write_text(f"# A comment.\n{line}\n")
    said = mpid.run(MEET, *(f"schema={number}" for number in range(len(mistakes) + 1))).stdout
    for line, text in zip(said.splitlines(), [*mistakes.values(), "cannot read 8"], strict=True):
        assert line.startswith("SPAWN: ") and text in line
