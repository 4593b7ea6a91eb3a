"""The random program with each protocol, without CMA, and as on a node of many cores."""

import pytest

from harness import mpi_test, program

RANDOM = mpi_test("random_program")
CHOSEN = ["pipeline", "cma", "shared_cma"]
ONE_CORE = "core:1 pu:1"
LARGE = "package:2 numa:1 l3:8 core:8 pu:1"
# Caches and sockets that do not divide evenly among the ranks or the tree's branches.
ODD = "package:2 numa:1 l3:7 core:3 pu:1"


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


@pytest.mark.parametrize(("ranks", "machine"), [(2, "core:2 pu:1"), (4, ONE_CORE), (5, LARGE)])
@pytest.mark.parametrize("protocol", CHOSEN)
def test_each_protocol_can_be_forced(mpid, protocol, ranks, machine):
    seed = 10 * ranks + CHOSEN.index(protocol)
    settings = {"MPID_PROTOCOL": protocol.replace("_", "-"), "MPID_ASSUME_TOPOLOGY": machine}

    used = protocols_of(mpid, ranks, RANDOM, seed, 100, **settings)

    # Scattered data needs the pipeline, and only a plain receive can share its copy.
    unshared = {"cma"} if protocol == "shared_cma" else set()
    assert used == {"eager", "in_place", "pipeline", protocol} | unshared


@pytest.mark.parametrize("machine", [ONE_CORE, LARGE])
def test_the_pipeline_serves_where_cma_is_denied(mpid, progress, machine):
    denied = [program("deny_process_vm"), RANDOM, 2, 60]

    used = protocols_of(mpid, 3, *denied, MPID_PROTOCOL="cma", MPID_ASSUME_TOPOLOGY=machine)

    assert {"eager", "pipeline"} <= used <= {"eager", "pipeline", "in_place"}


@pytest.mark.parametrize(
    ("ranks", "rounds", "machine"), [(7, 40, LARGE), (16, 12, LARGE), (35, 4, ODD), (128, 1, LARGE)]
)
def test_algorithms_for_ranks_with_cores_of_their_own(
    mpid, progress, nodes, ranks, rounds, machine
):
    assert "eager" in protocols_of(mpid, ranks, RANDOM, ranks, rounds, MPID_ASSUME_TOPOLOGY=machine)


def test_long_messages_can_be_forced_to_be_eager(mpid, progress):
    command = [program("exchange_with_all"), 100_000]

    assert protocols_of(mpid, 3, *command, MPID_PROTOCOL="eager") == {"eager"}
    assert "eager" in protocols_of(mpid, 4, RANDOM, 4, 60, MPID_PROTOCOL="eager")


def test_a_made_up_machine_that_makes_no_sense_is_named(mpid):
    result = mpid.run("mpiexec", "-n", 2, RANDOM, env={"MPID_ASSUME_TOPOLOGY": "big"}, status=1)

    assert "MPID_ASSUME_TOPOLOGY is 'big'" in result.stderr


@pytest.mark.parametrize("protocol", ["auto", "pipeline"])
@pytest.mark.parametrize("machine", [ONE_CORE, LARGE])
def test_a_node_keeps_little_memory_after_all_ranks_have_exchanged_long_messages(
    mpid, progress, machine, protocol
):
    command = ["mpiexec", "-n", 64, program("exchange_with_all"), 100_000]

    result = mpid.run(*command, env={"MPID_ASSUME_TOPOLOGY": machine, "MPID_PROTOCOL": protocol})

    # MiB, where a round moves 400. Where all of it takes the pipeline, some is in flight.
    assert 1 <= int(result.stdout) <= (64 if (progress, protocol) == ("assisted", "auto") else 128)


@pytest.mark.parametrize("size", [100, 16_000, 30_000])
def test_a_small_segment_slows_an_exchange_and_ends_nothing(mpid, progress, size):
    command = ["mpiexec", "-n", 32, program("exchange_with_all"), size]

    result = mpid.run(*command, env={"MPID_SEGMENT_MIB": 16, "MPID_PROTOCOL": "pipeline"})

    assert result.stderr == ""


def test_two_threads_run_a_program_each(mpid, progress, nodes):
    assert "eager" in protocols_of(mpid, 3, RANDOM, 3, 40, "threads")
