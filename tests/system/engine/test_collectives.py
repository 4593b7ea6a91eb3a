"""Collectives whose promises span runs, or need unusual amounts of address space."""

import pytest

from harness import PROGRESS_MODES, program


@pytest.mark.parametrize(
    ("ranks", "machine"), [(7, ""), (70, "core:1 pu:1"), (29, "package:2 numa:1 l3:5 core:3 pu:1")]
)
def test_float_sum_has_the_same_bits_on_every_rank_in_every_run(mpid, nodes, ranks, machine):
    mpid.env["MPID_ASSUME_TOPOLOGY"] = machine
    command = ["mpiexec", "-n", ranks, program("repeatable_sum")]
    lines = []
    for seed, mode in enumerate(2 * list(PROGRESS_MODES)):
        mpid.env["MPID_PROGRESS"] = mode
        lines += mpid.run(*command, seed).stdout.splitlines()
    assert len(lines) == ranks * 2 * len(PROGRESS_MODES)
    assert len(set(lines)) == 1


@pytest.mark.parametrize(("mode", "node_count"), [("assisted", 1), ("daemon", 2)])
def test_gather_of_over_4_gib_is_right(mpid, mode, node_count):
    mpid.env["MPID_PROGRESS"] = mode
    mpid.use_nodes(node_count)
    mpid.run("mpiexec", "-n", 2, program("huge_gather"))
