"""Jobs run under the redirections and limits that batch scripts and sites really have."""

import os
from pathlib import Path

import pytest

from harness import program

HABITS = program("habits")


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_rank_may_have_standard_streams_closed(mpid, progress, closed):
    rank = ["sh", "-c", f'exec "$0" print {closed}', HABITS]
    for command in (["mpiexec", "-n", 2, *rank], rank):
        assert mpid.run(*command).stderr == ""
        assert (mpid.folder / "data").read_bytes() == b""


@pytest.mark.unsanitized
def test_each_rank_may_have_as_many_files_open_as_its_own_limit_allows(mpid, progress, nodes):
    assert mpid.run("prlimit", "--nofile=256", "mpiexec", "-n", 4, HABITS, "files").stderr == ""


@pytest.mark.parametrize("limit", ["--fsize=65536", "--fsize=65536:", f"--fsize={5 << 30}"])
def test_a_limit_on_the_size_of_files_does_not_limit_memory(mpid, progress, nodes, limit):
    segments = Path("/proc/sysvipc/shm").read_text()
    assert mpid.run("prlimit", limit, "mpiexec", "-n", 4, HABITS, "memory").stderr == ""
    assert Path("/proc/sysvipc/shm").read_text() == segments


def test_a_rank_may_have_a_lower_limit_on_files_than_its_job(mpid, progress):
    assert mpid.run("mpiexec", "-n", 2, "prlimit", "--fsize=0", HABITS, "memory").stderr == ""


def test_blocks_of_the_programs_leave_the_engine_its_memory(mpid, progress):
    result = mpid.run("mpiexec", "-n", 2, HABITS, "hoard", env={"MPID_SEGMENT_MIB": 64})
    assert result.stderr == ""


@pytest.mark.unsanitized
@pytest.mark.skipif(os.geteuid() != 0, reason="only root may lock so much")
@pytest.mark.parametrize("when", ["lock-first", "lock-later"])
def test_mlockall_makes_no_unused_shared_memory_resident(mpid, progress, when):
    # The limit only bounds what a failure takes.
    result = mpid.run("mpiexec", "-n", 2, HABITS, when, env={"MPID_SEGMENT_MIB": 2048})
    assert [int(mib) < 64 for mib in result.stdout.split()] == [True, True]
