"""The worker does the I/O, however it is confined, and every rank hears of what goes wrong."""

import array
import ctypes
import errno
import functools
import os
from pathlib import Path

import pytest

from harness import program, wait_until

MIB = 1 << 20
RANKS = 4
WRITE = ["mpiexec", "-n", RANKS, program("write_file")]
FAIL = program("fail_calls")


@functools.cache
def counting(size):
    return array.array("i", range(size // 4)).tobytes()


def errors_in(result, name):
    """How the lines of write_file start. Each must name the file."""
    lines = result.stdout.splitlines()
    assert all(f"'{name}'" in line for line in lines), lines
    return sorted(line.partition(":")[0] for line in lines)


def in_private_namespace(mpid, *options):
    confine = ["unshare", *options]
    if refusal := mpid.run(*confine, "true", status=None).stderr:
        pytest.skip(f"cannot make a namespace: {refusal}")
    return confine


def kernel_allows_io_uring():
    io_uring_setup = 425  # On every architecture.
    libc = ctypes.CDLL(None, use_errno=True)
    libc.syscall(io_uring_setup, 1, None)
    return ctypes.get_errno() == errno.EFAULT


def uses_io_uring(pid):
    targets = [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir() if path.exists()]
    return "anon_inode:[io_uring]" in targets


@pytest.mark.parametrize("denied", [None, "io_uring_setup"])
def test_data_reaches_the_file_while_every_rank_sleeps(mpid, progress, nodes, denied):
    os.mkfifo(mpid.folder / "signal")
    confine = [FAIL, errno.EPERM, denied] if denied else []
    launcher = mpid.start(*confine, *WRITE, "data", 32, "sleep")
    assert [launcher.stdout.readline() for _ in range(RANKS)] == ["started\n"] * RANKS

    expected = counting(32 * MIB)
    wait_until(lambda: (mpid.folder / "data").read_bytes() == expected)

    (job,) = mpid.ps()["jobs"]
    assert [rank["call"] for rank in job["ranks"]] == [None] * RANKS
    for node in job["nodes"]:
        assert uses_io_uring(node["worker_pid"]) == (not denied and kernel_allows_io_uring())
    with open(mpid.folder / "signal", "r+b", buffering=0):
        result = mpid.finish(launcher)
    assert (result.stdout, result.stderr) == ("", "")


def test_each_node_writes_its_share_in_large_requests(mpid, progress, nodes):
    _, job = mpid.run_counted(*WRITE[1:], "data", 8)

    assert len(job["nodes"]) == nodes
    for node in job["nodes"]:
        assert node["counters"]["file_bytes_written"] == 8 * MIB // nodes
        assert node["counters"]["file_writes"] <= 16 // nodes
    for rank in job["ranks"]:
        # Of write_file's three accesses, only the last is blocking and one run.
        assert rank["counters"]["file_requests_by_rank"] == (progress == "assisted")
        assert rank["counters"]["file_requests_by_worker"] >= 2 + (progress == "daemon")


def test_ranks_that_wait_move_their_own_slabs(mpid, progress, nodes):
    _, job = mpid.run_counted(*WRITE[1:], "data", 16, "slabs")

    assert (mpid.folder / "data").read_bytes() == counting(16 * MIB)
    by_servers = 0 if progress == "assisted" else 16 * MIB // nodes
    assert [node["counters"]["file_bytes_written"] for node in job["nodes"]] == [by_servers] * nodes


@pytest.mark.parametrize(
    "hint, nodes_that_write",
    [("romio_cb_write enable", 2), ("striping_unit 8388608", 1), ("striping_unit 262144", 0)],
)
def test_slabs_are_merged_on_request_or_where_nodes_share_a_stripe(mpid, hint, nodes_that_write):
    (mpid.folder / "hints").write_text(hint)

    _, job = mpid.run_counted(
        "--virtual-nodes", 2, "-x", "ROMIO_HINTS=hints", *WRITE[1:], "data", 4, "slabs"
    )

    assert (mpid.folder / "data").read_bytes() == counting(4 * MIB)
    written = [node["counters"]["file_bytes_written"] for node in job["nodes"]]
    assert len(written) - written.count(0) == nodes_that_write


@pytest.mark.parametrize(
    "confine",
    [
        pytest.param([program("deny_process_vm")], id="process_vm"),
        pytest.param([FAIL, errno.EPERM, "io_uring_enter"], id="io_uring_enter"),
    ],
)
def test_files_are_right_where_system_calls_are_denied(mpid, progress, nodes, confine):
    result = mpid.run(*confine, *WRITE, "data", 4)

    assert (result.stdout, result.stderr) == ("", "")
    assert (mpid.folder / "data").read_bytes() == counting(4 * MIB)


@pytest.mark.parametrize("how", ["interleaved", "slabs"])
def test_a_full_disk_is_reported_on_every_rank(mpid, progress, nodes, how):
    (mpid.folder / "small").mkdir()
    script = 'mount -t tmpfs -o size=3300k tmpfs small && exec "$@"'
    confine = in_private_namespace(mpid, "--map-root-user", "--mount")

    result = mpid.run(*confine, "sh", "-c", script, "sh", *WRITE, "small/data", 4, how)

    assert errors_in(result, "small/data") == ["write MPI_ERR_NO_SPACE"] * RANKS


def test_a_quota_is_reported_on_every_rank(mpid, nodes):
    result = mpid.run(FAIL, errno.EDQUOT, "io_uring_setup,pwrite", *WRITE, "data", 1)

    assert errors_in(result, "data") == ["write MPI_ERR_QUOTA"] * RANKS


def test_a_failed_flush_is_reported_by_sync_and_again_by_close(mpid, nodes):
    result = mpid.run(FAIL, errno.EIO, "fdatasync", *WRITE, "data", 1)

    assert errors_in(result, "data") == ["close MPI_ERR_IO"] * RANKS + ["sync MPI_ERR_IO"] * RANKS


def test_close_leaves_the_flush_to_the_kernel_on_request(mpid, nodes):
    (mpid.folder / "hints").write_text("mpid_flush_on_close false\n")

    result = mpid.run("env", "ROMIO_HINTS=hints", FAIL, errno.EIO, "fdatasync", *WRITE, "data", 1)

    assert errors_in(result, "data") == ["sync MPI_ERR_IO"] * RANKS
    assert (mpid.folder / "data").read_bytes() == counting(MIB)


def test_a_denied_access_is_reported_on_every_rank(mpid, nodes):
    (mpid.folder / "data").touch(mode=0o400)
    as_user = in_private_namespace(mpid, "--map-user=1000") if os.geteuid() == 0 else []

    result = mpid.run(*as_user, *WRITE, "data", 1)

    assert errors_in(result, "data") == ["open MPI_ERR_ACCESS"] * RANKS
