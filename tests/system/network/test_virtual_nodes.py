"""Lanes, the order of records, and round trips, between nodes on one machine."""

import pytest

from harness import NEWER_UCX, mpi_test, program

NETWORK = program("network")
RANDOM = mpi_test("random_program")


@pytest.fixture(params=["system-ucx", "newer-ucx"])
def ucx(request, mpid):
    if request.param == "newer-ucx":
        if not NEWER_UCX.exists():
            pytest.skip("./dev test fetches conda-forge's UCX if it finds micromamba")
        mpid.env["LD_LIBRARY_PATH"] = str(NEWER_UCX)


def counters(mpid, nodes, ranks, *command, **settings):
    """Runs a job, and returns the counters of its nodes and of its ranks."""
    result, job = mpid.run_counted("--virtual-nodes", nodes, "-n", ranks, *command, env=settings)
    assert result.stderr == ""
    return [[each["counters"] for each in job[kind]] for kind in ("nodes", "ranks")]


@pytest.mark.parametrize(("nodes", "ranks", "lanes"), [(2, 4, 2), (3, 9, 3)])
def test_each_lane_carries_its_ranks(mpid, progress, ucx, nodes, ranks, lanes):
    of_nodes, _ = counters(mpid, nodes, ranks, RANDOM, ranks, 40, MPID_LANES=lanes)

    assert [node["network_lanes"] for node in of_nodes] == [lanes] * nodes


def test_more_lanes_than_ranks_do_no_harm(mpid, progress):
    of_nodes, _ = counters(mpid, 2, 3, RANDOM, 3, 20, MPID_LANES=4)

    assert all(node["network_lanes"] >= 1 for node in of_nodes)


@pytest.mark.parametrize("threshold", ["1", "40k"])
def test_records_keep_their_order_when_short_ones_overtake_long_ones(
    mpid, progress, ucx, threshold
):
    # A block that goes by rendezvous arrives after the batches that were sent behind it.
    for command in ([RANDOM, 5, 40], [mpi_test("rma_accesses")]):
        of_nodes, _ = counters(mpid, 2, 4, *command, UCX_RNDV_THRESH=threshold)

        assert all(node["network_rendezvous"] > 0 for node in of_nodes)


def test_the_newer_ucx_is_the_one_that_is_loaded(mpid):
    if not NEWER_UCX.exists():
        pytest.skip("./dev test fetches conda-forge's UCX if it finds micromamba")
    script = f"{program('launched')} sum finalize && cat /proc/$PPID/maps"

    result = mpid.run(
        *("mpiexec", "--virtual-nodes", 2, "-n", 2, "sh", "-c", script),
        env={"LD_LIBRARY_PATH": NEWER_UCX},
    )

    assert f"{NEWER_UCX.resolve()}/libucp.so" in result.stdout


@pytest.mark.parametrize("size", [4, 8_000, 30_000])
def test_local_completion_and_lock_all_wait_for_no_other_node(mpid, progress, size):
    of_nodes, _ = counters(mpid, 3, 3, NETWORK, "local-completion", size)

    assert of_nodes[2]["network_bytes_received"] >= 2 * size


def test_short_messages_beyond_the_credit_do_not_each_take_a_round_trip(mpid, progress):
    _, of_ranks = counters(mpid, 2, 2, NETWORK, "backlog", 200_000)

    # About 135,000 are beyond it. Each that its own receive has to ask for takes the pipeline.
    assert of_ranks[0]["protocol_pipeline"] < 1000


@pytest.mark.unsanitized
def test_a_rank_with_more_peers_than_it_keeps_links_for_loses_no_account(mpid):
    _, of_ranks = counters(mpid, 2, 1100, NETWORK, "star", 12_000)

    assert of_ranks[0]["protocol_eager"] >= 4 * 1099
