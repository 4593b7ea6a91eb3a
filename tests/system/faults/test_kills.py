"""Kills ranks, workers and daemons and cuts links at random moments, in every kind of traffic.

Each seed is one run. `KILL_TEST_RUNS=500 ./dev test tests/system/faults/test_kills.py`
makes more of them.
"""

import contextlib
import os
import random
import signal
import time

import pytest

from cluster import HOSTS, PROGRAMS, Cluster, why_not
from harness import PROGRESS_MODES, program, wait_until
from service import Service

SEEDS = range(int(os.environ.get("KILL_TEST_RUNS", 16)))
CUT_SEEDS = [seed for seed in SEEDS if seed % 8 == 7]
NODE_TIMEOUT = 2


class Ordeal:
    """A job of tests/system/programs/ordeal.cc, whose ranks are all in their traffic."""

    def __init__(self, shell, dice, path, ranks, *options):
        self.shell = shell
        self.survives = dice.random() < 0.85
        progress = dice.choice(PROGRESS_MODES)
        print(f"{ranks} ranks, {progress} progress, {'with' if self.survives else 'no'} --survive")
        self.job = shell.start(
            *("mpiexec", "-n", ranks, *options, *["--survive"] * self.survives),
            *(path, dice.randrange(1 << 30), "."),
            env={"MPID_PROGRESS": progress},
        )
        lines = [self.job.stdout.readline().split() for _ in range(ranks)]
        assert all(lines), self.job.stderr.read()
        self.pids = {int(rank): int(pid) for _, rank, pid, _ in lines}
        self.workers = {int(rank): int(worker) for _, rank, _, worker in lines}

    def beside(self, rank):
        return {other for other, worker in self.workers.items() if worker == self.workers[rank]}

    def check_survival(self, *choices):
        """The survivors are one of `choices`, and all have seen the same agreements."""
        stop = self.shell.folder / "survivors"
        stop.write_text(f"{max(map(len, choices))}\n")
        try:
            result = self.shell.finish(self.job)
        finally:
            stop.unlink()
        ends = [line.split() for line in result.stdout.splitlines()]
        assert {int(rank) for _, rank, _, _ in ends} in choices, result.stderr
        assert {(int(size), digest) for _, _, size, digest in ends} == {(len(ends), ends[0][3])}
        for line in result.stderr.splitlines():
            assert line.endswith("; the others go on"), result.stderr
            assert "killed by signal 9" in line or "lost the job's worker" in line, result.stderr

    def check_end(self, cause):
        result = self.shell.finish(self.job, status=None)
        assert result.returncode != 0
        assert result.stdout == ""
        *survived, last = result.stderr.splitlines()
        assert cause in last
        assert all(self.survives and line.endswith("go on") for line in survived), result.stderr


def pause(dice):
    """Not for an event: this is the random moment."""
    time.sleep(dice.choice([0, 0.002, 0.02, 0.1]) * dice.random())


def kill(pid):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def daemons_of(mpid):
    (job,) = wait_until(lambda: mpid.ps()["jobs"])
    return [node["daemon_pid"] for node in job["nodes"] if node["daemon_pid"]]


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed not in CUT_SEEDS])
def test_killing_leaves_no_hang_no_wrong_sum_and_no_process(mpid, processes, seed):
    dice = random.Random(seed)
    nodes = dice.choice([1, 2, 3, 3])
    mpid.use_nodes(nodes)
    ordeal = Ordeal(mpid, dice, program("ordeal"), dice.randint(4, 6))
    alive = set(ordeal.pids)
    targets = dice.choices(["rank", "worker", "daemon"], [4, 2, 1], k=dice.randint(1, 3))
    daemons = daemons_of(mpid) if "daemon" in targets else []
    end = None
    for target in targets:
        pause(dice)
        victim = dice.choice(sorted(alive))
        # Most runs spare the first worker, which a job never outlives.
        if target == "worker" and 0 in ordeal.beside(victim) and dice.random() < 0.9:
            target = "rank"
        lost = {"rank": {victim}, "worker": ordeal.beside(victim), "daemon": set()}[target]
        if target == "daemon":
            if daemons:
                print("killing a daemon")
                kill(daemons.pop(dice.randrange(len(daemons))))
        elif alive - lost:
            print(f"killing a {target}, and so ranks {sorted(lost)}")
            kill((ordeal.pids if target == "rank" else ordeal.workers)[victim])
            alive -= lost
            if not ordeal.survives or (target == "worker" and 0 in lost):
                end = f"rank {victim} on" if target == "rank" else "lost the job's worker"
                break
    if end:
        ordeal.check_end(end)
    else:
        ordeal.check_survival(alive)
    processes.gone_within(10)


@pytest.fixture(scope="module")
def hosts():
    if reason := why_not():
        pytest.skip(reason)
    with contextlib.closing(Cluster()) as cluster:
        Service(cluster).start()
        yield cluster


@pytest.mark.parametrize("seed", CUT_SEEDS)
def test_cutting_a_link_loses_one_host_and_ends_its_ranks(hosts, seed):
    dice = random.Random(seed)
    options = ["-H", ",".join(f"{host}:2" for host in HOSTS), "--node-timeout", NODE_TIMEOUT]
    ordeal = Ordeal(hosts.shell("node1", "alice"), dice, PROGRAMS / "ordeal", 6, *options)
    without = {host: set(range(6)) - ordeal.beside(2 * i) for i, host in enumerate(HOSTS)}
    others = [["node1", "node2"], ["node2"], ["node1"]][CUT_SEEDS.index(seed) % 3]
    print("cutting node3 off from", *others)
    pause(dice)
    with hosts.cut("node3", others):
        if not ordeal.survives:
            ordeal.check_end("lost the job's worker on node")
        elif "node1" in others:
            ordeal.check_survival(without["node3"])
        else:
            ordeal.check_survival(without["node3"], without["node2"])
        hosts.wait_until_none("ordeal", "mpid-worker", "mpiexec")
