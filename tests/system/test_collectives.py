"""Collectives whose promises span runs, or need unusual amounts of address space."""

import pytest

from harness import PROGRESS_MODES, program


def test_float_sum_has_the_same_bits_on_every_rank_in_every_run(mpid, nodes):
    lines = []
    for seed, mode in enumerate(2 * list(PROGRESS_MODES)):
        mpid.env["MPID_PROGRESS"] = mode
        lines += mpid.run("mpiexec", "-n", 7, program("repeatable_sum"), seed).stdout.splitlines()
    assert len(lines) == 7 * 2 * len(PROGRESS_MODES)
    assert len(set(lines)) == 1


@pytest.mark.parametrize(("mode", "node_count"), [("assisted", 1), ("daemon", 2)])
def test_gather_of_over_4_gib_is_right(mpid, mode, node_count):
    mpid.env["MPID_PROGRESS"] = mode
    mpid.use_nodes(node_count)
    mpid.run("mpiexec", "-n", 2, program("huge_gather"))
