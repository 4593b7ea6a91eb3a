"""Spawning, names and ports on a cluster: what the service allows, and what it refuses."""

import base64
import json

from cluster import PROGRAMS, UIDS
from harness import wait_until
from meeting import join, serve

MEET = PROGRAMS / "meet"
OF_A_JOB = ("mpiexec", "mpid-worker", "meet")


def shell_of(cluster, host, user):
    shell = cluster.shell(host, user)
    # The test programs look for the library beside the place where they were built.
    shell.env["LD_LIBRARY_PATH"] = f"{shell.prefix}/lib"
    return shell


def names(shell):
    return sorted((entry["name"], entry["uid"]) for entry in shell.json("names")["names"])


def test_a_users_jobs_meet_and_spawn_across_hosts(service):
    service.start()
    first, second, third = (shell_of(service.cluster, f"node{n}", "alice") for n in (1, 2, 3))
    last = ["accept", "work", "disconnect"]
    server, _ = serve(first, "accept", "merge=0", "say=merged", *last, meet=MEET)
    # These two first meet on one host, where they need no network.
    partner = first.start(MEET, "lookup=service", "connect", "merge=1", *last)
    assert server.stdout.readline() == "merged\n"
    service.start("node1")
    wait_until(lambda: names(second))
    client = [
        "mpiexec",
        "-H",
        "node3,node1",
        MEET,
        "lookup=service",
        "connect",
        "work",
        "disconnect",
    ]

    results = [second.run(*client), first.finish(server), first.finish(partner)]
    assert [result.stdout + result.stderr for result in results] == [""] * 3
    assert join([first, third], "exchange", "disconnect", meet=MEET) == ["", ""]

    steps = ["host=node1,node2", "spawn=3", "work", "disconnect", "host=nowhere.invalid", "spawn=1"]
    said = third.run(MEET, *steps, "--", "work", "identify", "disconnect").stdout.splitlines()
    *children, error = sorted(said)
    assert children == [f"{rank} of program 0 on node{n}" for rank, n in enumerate("121")]
    assert error.startswith("SPAWN: ") and "nowhere.invalid" in error

    steps = ["spawn=2", "receive", "--", "abort=5", "receive"]
    failed = first.run("mpiexec", "-n", 1, "-H", "node1,node2,node3", MEET, *steps, status=5)
    assert "in spawned world 1: rank 0 on node2 aborted the job with code 5" in failed.stderr
    service.cluster.wait_until_none(*OF_A_JOB)


def test_nobody_connects_to_anothers_job_or_touches_anothers_names(service):
    service.start()
    cluster = service.cluster
    alice = shell_of(cluster, "node1", "alice")
    server, port = serve(alice, "accept", "exchange", "disconnect", meet=MEET)
    steps = ["lookup=service", f"port={port}", "connect", "unpublish=service", "publish=service"]
    # Carol is an administrator.
    for host, user in ("node1", "bob"), ("node2", "bob"), ("node2", "carol"), ("node1", "root"):
        unknown, refused, kept = shell_of(cluster, host, user).run(MEET, *steps).stdout.splitlines()
        assert unknown.startswith("NAME: ") and "no job of yours has published" in unknown
        assert refused.startswith("PORT: ") and "you have no job" in refused
        assert kept.startswith("SERVICE: ")

    bob = shell_of(cluster, "node2", "bob")
    assert names(bob) == []
    _, own_port = serve(bob, "read", meet=MEET)
    assert bob.run(MEET, "lookup=service", "show").stdout.strip() == own_port
    entries = [("service", UIDS[user]) for user in ("alice", "bob")]
    assert names(cluster.shell("node3", "alice")) + names(bob) == entries
    for administrator in "carol", "root":
        assert names(cluster.shell("node3", administrator)) == entries

    as_alice = {"forwarded": {"uid": UIDS["alice"], "administrator": True}}
    listed = json.loads(service.call("node1", "bob", "ListNames", as_alice).stdout)
    assert [entry["uid"] for entry in listed["names"]] == [UIDS["bob"]]
    query = {"query": {"port": base64.b64encode(port.encode()).decode()}}
    assert (
        "you have no job" in service.call("node1", "bob", "FindPort", query | as_alice, None).stderr
    )
    assert join([alice, shell_of(cluster, "node1", "bob")], meet=MEET) == ["not joined\n"] * 2

    client = shell_of(cluster, "node3", "alice")
    assert client.run(MEET, "lookup=service", "connect", "exchange", "disconnect").stdout == ""
    assert alice.finish(server).stdout == ""


def test_roots_jobs_meet_across_hosts_only_where_root_may_start_them(service):
    service.start()
    here, there = (shell_of(service.cluster, host, "root") for host in ("node1", "node2"))
    server, port = serve(here, "accept", "disconnect", meet=MEET)
    assert "allow_root_jobs is not set" in there.run(MEET, f"port={port}", "connect").stdout
    service.start("node1", allow_root_jobs=True)
    service.await_log("node1", "is on this node")
    assert there.run(MEET, f"port={port}", "connect", "disconnect").stdout == ""
    here.finish(server)


def test_without_the_service_jobs_on_other_hosts_are_told_why_they_cannot_meet(cluster):
    _, port = serve(shell_of(cluster, "node1", "alice"), "read", meet=MEET)
    steps = ["lookup=service", f"port={port}", "connect"]
    said = shell_of(cluster, "node2", "alice").run(MEET, *steps).stdout.splitlines()
    assert [line.partition(":")[0] for line in said] == ["NAME", "PORT"]
    assert all("only where mpid's service runs" in line for line in said)
