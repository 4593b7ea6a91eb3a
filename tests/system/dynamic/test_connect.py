"""Jobs that were started apart on one machine meet, by name, by port and by socket."""

from pathlib import Path

import pytest

from harness import wait_until
from meeting import MEET, join, serve
from processes import open_files

SPREAD = ("mpiexec", "-n", 2, "--virtual-nodes", 2)


def tcp_sockets(pid):
    tables = "".join(Path(f"/proc/{pid}/net/{name}").read_text() for name in ("tcp", "tcp6"))
    inodes = {f"socket:[{line.split()[9]}]" for line in tables.splitlines()}
    return inodes & set(open_files(pid))


def test_singletons_meet_by_name_and_open_no_tcp_port(mpid, progress, processes):
    server, _ = serve(mpid, "accept", "work", "read", "disconnect")
    client = mpid.start(MEET, "lookup=service", "connect", "work", "say=worked", "disconnect")
    assert client.stdout.readline() == "worked\n"
    assert not any(tcp_sockets(pid) for pid in processes.running())
    for job in server, client:
        result = mpid.finish(job, input="\n")
        assert result.stdout + result.stderr == ""
    processes.gone_within(10)


def test_three_jobs_of_different_modes_and_a_child_become_one_communicator(mpid):
    last = ["accept", "work", "disconnect"]
    first, _ = serve(mpid, "accept", "merge=0", "say=merged", *last, start=SPREAD)
    steps = ["spawn=1", "merge=0", "lookup=service", "connect", "merge=1", *last]
    child = ["merge=1", "connect", "merge=1", *last]
    second = mpid.start(MEET, *steps, "--", *child, env={"MPID_PROGRESS": "daemon"})
    assert first.stdout.readline() == "merged\n"
    third = mpid.start(*SPREAD, MEET, "lookup=service", "connect", "work", "disconnect")
    for job in first, second, third:
        result = mpid.finish(job)
        assert result.stdout + result.stderr == ""


def test_a_name_is_listed_cannot_be_taken_and_goes_with_its_job(mpid):
    name = "a\x1b[2Jname"
    server, port = serve(mpid, "read", name=name, start=SPREAD)
    [job] = mpid.ps()["jobs"]
    [entry] = mpid.json("names")["names"]
    assert (entry["name"], entry["port"], entry["job"]) == (name, port, job["id"])
    assert mpid.run("mpictl", "names").stdout.splitlines()[1].startswith(r"a\x1b[2Jname ")
    steps = [f"{step}={name}" for step in ("publish", "unpublish", "lookup")]
    taken, not_own, found = mpid.run(MEET, "open", *steps, "show").stdout.splitlines()
    assert taken.startswith("SERVICE: ") and f"job {job['id']} has published" in taken
    assert not_own.startswith("SERVICE: ") and found == port

    mpid.run("mpictl", "shutdown")
    wait_until(lambda: mpid.json("names")["names"] == [entry])
    mpid.run("mpictl", "kill", job["id"])
    mpid.finish(server, status=1)
    assert mpid.json("names") == {"names": []}
    unknown, closed = mpid.run(MEET, steps[2], f"port={port}", "connect").stdout.splitlines()
    assert unknown.startswith("NAME: ") and "only where mpid's service runs" in unknown
    assert closed.startswith("PORT: ") and f"you have no job {job['id']}" in closed


def test_a_server_outlasts_its_clients_and_forgets_them(mpid):
    turn = ["accept", "exchange", "disconnect"]
    server, _ = serve(mpid, "read", *turn, "say=served", *turn * 3, "read")
    said = mpid.run(MEET, "lookup=service", "connect", env={"MPID_CONNECT_TIMEOUT": 1}).stdout
    assert said.startswith("PORT: ") and "within 1 s" in said
    server.stdin.write("\n")
    server.stdin.flush()
    client = [MEET, "lookup=service", "connect", "exchange", "disconnect"]
    mpid.run(*client)
    assert server.stdout.readline() == "served\n"
    for _ in range(3):
        mpid.run(*client, "crash", status=-9)
    wait_until(lambda: len(mpid.ps()["jobs"]) == 1)
    worker = mpid.ps()["jobs"][0]["nodes"][0]["worker_pid"]
    # Its rank's, mpid's, and the one that other jobs would call.
    wait_until(lambda: sum(file.startswith("socket:") for file in open_files(worker)) == 3)
    assert mpid.finish(server, input="\n").stderr == ""


@pytest.mark.parametrize(
    "end", [["close", "read"], [], ["crash"]], ids=["closed", "ended", "killed"]
)
def test_a_caller_hears_that_nobody_will_accept(mpid, end):
    server, port = serve(mpid, "read", *end)
    client = mpid.start(MEET, f"port={port}", "connect")
    calls = lambda: [rank["call"] for job in mpid.ps()["jobs"] for rank in job["ranks"]]  # noqa: E731
    wait_until(lambda: "MPI_Comm_connect" in calls())
    server.stdin.write("\n")
    server.stdin.flush()
    assert mpid.finish(client).stdout.startswith("PORT: ")


def test_a_job_that_dies_while_connected_leaves_no_other_waiting(mpid):
    server, _ = serve(mpid, "accept", "receive", start=["mpiexec"])
    mpid.run(MEET, "lookup=service", "connect", "crash", status=-9)
    assert "which ranks here were connected to" in mpid.finish(server, status=1).stderr


def test_a_job_that_survives_failures_gets_an_error_instead_and_serves_the_next(mpid):
    steps = ["accept", "receive", "accept", "work", "disconnect"]
    server, _ = serve(mpid, *steps, start=["mpiexec", "--survive"])
    mpid.run(MEET, "lookup=service", "connect", "crash", status=-9)
    assert "rank 0 of another world has failed" in server.stdout.readline()
    mpid.run(MEET, "lookup=service", "connect", "work", "disconnect")
    assert mpid.finish(server).stdout == ""


def test_two_jobs_join_over_a_socket(mpid):
    assert join([mpid, mpid], "work", "disconnect") == ["", ""]
