"""mpictl looks into a running job, and back at those that have ended."""

import json
import os
import pty
import re
import signal

import pytest

from cluster import PROGRAMS
from harness import program, wait_until

HANG = program("hang")
MIB = 1 << 20


def start(mpid, ranks, scene, waiting, *options, path=HANG, seconds=0.1):
    """Returns the launcher and the job's id, once the ranks `waiting` sleep in MPI."""
    launcher = mpid.start("mpiexec", *options, "-n", ranks, path, scene)
    job = wait_until(lambda: mpid.ps()["jobs"])[0]["id"]

    def sleepers():
        ranks = mpid.json("why", job)["ranks"]
        return [r["rank"] for r in ranks if any(w["seconds"] > seconds for w in r["waits"])]

    wait_until(lambda: sleepers() == waiting)
    return launcher, job


def table(shell, *arguments):
    lines = shell.run("mpictl", *arguments).stdout.splitlines()
    return [re.split(r"  +", line) for line in lines]


def test_queues_and_traffic_of_a_rank_that_is_outside_mpi(mpid, progress, nodes):
    launcher, job = start(mpid, 2, "queues", [1])
    type_id = int(launcher.stdout.readline())
    world = "MPI_COMM_WORLD"

    rows = table(mpid, "queues", "--limit", 2)

    assert rows[:5] == [
        ["RANK", "QUEUE", "OPERATION", "PEER", "TAG", "BYTES", "COMMUNICATOR", "NOTES"],
        ["0", "posted", "receive", "any", "10", "4", world, '"early\\x1b"'],
        ["0", "unexpected", "message", "1", "20", "4", world, "-"],
        ["0", "unexpected", "message", "1", "21", "4", world, "-"],
        ["0", "unexpected", "(1 not listed)", "-", "-", "-", "-", "-"],
    ]
    assert ["0", "pending", "send", "1", "11", str(MIB), world, "-"] in rows
    assert ["0", "pending", "MPI_Barrier", "-", "-", "-", world, "-"] in rows
    notes = f"awaited, type {type_id} MPI_INT"
    assert ["1", "posted", "receive", "0", "30", "4", world, notes] in rows
    (first,) = mpid.json("queues", job, "--ranks", 0)["ranks"]
    assert first["posted"]["operations"][0]["request"] == "early\x1b"
    assert [message["tag"] for message in first["unexpected"]["operations"]] == [20, 21, 22]

    assert table(mpid, "traffic") == [
        ["FROM", "TO", "MESSAGES", "BYTES"],
        ["0", "1", "1", "4"],
        ["1", "0", "1001", str(4000 + MIB)],
    ]
    assert mpid.json("traffic")["ranks"][1]["received"] == [
        {"from": {"world": 0, "rank": 0}, "messages": 1, "bytes": 4}
    ]


@pytest.mark.unsanitized
def test_why_and_stacks_point_at_the_rank_that_holds_up_the_others(mpid, nodes):
    launcher, job = start(mpid, 4, "slow", [1, 2, 3], seconds=0.7)

    assert mpid.run("mpictl", "why").stdout.splitlines() == [
        "the job is running",
        "  rank 0: running outside MPI",
        "  ranks 1-2: MPI_Barrier on MPI_COMM_WORLD, waiting for ranks 0,3",
        "  rank 3: MPI_Recv from rank 0, tag 2, on MPI_COMM_WORLD",
        "  held up by rank 0",
    ]
    why = mpid.json("why")
    assert why["held_up_by"] == why["ranks"][3]["waits_for"] == [{"world": 0, "rank": 0}]
    edges = re.findall(r'"(\d)" -> "(\d)"', mpid.run("mpictl", "why", "--dot").stdout)
    assert edges == [("1", "0"), ("1", "3"), ("3", "0")]

    tree = mpid.run("mpictl", "stacks").stdout
    assert re.match(r"ranks 0-3\n  main\b", tree), tree
    assert re.search(r"rank 0\n(.*\n)? +Pause\b", tree), tree
    assert re.search(r"ranks 1-2\n(.*\n)? +MPI_Barrier\n +rank 3\n(.*\n)* +MPI_Recv\n$", tree), tree
    assert "_start" in mpid.run("mpictl", "stacks", "--full").stdout
    (first,) = mpid.json("stacks", "--ranks", 0)["ranks"]
    assert "Pause" in [frame["function"] for frame in first["threads"][0]["frames"]]

    mpid.run("mpictl", "signal", job, "sigusr1", "--ranks", 0)
    assert mpid.finish(launcher).stderr == ""


def test_a_graph_escapes_names(mpid):
    start(mpid, 2, "names", [0, 1], "--on-deadlock=ignore")

    graph = mpid.run("mpictl", "why", "--dot").stdout

    assert r"\"grid\\x0a\\x1b[2J\"\\\"" in graph
    label = r'  "\d" \[label="([^"\\]|\\.)*"(, color=red)?\];'
    assert all(re.fullmatch(rf'{label}|  "\d" -> "\d";', line) for line in graph.split("\n")[2:-2])


def test_top_shows_who_is_in_mpi_and_what_they_send(mpid, nodes):
    launcher, job = start(mpid, 3, "busy", [])
    wait_until(lambda: len(table(mpid, "traffic")) == 3)

    first, idle, last = mpid.json("top", "--interval", 0.5)["ranks"]

    assert idle["share_in_mpi"] == idle["sent_per_second"]["messages"] == 0
    for rank in first, last:
        assert rank["share_in_mpi"] == rank["share_of_call"]["MPI_Sendrecv_replace"] > 0.5
        sent = rank["sent_per_second"]
        assert sent["messages"] > 0
        assert sent["bytes"] == pytest.approx(1000 * sent["messages"], rel=0.1)
    assert first["sent_per_second"] == last["received_per_second"]

    screen, terminal = pty.openpty()
    live = mpid.start("mpictl", "top", "-d", 0.1, stdout=terminal)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as output:
        shown = b""
        while shown.count(b"\033[2JRANK") < 2:
            shown += output.read(4096)
        mpid.run("mpictl", "kill", job)
        assert live.wait(30) == 0
    mpid.finish(launcher, status=1)


def test_a_node_that_does_not_answer_is_named_and_the_rest_is_shown(mpid):
    _, job = start(mpid, 2, "slow", [1], "--virtual-nodes", 2)
    node = mpid.ps()["jobs"][0]["nodes"][1]
    os.kill(node["worker_pid"], signal.SIGSTOP)
    try:
        result = mpid.run("mpictl", "why", "--json", job)
    finally:
        os.kill(node["worker_pid"], signal.SIGCONT)

    assert result.stderr == f"mpictl: {node['host']}: the job's worker does not answer\n"
    assert [rank["rank"] for rank in json.loads(result.stdout)["ranks"]] == [0]


def test_mistakes_are_named(mpid):
    def error(*arguments):
        result = mpid.run("mpictl", *arguments, status=None)
        assert result.returncode != 0 and result.stdout == ""
        return result.stderr

    assert "no job is running" in error("why")
    _, job = start(mpid, 2, "slow", [1])
    assert "no job 00000001" in error("queues", "1")
    assert "not a job's id" in error("signal", "", "KILL")
    assert "not a signal" in error("signal", job, "0")
    assert "names no rank" in error("signal", job, "KILL", "--ranks", "")
    assert "not a list of ranks" in error("signal", job, "KILL", "--ranks", "1-0")
    assert "none of those ranks" in error("stacks", "--ranks", "2-9")
    mpid.start("mpiexec", HANG, "slow")
    wait_until(lambda: len(mpid.ps()["jobs"]) == 2)
    assert job in error("top")


def test_finished_jobs_are_listed_with_their_causes(mpid):
    start(mpid, 2, "slow", [1])  # It keeps the daemon alive.
    mpid.run("mpiexec", "-n", 2, "true", "a\nb")
    mpid.run("mpiexec", "sh", "-c", "exit 3", status=3)
    mpid.run("mpiexec", "--timeout", 1, "sleep", 100, status=124)

    def three():
        jobs = mpid.json("finished")["jobs"]
        return len(jobs) == 3 and jobs

    good, bad, late = wait_until(three)

    assert (good["size"], good["exit_status"], good["causes"]) == (2, 0, [])
    assert bad["exit_status"] == 3 and "exited with status 3" in bad["causes"][0]
    assert (late["exit_status"], late["causes"]) == (
        124,
        ["the job was ended at its time limit of 1 s"],
    )
    assert table(mpid, "finished")[1][-3:] == ["0", "true a\\x0ab", "-"]


def scrape(shell):
    script = (
        "exec 3<>/dev/tcp/127.0.0.1/9470;"
        r" printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3; cat <&3"
    )
    result = shell.run("bash", "-c", script, status=None)
    return {
        name: float(value) for name, value in re.findall(r"(?m)^(mpid_\w+) (\S+)$", result.stdout)
    }


def test_the_service_shows_a_job_from_any_node_to_its_owner_and_to_administrators(service):
    service.start("node1", metrics_port=9470)
    service.start("node2", "node3")
    alice = service.shell("node1", "alice")
    launcher, job = start(
        alice, 2, "receive-cycle", [0, 1], "-H", "node1,node2", path=PROGRAMS / "hang"
    )
    assert launcher.stderr.readline().startswith("deadlock")

    for user in "alice", "carol", "root":
        assert service.shell("node3", user).json("why", job)["verdict"] == "deadlock"
    stacks = service.shell("node3", "alice").run("mpictl", "stacks").stdout
    assert stacks.startswith("ranks 0-1\n") and stacks.endswith("MPI_Recv\n")
    for host in "node1", "node3":
        for words in ["why"], ["queues"], ["stacks"], ["traffic"], ["top"], ["signal", "KILL"]:
            refused = service.shell(host, "bob").run("mpictl", words[0], job, *words[1:], status=1)
            assert refused.stderr == f"mpictl: you have no job {job}\n"
    metrics = scrape(alice)
    assert [metrics[f"mpid_{name}"] for name in ("jobs", "ranks_in_mpi", "deadlocks_total")] == [
        1
    ] * 3
    assert scrape(service.shell("node2")) == {}

    service.shell("node3", "alice").run("mpictl", "signal", job, "TERM", "--ranks", 1)

    alice.finish(launcher, status=128 + signal.SIGTERM)
    (ended,) = wait_until(lambda: service.shell("node3", "alice").json("finished")["jobs"])
    assert ended["id"] == job and "rank 1 on node2 was killed by signal 15" in ended["causes"][0]
    assert service.shell("node3", "bob").json("finished")["jobs"] == []
    assert table(service.shell("node2"), "finished")[1][:2] == [job, "alice"]
    metrics = scrape(alice)
    assert (metrics["mpid_jobs"], metrics["mpid_jobs_failed_total"]) == (0, 1)
    assert metrics["mpid_deadlocks_total"] == 1
