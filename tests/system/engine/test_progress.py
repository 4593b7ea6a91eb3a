"""Transfers end without their ranks' help, and the counters say who did the work and where."""

import os

import pytest

from harness import mpi_test, program

MIB = 1 << 20


@pytest.mark.parametrize("size", [8, 16 * MIB])
@pytest.mark.parametrize(
    "scene", ["sender-sleeps", "receiver-is-stopped", "both-sleep", "target-is-stopped"]
)
def test_transfer_ends_while_one_side_is_outside_mpi(mpid, progress, nodes, scene, size):
    os.mkfifo(mpid.folder / "signal")

    assert mpid.run("mpiexec", "-n", 2, program("absent_peer"), scene, size).stderr == ""


def test_in_daemon_mode_no_rank_matches_a_message_or_runs_a_step(mpid, nodes):
    _, job = mpid.run_counted("-n", 4, program("traffic"), env={"MPID_PROGRESS": "daemon"})

    assert len(job["ranks"]) == 4
    for rank in job["ranks"]:
        counters = rank["counters"]
        assert (counters["matches_by_rank"], counters["steps_by_rank"]) == (0, 0)
        assert counters["matches_by_worker"] >= 200
        assert counters["steps_by_worker"] > 0


def test_in_daemon_mode_the_worker_serves_every_one_sided_operation(mpid, nodes):
    _, job = mpid.run_counted("-n", 4, mpi_test("rma_atomics"), env={"MPID_PROGRESS": "daemon"})

    counters = [rank["counters"] for rank in job["ranks"]]
    assert [each["rma_operations_by_rank"] for each in counters] == [0] * 4
    assert sum(each["rma_operations_by_worker"] for each in counters) > 7200


@pytest.mark.parametrize(("name", "ranks"), [("message_order", 5), ("rma_atomics", 4)])
def test_endpoints_may_be_shared_out_over_two_progress_threads(mpid, progress, nodes, name, ranks):
    result = mpid.run("mpiexec", "-n", ranks, mpi_test(name), env={"MPID_PROGRESS_THREADS": 2})

    assert result.stderr == ""


def test_by_default_ranks_help(mpid):
    _, job = mpid.run_counted("-n", 2, program("traffic"))

    for rank in job["ranks"]:
        assert rank["counters"]["matches_by_rank"] > 0
        assert rank["counters"]["steps_by_rank"] > 0


def test_bytes_between_virtual_nodes_cross_the_network(mpid, progress):
    _, job = mpid.run_counted("--virtual-nodes", 2, "-n", 2, program("traffic"))

    assert len(job["nodes"]) == 2
    for node in job["nodes"]:
        assert node["counters"]["network_bytes_sent"] > 20 * MIB
        assert node["counters"]["network_bytes_received"] > 20 * MIB


def test_bytes_within_a_node_do_not(mpid):
    _, job = mpid.run_counted("-n", 2, program("traffic"))

    (node,) = job["nodes"]
    assert node["counters"]["network_bytes_sent"] == 0
    assert node["counters"]["network_bytes_received"] == 0
