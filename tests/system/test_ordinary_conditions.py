"""Jobs run under the redirections and limits that batch scripts and sites really have."""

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
