"""Messages beyond 32-bit sizes, and transfers in flight while a rank forks."""

import pytest

from harness import program


@pytest.mark.timeout(400)
def test_message_of_3_gib_is_right(mpid, progress, nodes):
    assert (
        mpid.run("mpiexec", "-n", 2, program("large_transfers"), "huge", timeout=300).stderr == ""
    )


def test_fork_and_system_do_not_disturb_transfers(mpid, progress, nodes):
    assert mpid.run("mpiexec", "-n", 2, program("large_transfers"), "fork").stderr == ""
