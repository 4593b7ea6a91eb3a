"""Jobs on links that are slow, crowded or cut for a while."""

import contextlib
import time

import pytest

from cluster import HOSTS, PROGRAMS, Cluster, why_not
from harness import PROGRESS_MODES
from service import Service

NETWORK = PROGRAMS / "network"
MIB = 1 << 20


@pytest.fixture(scope="module")
def hosts():
    if reason := why_not():
        pytest.skip(reason)
    with contextlib.closing(Cluster()) as cluster:
        Service(cluster).start()
        yield cluster


@pytest.fixture(params=PROGRESS_MODES)
def alice(request, hosts):
    shell = hosts.shell("node1", "alice")
    shell.env["MPID_PROGRESS"] = request.param
    return shell


def test_short_messages_pass_a_long_one_on_a_slow_link(hosts, alice):
    with hosts.slowed("20mbit"):
        result = alice.run("mpiexec", "-H", "node1:2,node2:2", NETWORK, "passing", 4 * MIB)

    assert result.stderr == ""


@pytest.mark.parametrize("options", [[], ["--survive"]])
def test_a_link_that_is_busy_for_longer_than_the_time_out_loses_no_node(hosts, alice, options):
    job = ["mpiexec", "--node-timeout", 1, *options, "-H", "node1,node2:4", NETWORK]

    with hosts.slowed("40mbit"):
        result = alice.run(*job, "incast", 3 * MIB)

    assert result.stderr == ""


def test_an_incast_on_a_slow_link_takes_little_memory(hosts, alice):
    with hosts.slowed("1gbit"):
        result = alice.run("mpiexec", "-H", "node1,node2:12,node3:12", NETWORK, "incast", 4 * MIB)

    worker, segment = map(int, result.stdout.split())
    # MiB, where 96 are under way at once.
    assert 1 <= worker <= 48
    assert segment <= 24


@pytest.mark.parametrize("options", [[], ["--survive"]])
def test_an_outage_shorter_than_the_time_out_is_survived(hosts, alice, options):
    steps = ["sum", "pid", "read", "sum", "finalize"]
    job = alice.start(
        *("mpiexec", "--node-timeout", 4, *options, "-H", ",".join(HOSTS)),
        *(PROGRAMS / "launched", *steps),
    )
    assert all(job.stdout.readline() for _ in HOSTS), job.stderr.read()

    with hosts.cut("node2", ["node1", "node3"]):
        job.stdin.close()
        time.sleep(3.5)  # Not for an event: this is the outage.

    job.stdin = None
    assert alice.finish(job).stderr == ""


def test_nodes_with_different_numbers_of_lanes_talk(alice):
    job = ["-H", "node1:2,node2:64", PROGRAMS / "exchange_with_all", 20_000]

    result, record = alice.run_counted(*job)

    assert result.stderr == ""
    assert [node["counters"]["network_lanes"] for node in record["nodes"]] == [1, 2]


def test_each_link_says_what_it_uses_if_asked(alice):
    job = ["-H", "node1,node2", PROGRAMS / "launched", "sum", "finalize"]

    result = alice.run("mpiexec", "--report-links", *job)

    assert sorted(result.stderr.splitlines()) == [
        "mpiexec: lane 0 of node1 sends to node2 by tcp/eth0",
        "mpiexec: lane 0 of node2 sends to node1 by tcp/eth0",
    ]
