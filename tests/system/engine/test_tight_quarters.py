"""Jobs stay right and quiet where a container restricts them, and within bounds under a flood."""

import sys
import time

import pytest

from harness import mpi_test, program, wait_until
from processes import memory_of

MIB = 1 << 20
DENY = program("deny_process_vm")
TRAFFIC = program("traffic")


def test_dev_shm_of_one_mebibyte_is_enough(mpid, progress, nodes):
    script = 'mount -t tmpfs -o size=1m tmpfs /dev/shm && exec "$@"'
    confine = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if refusal := mpid.run(*confine, "true", status=None).stderr:
        pytest.skip(f"cannot mount a private /dev/shm: {refusal}")

    result = mpid.run(*confine, "mpiexec", "-n", 4, TRAFFIC)

    assert (result.stdout, result.stderr) == ("", "")


@pytest.mark.parametrize(
    "command",
    [
        pytest.param([DENY, "mpiexec", "-n", 3, TRAFFIC], id="everywhere"),
        pytest.param(["mpiexec", "-n", 1, DENY, TRAFFIC, ":", "-n", 2, TRAFFIC], id="in-one-rank"),
    ],
)
def test_process_vm_readv_may_be_denied(mpid, progress, nodes, command):
    result = mpid.run(*command)

    assert (result.stdout, result.stderr) == ("", "")


@pytest.mark.parametrize(
    ("name", "ranks"),
    [("send_modes", 2), ("send_first", 2), ("rma_accesses", 3), ("rma_atomics", 4)],
)
def test_every_protocol_does_without_process_vm_readv(mpid, progress, name, ranks):
    assert mpid.run(DENY, "mpiexec", "-n", ranks, mpi_test(name)).stderr == ""


@pytest.mark.parametrize("size", [8, 8192])
def test_flooding_a_sleeping_receiver_takes_bounded_memory(mpid, progress, nodes, size):
    words = mpid.folder / "flood"
    words.write_bytes(bytes(16))
    launcher = mpid.start("mpiexec", "-n", 2, program("flood"), size)

    def sender_has_stalled():
        before = words.read_bytes()
        time.sleep(0.25)
        return any(before) and before == words.read_bytes()

    wait_until(sender_has_stalled)
    (job,) = mpid.ps()["jobs"]
    pids = [launcher.pid] + [rank["pid"] for rank in job["ranks"]]
    pids += [node[key] for node in job["nodes"] for key in ("daemon_pid", "worker_pid")]
    assert MIB < memory_of(pids) < 512 * MIB
    assert mpid.finish(launcher, input="").stderr == ""


def test_a_flood_at_a_receiver_that_waits_stops_at_its_share_of_the_segment(mpid, progress, nodes):
    words = mpid.folder / "flood"
    words.write_bytes(bytes(16))
    command = ["mpiexec", "--on-deadlock", "abort", "-n", 2, program("flood"), 8192, "waits"]

    result = mpid.run(*command, env={"MPID_SEGMENT_MIB": 256}, status=None)

    assert "deadlock" in result.stderr
    buffered = int.from_bytes(words.read_bytes()[:8], sys.byteorder) * (8192 + 128)
    given = 256 * MIB // 8 // (2 // nodes)
    assert given + 7 * MIB < buffered < given + 9 * MIB


@pytest.mark.parametrize("mebibytes", [1024, 1 << 20])
def test_valgrind_has_nothing_to_say_and_leaves_the_segment_sparse(mpid, mebibytes):
    # A process's peak comes with its exit status, so a wrapper reports it.
    peak = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    peak += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    command = [sys.executable, "-c", peak, "valgrind", "-q", program("launched"), "sum", "finalize"]

    result = mpid.run("mpiexec", "-n", 2, *command, env={"MPID_SEGMENT_MIB": mebibytes})

    assert result.stderr == ""
    assert [int(kib) < 512 * 1024 for kib in result.stdout.split()] == [True, True]
