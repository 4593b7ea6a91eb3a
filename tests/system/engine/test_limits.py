"""Past a limit, or when something runs out, the answer is an error that names the cause."""

import os
import re
import shutil

import pytest

from harness import program

EXHAUST = program("exhaust")
LAUNCHED = program("launched")
# Nobody else's processes count against its limit.
UNUSED_UID = 61207


def refusal(mpid, what, *wrapper):
    """How many the program got, and the error then. The job goes on, and ends well."""
    result = mpid.run(*wrapper, "mpiexec", "-n", 2, EXHAUST, what)
    assert result.stderr == ""
    count, error = result.stdout.split(maxsplit=1)
    return int(count), error


def test_datatypes_nest_2048_deep(mpid):
    depth, error = refusal(mpid, "depth")
    assert depth == 2048
    assert "2048" in error


def test_shared_memory_runs_out(mpid, progress):
    mpid.env["MPID_SEGMENT_MIB"] = "64"  # The program may have half.
    count, error = refusal(mpid, "requests")
    assert count > 50_000
    assert error.endswith("raise MPID_SEGMENT_MIB\n")


@pytest.mark.unsanitized
def test_all_memory_runs_out(mpid):
    mebibytes, error = refusal(mpid, "memory", "prlimit", f"--as={1 << 29}")
    assert mebibytes > 400
    assert error.startswith("out of memory")


@pytest.mark.unsanitized
def test_descriptors_run_out(mpid, progress):
    count, error = refusal(mpid, "files", "prlimit", "--nofile=128")
    assert count > 50
    assert "Too many open files" in error


@pytest.mark.unsanitized
def test_a_segment_that_cannot_be_mapped_is_named(mpid):
    command = ["prlimit", f"--as={1 << 30}", "mpiexec", "-n", 2, LAUNCHED, "finalize"]
    result = mpid.run(*command, env={"MPID_SEGMENT_MIB": 2048}, status=1)
    assert "raise ulimit -v, or lower MPID_SEGMENT_MIB" in result.stderr


def test_too_many_ranks_are_refused(mpid):
    result = mpid.run("mpiexec", "-n", 1 << 20, "true", ":", "true", status=2)
    assert result.stderr == "mpiexec: a job has at most 1048576 ranks, not 1048577\n"


@pytest.mark.unsanitized
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_processes_run_out_at_any_step_of_a_launch(mpid, processes):
    shutil.copytree(mpid.prefix, mpid.folder / "mpid", symlinks=True)
    shutil.copy(LAUNCHED, mpid.folder)
    mpid.folder.parent.chmod(0o755)
    user = ["setpriv", f"--reuid={UNUSED_UID}", f"--regid={UNUSED_UID}", "--clear-groups"]
    for most in range(1, 12):
        job = ["mpid/bin/mpiexec", "-n", 12, "./launched", "sum", "finalize"]
        result = mpid.run(*user, "prlimit", f"--nproc={most}", *job, status=None, timeout=20)
        assert result.returncode in (1, 126), result.stderr
        assert re.match(r"mpiexec: .*Resource temporarily unavailable", result.stderr)
        processes.gone_within(5)
        processes.reap()
