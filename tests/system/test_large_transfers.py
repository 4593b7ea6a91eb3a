"""Messages beyond 32-bit sizes, transfers in flight while a rank forks, and huge pages."""

from pathlib import Path

import pytest

from harness import program

HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")
on_request = pytest.mark.skipif(
    not HUGE_PAGES.exists() or "[madvise]" not in HUGE_PAGES.read_text(),
    reason="this system does not give huge pages on request",
)


@pytest.mark.timeout(400)
def test_message_of_3_gib_is_right(mpid, progress, nodes):
    assert (
        mpid.run("mpiexec", "-n", 2, program("large_transfers"), "huge", timeout=300).stderr == ""
    )


def test_fork_and_system_do_not_disturb_transfers(mpid, progress, nodes):
    assert mpid.run("mpiexec", "-n", 2, program("large_transfers"), "fork").stderr == ""


@on_request
def test_the_inside_of_a_buffer_in_frequent_use_moves_into_huge_pages(mpid, progress, nodes):
    result = mpid.run("mpiexec", "-n", 2, program("reused_buffers"))

    assert result.stdout.splitlines() == ["0 4096"] * 6


@on_request
def test_huge_pages_can_be_refused(mpid):
    result = mpid.run(
        "mpiexec", "-n", 2, program("reused_buffers"), env={"MPID_HUGE_PAGES": "never"}
    )

    assert result.stdout.splitlines() == ["0 0"] * 6
