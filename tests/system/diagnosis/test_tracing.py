"""mpiexec --trace and --profile."""

import collections
import re

import pytest

from harness import program, wait_until
from trace_reader import Trace

TRACED = program("traced")
ROUNDS = 300


def trace(mpid, ranks, *scene, **options):
    result = mpid.run("mpiexec", "--trace", "t.json", "-n", ranks, TRACED, *scene, **options)
    return Trace(mpid.folder / "t.json"), result.stderr


def assert_arrows_join_the_right_calls(found, ranks):
    assert len(found.arrows) == ranks * ROUNDS
    for send, receive in found.arrows:
        assert found.owner(receive) == f"rank {send['args']['peer']}"
        assert found.owner(send) == f"rank {receive['args']['peer']}"
        for key in ("bytes", "tag", "comm", "type"):
            assert send["args"][key] == receive["args"][key]


def test_every_message_has_its_arrow(mpid, progress, nodes):
    found, remarks = trace(mpid, 3, "random")

    assert remarks == ""
    assert_arrows_join_the_right_calls(found, 3)
    for rank in range(3):
        assert found.arguments("MPI_Init_thread", rank) == found.arguments("MPI_Finalize", rank)
    work = {(e["pid"], e["name"]) for e in found.find("X") if found.owner(e) == "worker"}
    counts = collections.Counter(name for _, name in work)
    assert counts["network"] == (nodes if nodes > 1 else 0)
    assert progress != "daemon" or counts["engine"] == nodes


def test_program_steers_its_trace(mpid, progress):
    found, _ = trace(mpid, 2, "steering")

    assert [(a["name"], b["name"]) for a, b in found.arrows] == [("MPI_Sendrecv",) * 2] * 2
    assert found.arguments("MPI_Bsend")["failed"]
    assert not found.find("X", "MPI_Recv") and not found.find("X", "MPI_Scan")
    mark = 'a "mark"\n\ufffd that is longer than the room that one record has for it'
    assert [event["name"] for event in found.find("i")] == [mark] * 2
    assert found.arguments("MPI_Bcast") == {"comm": 0, "root": 1, "bytes": 20, "color": "#000001"}
    assert found.arguments("MPI_Allreduce") == {"comm": 0, "bytes": 24, "color": "#ff8000"}
    assert len(found.find("X", "#ff8000")) == 2
    assert found.arguments("MPI_Gatherv", 1) == {"comm": 0, "root": 0, "bytes": 16}
    assert [found.arguments("MPI_Scatterv", rank)["bytes"] for rank in (0, 1)] == [12, 8]


def test_windows_and_files_are_traced(mpid):
    found, _ = trace(mpid, 2, "others")

    assert found.arguments("MPI_Put") == {"peer": 1, "bytes": 28}
    assert found.arguments("MPI_Win_wait") == found.arguments("MPI_Win_start") == {}
    assert found.arguments("MPI_File_write_ordered") == {"bytes": 9}
    assert found.find("X", "files")


def test_each_thread_has_a_row(mpid):
    found, _ = trace(mpid, 2, "threads")

    rows = collections.Counter(event["tid"] for event in found.find("X", "MPI_Sendrecv"))
    assert list(rows.values()) == [ROUNDS] * 4
    assert len(found.arrows) == 4 * ROUNDS
    assert all(send["args"]["tag"] == end["args"]["tag"] for send, end in found.arrows)


def test_spawned_ranks_are_in_the_same_trace(mpid, nodes):
    found, _ = trace(mpid, 2, "spawn")

    pairs = sorted((found.owner(send), found.owner(end)) for send, end in found.arrows)
    assert pairs == [("rank 0", "rank 1.0"), ("rank 1", "rank 1.1")]


def test_trace_of_a_killed_job_shows_its_last_moments(mpid, nodes):
    found, _ = trace(mpid, 2, "crash", status=137)

    assert [event["name"] for event in found.find("i")] == ["last words"]
    assert found.arguments("MPI_Sendrecv")["unfinished"]


def test_trace_is_written_while_the_job_runs(mpid):
    job = mpid.start("mpiexec", "--trace", "t.json", TRACED, "pause")
    path = mpid.folder / "t.json"

    wait_until(lambda: path.exists() and "paused" in path.read_text())
    mpid.finish(job, input="")

    assert Trace(path).arguments("MPIL_Signal") == {}


def test_polls_in_vain_share_a_slice(mpid):
    found, _ = trace(mpid, 1, "poll")

    calls = [event.get("args", {}).get("calls", 1) for event in found.find("X", "MPI_Iprobe")]
    assert sum(calls) == ROUNDS and len(calls) < ROUNDS


def test_small_buffer_slows_a_rank_and_loses_no_call(mpid, nodes):
    found, _ = trace(mpid, 2, "flood", 2000, env={"MPID_TRACE_BUFFER_KIB": 4})

    assert len(found.find("X", "MPI_Comm_rank")) == 2 * (2000 + 1)
    assert found.find("X", "trace buffer full")


def test_profile_adds_up_the_calls_of_all_ranks(mpid, progress, nodes):
    result = mpid.run("mpiexec", "--profile", "-n", 2, TRACED, "steering")

    summary, _, *lines = result.stderr.splitlines()
    in_mpi = re.fullmatch(
        r"mpiexec: profile of 2 ranks: \S+ s in all, (\S+)% of it in MPI", summary
    )
    rows = {line.split()[0]: line.split()[1:] for line in lines}
    assert [
        (rows[call][0], rows[call][4]) for call in ("MPI_Bcast", "MPI_Sendrecv", "MPI_Bsend")
    ] == [
        ("2", "40"),
        ("2", "16"),
        ("2", "0"),
    ]
    assert "MPI_Scan" not in rows
    seconds = [float(row[1]) for row in rows.values()]
    assert seconds == sorted(seconds, reverse=True)
    shares = sum(float(row[2].rstrip("%")) for row in rows.values())
    assert 0 < float(in_mpi[1]) == pytest.approx(shares, abs=0.05 * (len(rows) + 1))


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("no/folder", "No such file"),
        ("/dev/full", "No space"),
        ("notes", "not a trace"),
        ("-n", "the name of a file"),
    ],
)
def test_bad_file_is_refused_before_the_job_starts(mpid, path, cause):
    (mpid.folder / "notes").write_text("precious")

    result = mpid.run("mpiexec", "--trace", path, "echo", "started", status=2)

    assert cause in result.stderr and result.stdout == ""
    assert (mpid.folder / "notes").read_text() == "precious"


def test_older_trace_is_replaced(mpid):
    trace(mpid, 2, "random")

    assert trace(mpid, 1, "none")[0].arrows == []


def test_reader_that_leaves_does_not_end_the_job(mpid):
    script = f"mpiexec --trace >(head -c 1 >/dev/null) sh -c '{TRACED} flood 20000; echo done'"

    result = mpid.run("bash", "-c", script, status=1)

    assert result.stdout == "done\n" and "cannot write the trace" in result.stderr


def test_only_the_wrappers_flag_claims_to_be_lam(mpid):
    source = "#include <mpi.h>\nLAM_MPI\n"

    last_words = [
        mpid.run("mpicc", *flags, "-E", "-P", "-x", "c", "-", input=source).stdout.split()[-1]
        for flags in ([], ["--lam"])
    ]

    assert last_words == ["LAM_MPI", "1"]
