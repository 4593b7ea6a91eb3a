"""A rank that writes over its job's shared memory ends that job, and nothing else."""

import pytest

from harness import program

LAUNCHED = program("launched")

pytestmark = pytest.mark.unsanitized


def test_a_scribble_ends_only_its_own_job(mpid, processes, progress, nodes):
    bystander = mpid.start("mpiexec", "-n", 2, LAUNCHED, "pid", "0=read", "sum", "finalize")
    bystander.stdout.readline()
    [before] = mpid.ps()["jobs"]

    for seed in range(8):
        result = mpid.run("mpiexec", "-n", 4, program("scribble"), seed, status=None, timeout=20)
        assert result.returncode > 0
        assert any(line.startswith("mpiexec: ") for line in result.stderr.splitlines())

    [after] = [job for job in mpid.ps()["jobs"] if job["id"] == before["id"]]
    assert after["nodes"][0]["daemon_pid"] == before["nodes"][0]["daemon_pid"]
    assert mpid.finish(bystander, input="\n").stderr == ""
    processes.gone_within(5)
