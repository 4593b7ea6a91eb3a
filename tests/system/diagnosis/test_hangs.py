"""A job that hangs says why, and one that is only slow says nothing."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import program, wait_until

HANG = program("hang")
HEADLINE = r"deadlock in job [0-9a-f]{8}: every rank waits, and nothing is in flight"
ENDED = "mpiexec: the job was ended because of its deadlock"
WORLD = "on MPI_COMM_WORLD"

# What the report on four ranks says, line by line.
REPORTS = {
    "receive-cycle": [
        f"ranks 0-2: MPI_Recv from rank+1, tag 7, {WORLD}",
        f"rank 3: MPI_Recv from rank 0, tag 7, {WORLD}",
        "cycle: 0 -> 1 -> 2 -> 3 -> 0",
    ],
    "send-cycle": [
        f"ranks 0-2: MPI_Send of 1048576 bytes to rank+1, tag 3, {WORLD}",
        f"rank 3: MPI_Send of 1048576 bytes to rank 0, tag 3, {WORLD}",
        "cycle: 0 -> 1 -> 2 -> 3 -> 0",
        "note: a send that is too large to be buffered waits for its receive",
    ],
    "wrong-tag": [
        f"ranks 0-2: MPI_Finalize {WORLD}, waiting for rank 3",
        f"rank 3: MPI_Recv from rank 0, tag 6, {WORLD}",
        "cycle: 0 -> 3 -> 0",
        "near miss at rank 3: the receive wants tag 6, but there is a message of 4 bytes"
        f" from rank 0, tag 5, {WORLD}",
    ],
    "other-collective": [
        f"ranks 0-2: MPI_Allreduce {WORLD}, waiting for rank 3",
        f"rank 3: MPI_Barrier {WORLD}, waiting for ranks 0-2",
        f"mismatch {WORLD}: ranks 0-2 called MPI_Allreduce, but rank 3 called MPI_Barrier",
    ],
    "left-before-barrier": [
        f"mismatch {WORLD}: ranks 0-2 called MPI_Barrier, but rank 3 called MPI_Finalize",
    ],
    "left-before-duplicate": [
        f"mismatch {WORLD}: ranks 0-2 called MPI_Comm_dup, but rank 3 called MPI_Finalize",
    ],
    "left-before-send": [
        f"rank 0: MPI_Ssend of 4 bytes to rank 3, tag 3, {WORLD}",
        f"ranks 1-3: MPI_Finalize {WORLD}, waiting for rank 0",
    ],
    "skipped-call": [f"ranks 0-2: MPI_Barrier {WORLD}, waiting for rank 3"],
    "locks": [
        "ranks 0-2: MPI_Win_lock on the window of rank+1",
        "rank 3: MPI_Win_lock on the window of rank 0",
    ],
    "collective-write": ["ranks 1-3: MPI_File_write_at_all, for file access"],
    "threads-all-wait": [
        f"rank 0: MPI_Probe from rank 0, tag 4, {WORLD}",
        f"MPI_Recv from rank 0, tag 4, {WORLD}",
    ],
}
REPORTS["interrupted"] = REPORTS["receive-cycle"]


def reports_of(mpid, *scenes, ranks=4):
    """Runs the scenes side by side. Gives each one's lines, and its standard output."""
    jobs = [mpid.start("mpiexec", "--on-deadlock=abort", "-n", ranks, HANG, s) for s in scenes]
    reports = []
    for job in jobs:
        result = mpid.finish(job, status=1)
        first, *lines, last = result.stderr.split("\n")[:-1]
        assert re.fullmatch(HEADLINE, first) and last == ENDED, result.stderr
        reports.append(([line.strip() for line in lines], result.stdout))
    return reports


def read_report(job):
    lines = [job.stderr.readline()]
    while not lines[-1].startswith("The job keeps running"):
        assert lines[-1], "".join(lines)
        lines.append(job.stderr.readline())
    return lines


def stalled_job(mpid, waiting):
    """Returns the only job once so many ranks have slept for longer than a report takes."""
    job = wait_until(lambda: mpid.ps()["jobs"])[0]["id"]

    def count():
        ranks = mpid.json("why", job)["ranks"]
        return sum(any(wait["seconds"] > 2.5 for wait in rank["waits"]) for rank in ranks)

    wait_until(lambda: count() == waiting)
    return job


def test_each_kind_of_deadlock_is_explained(mpid, progress, nodes):
    *reports, (later, _), (root, _) = reports_of(
        mpid, *REPORTS, "other-collective-later", "other-root"
    )

    for expected, (lines, _) in zip(REPORTS.values(), reports, strict=True):
        assert [line for line in lines if line in expected] == expected, lines
    mismatch = f"mismatch {WORLD}: ranks? [-,0-2]+ called %s, but rank 3 called %s"
    assert re.fullmatch(mismatch % ("MPI_Allreduce( of 4 bytes)?", "MPI_Barrier"), later[-1])
    assert re.fullmatch(mismatch % ("MPI_Bcast with root 0", "MPI_Bcast with root 1"), root[-1])


def test_a_collective_write_names_its_file_and_the_missing_rank(mpid, progress, nodes):
    [(lines, _)] = reports_of(mpid, "write-apart")
    wait = r'ranks 1-3: MPI_File_write_at_all on "file data" \(id \d+\), waiting for rank 0'
    assert re.fullmatch(wait, lines[1])


def test_freeing_a_window_releases_no_fence(mpid, progress, nodes):
    [(lines, _)] = reports_of(mpid, "freed-before-fence")
    assert lines[-1].endswith("ranks 0-2 called MPI_Win_fence, but rank 3 called MPI_Win_free")


def test_reports_use_the_programs_names_and_escape_them(mpid):
    scenes = reports_of(mpid, "names", "wrong-communicator", "other-operator", "spawned")
    (names, output), (other_comm, _), (other_operator, _), (spawned, _) = scenes

    assert names[:3] == [
        "rank 0: MPI_Waitall, for",
        'receive "halo\\x0d" from rank 0 (the job\'s 1), tag 1,'
        f' on "grid\\x0a\\x1b[2J"\\" (id {int(output)})',
        f"receive from any rank, any tag, {WORLD}",
    ]
    assert re.fullmatch(
        r'near miss at rank 3: the receive wants one on "copy" \(id \d+\), but there is a'
        f" message of 4 bytes from rank 0, tag 5, {WORLD}",
        other_comm[-1],
    )
    assert other_operator[-1].endswith("in MPI_Allreduce, but with different operators")
    assert [line.partition(", tag")[0] for line in spawned] == [
        "ranks 0-3: MPI_Recv from rank 0 (the job's 1.0)",
        "ranks 1.0-1: MPI_Recv from rank 0",
        "cycle: 0 -> 1.0 -> 0",
    ]


def test_a_report_on_many_ranks_is_short(mpid):
    ((lines, _),) = reports_of(mpid, "receive-cycle", ranks=64)

    assert lines == [
        f"ranks 0-62: MPI_Recv from rank+1, tag 7, {WORLD}",
        f"rank 63: MPI_Recv from rank 0, tag 7, {WORLD}",
        "cycle: 0 -> 1 -> 2 -> ... -> 63 -> 0 (64 ranks)",
    ]


def switches_of(pids):
    texts = [
        file.read_text() for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/status")
    ]
    return [re.findall(r"ctxt_switches:\s+(\d+)", text) for text in texts]


def test_a_slow_job_is_not_reported_until_it_hangs_and_then_keeps_running(mpid):
    job = mpid.start("mpiexec", "--virtual-nodes", 2, "-n", 3, HANG, "slow-then-cycle")
    name = stalled_job(mpid, waiting=2)
    mpid.run("mpictl", "signal", name, "USR1", "--ranks", 0)

    report = read_report(job)

    assert re.match(HEADLINE, report[0]) and name in report[0]
    assert report[-2] == "  cycle: 0 -> 1 -> 2 -> 0\n"
    ranks = [rank["pid"] for rank in mpid.ps()["jobs"][0]["ranks"]]
    before = switches_of(ranks)
    assert mpid.json("why")["verdict"] == "deadlock"
    assert switches_of(ranks) == before
    job.send_signal(signal.SIGTERM)
    assert "deadlock" not in mpid.finish(job, status=None).stderr


def test_a_rank_that_is_stopped_with_its_message_there_is_no_deadlock(mpid, progress):
    job = mpid.start("mpiexec", "-n", 2, HANG, "slow")
    name = wait_until(lambda: mpid.ps()["jobs"])[0]["id"]
    wait_until(lambda: [w for w in mpid.json("why")["ranks"][1]["waits"] if w["seconds"] > 0.6])
    mpid.run("mpictl", "signal", name, "STOP", "--ranks", 1)
    mpid.run("mpictl", "signal", name, "USR1", "--ranks", 0)
    stalled_job(mpid, waiting=2)

    assert mpid.json("why")["verdict"] == "unsettled"
    mpid.run("mpictl", "signal", name, "CONT")
    assert mpid.finish(job).stderr == ""


def test_where_another_thread_could_help_a_hang_is_only_suspected(mpid):
    command = ["mpiexec", "--on-deadlock", "abort", "-n", 2, HANG, "threads-one-helps"]
    job = mpid.start(*command, env={"MPID_SUSPECT_AFTER": 2})

    report = "".join(read_report(job))

    assert report.startswith("suspected hang") and "deadlock" not in report
    assert "(other threads could call MPI)" in report
    mpid.run("mpictl", "signal", mpid.ps()["jobs"][0]["id"], "USR1", "--ranks", 0)
    assert mpid.finish(job).stderr == ""


def test_reports_can_be_switched_off_and_need_no_launcher(mpid):
    quiet = mpid.start("mpiexec", "--on-deadlock=ignore", "-n", 2, HANG, "receive-cycle")
    name = wait_until(lambda: mpid.ps()["jobs"])[0]["id"]
    alone = mpid.start(HANG, "receive-cycle")

    assert read_report(alone)[1:3] == [
        f"  rank 0: MPI_Recv from rank 0, tag 7, {WORLD}\n",
        "  cycle: 0 -> 0\n",
    ]
    wait_until(lambda: mpid.json("why", name)["ranks"][0]["waits"][0]["seconds"] > 2.5)
    mpid.run("mpictl", "kill", name)
    assert "deadlock" not in mpid.finish(quiet, status=1).stderr


def test_survivors_of_a_lost_node_are_still_watched(mpid):
    command = ["mpiexec", "--survive", "--virtual-nodes", 3, "-n", 3, HANG, "survivors"]
    job = mpid.start(*command)
    assert job.stdout.readline() == "ready\n"

    os.kill(mpid.ps()["jobs"][0]["nodes"][2]["worker_pid"], signal.SIGKILL)

    assert read_report(job)[-3:-1] == ["  rank 2: ended\n", "  cycle: 0 -> 1 -> 0\n"]


@pytest.mark.parametrize("scene", ["server", "server-of-many"])
def test_waits_in_accept_and_for_another_job_are_not_reported(mpid, scene):
    abort = ["mpiexec", "--on-deadlock=abort"]
    lonely, server = (mpid.start(*abort, "-n", 2, HANG, scene) for _ in range(2))
    client = mpid.start(*abort, HANG, "client")
    client.stdin.write(server.stdout.readline())
    client.stdin.flush()
    assert lonely.stdout.readline()

    def verdicts():
        whys = [mpid.json("why", job["id"]) for job in mpid.ps()["jobs"]]
        waits = [[wait["seconds"] for wait in why["ranks"][-1]["waits"]] for why in whys]
        return len(whys) == 3 and min(waits) > [2.5] and [why["verdict"] for why in whys]

    assert wait_until(verdicts) == ["outside"] * 3
