"""The random program with each protocol, without CMA, and as on a node of many cores."""

import pytest

from harness import mpi_test, program

RANDOM = mpi_test("random_program")
CHOSEN = ["pipeline", "cma", "shared_cma"]


def protocols_of(mpid, ranks, *command, **settings):
    """Runs a job, and returns the protocols that carried any of its messages."""
    result, job = mpid.run_counted("-n", ranks, *command, env=settings)
    assert result.stderr == ""
    return {
        name.removeprefix("protocol_")
        for rank in job["ranks"]
        for name, count in rank["counters"].items()
        if name.startswith("protocol_") and count > 0
    }


@pytest.mark.parametrize(("ranks", "cpus"), [(2, 2), (4, 1), (5, 128)])
@pytest.mark.parametrize("protocol", CHOSEN)
def test_each_protocol_can_be_forced(mpid, protocol, ranks, cpus):
    seed = 10 * ranks + CHOSEN.index(protocol)
    settings = {"MPID_PROTOCOL": protocol.replace("_", "-"), "MPID_ASSUME_CPUS": cpus}

    used = protocols_of(mpid, ranks, RANDOM, seed, 100, **settings)

    # Scattered data needs the pipeline, and only a plain receive can share its copy.
    unshared = {"cma"} if protocol == "shared_cma" else set()
    assert used == {"eager", "in_place", "pipeline", protocol} | unshared


@pytest.mark.parametrize("cpus", [1, 128])
def test_the_pipeline_serves_where_cma_is_denied(mpid, progress, cpus):
    denied = [program("deny_process_vm"), RANDOM, 2, 60]

    used = protocols_of(mpid, 3, *denied, MPID_PROTOCOL="cma", MPID_ASSUME_CPUS=cpus)

    assert {"eager", "pipeline"} <= used <= {"eager", "pipeline", "in_place"}


@pytest.mark.parametrize(("ranks", "rounds"), [(7, 40), (16, 12), (35, 4)])
def test_algorithms_for_ranks_with_cores_of_their_own(mpid, progress, nodes, ranks, rounds):
    assert "eager" in protocols_of(mpid, ranks, RANDOM, ranks, rounds, MPID_ASSUME_CPUS=128)


@pytest.mark.parametrize("cpus", [1, 128])
def test_a_node_keeps_little_memory_after_all_ranks_have_exchanged_long_messages(mpid, cpus):
    command = ["mpiexec", "-n", 64, program("exchange_with_all"), 100_000]

    result = mpid.run(*command, env={"MPID_ASSUME_CPUS": cpus})

    assert 1 <= int(result.stdout) <= 96  # MiB, where a round moves 400.


def test_two_threads_run_a_program_each(mpid, progress, nodes):
    assert "eager" in protocols_of(mpid, 3, RANDOM, 3, 40, "threads")
