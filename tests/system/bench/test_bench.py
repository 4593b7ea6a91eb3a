"""The benchmarks run and find their data right. Their figures are not judged here."""

import sys

import pytest

from bench import job, sweep, table, two_nodes
from bench.cases import CASES, Case
from bench.implementations import all_implementations
from cluster import why_not
from harness import ROOT

MODEL = ROOT / "bazel-bin/ops/coll/testing/cost_model"
FLOORS = ROOT / "bazel-bin/bench/floors/floors"


def bench(mpid, *arguments):
    places = ["--prefix", mpid.prefix, "--cache", mpid.folder, "--model", MODEL]
    options = ["--floors", FLOORS, "-r", 1, "--rest", 0, "--only", "mpid"]
    result = mpid.run(sys.executable, "-m", "bench", *places, *options, *arguments, cwd=ROOT)
    return [line.split() for line in result.stdout.splitlines()[1:]]


def test_every_kernel_and_meter_gives_a_figure(mpid):
    runnable = [case for case in CASES if not (case.link and why_not())]
    firsts = {(case.kernel, case.meter): case.name for case in reversed(runnable)}.values()

    figures = {row[0]: float(row[2].replace(",", "")) for row in bench(mpid, *firsts)}

    assert figures.keys() >= set(firsts)
    assert all(figure > 0 for figure in figures.values())


def test_every_floor_gives_a_figure(mpid):
    figures = {row[0]: float(row[2]) for row in bench(mpid, "floors")}

    assert figures.keys() >= {"two-copies-8", "relayed-tcp-1m"}
    assert all(figure > 0 for figure in figures.values())


def test_every_operation_of_the_sweep_gives_a_time_for_each_size(mpid):
    cases = [case.name for case in sweep.CASES if case.ranks == 3]

    rows = bench(mpid, *cases, "--sizes", 0, 16, "--times")

    times = [row[1:] for row in rows if row[0] == "mpid"]
    assert [len(row) for row in times] == [1 if "barrier" in name else 3 for name in cases]


def test_each_setting_of_each_column_gets_as_many_jobs_whatever_the_result(monkeypatch):
    columns = all_implementations(ROOT, ROOT)[:4]
    times = {"mpid": iter([9, 8]), "mpich5": iter([4, 5])}
    jobs = []

    def run(_case, column, _setting):
        jobs.append(column.name)
        return job.Outcome([next(times[column.name]) if column.name in times else 20])

    monkeypatch.setattr(job, "run", run)
    [row] = table.measure([Case("case", 1.0, "pingpong")], columns, 2, 0)

    assert row == {"mpid": 8, "mpid-daemon": 20, "openmpi": 20, "mpich5": 4}
    assert [jobs.count(column.name) for column in columns] == [2, 2, 4, 2]


def test_a_sweep_marks_points_over_the_goal_and_cliffs():
    curves = sweep.Curves(Case("sweep", sweep.GOAL, "pingpong"))
    curves.times["mpid"] = {0: 0.1, 8: 1.0, 16: 1.3, 32: 4.0}
    curves.times["one"] = {0: 1.0, 8: 0.9, 16: 9.0, 32: 9.0}
    curves.times["other"] = {0: 1.0, 8: 9.0, 16: 1.0, 32: 4.0}

    assert curves.misses() == [16]
    assert curves.cliffs() == [32]
    assert curves.own_cliffs() == []
    curves.times["other"][32] = 2.0
    assert curves.own_cliffs() == [32]


def test_a_node_s_modelled_rounds_and_messages_grow_as_the_logarithm_of_the_job(mpid):
    rows = [line.split() for line in mpid.run(MODEL, 100, 1600, 12800).stdout.splitlines()[2:]]

    assert rows[0][:5] == ["barrier", "8", "1600", "4", "8"]  # Dissemination among 16 nodes.
    for small, large in zip(rows[::2], rows[1::2], strict=True):
        if small[0] != "alltoall":  # Its data grows with the job.
            assert all(int(large[i]) <= 2.5 * int(small[i]) for i in (3, 4)), large


@pytest.mark.parametrize("ranks", [128, 256])
def test_on_a_large_node_short_collectives_take_few_rounds_and_cross_sockets_once(mpid, ranks):
    rows = [line.split() for line in mpid.run(MODEL, ranks, ranks).stdout.splitlines()[2:]]
    costs = {row[0]: [int(word) for word in row[-3:-1]] for row in rows if row[1] == "8"}

    levels = 3 if ranks == 128 else 4  # Cache, NUMA domain in one or two steps, and node.
    assert costs["bcast"] == costs["reduce"] == [levels, 1]
    assert costs["barrier"] == costs["allreduce"] == [2 * levels, 2]
    assert costs["allgather"] == costs["barrier"]
    # Only the sums of groups cross, where those of all ranks would be a MiB each.
    [long_sum] = [row for row in rows if row[:2] == ["allreduce", str(1 << 20)]]
    assert float(long_sum[-1]) <= 1024 * ranks / 8


def test_a_node_of_a_large_job_is_modelled_to_keep_under_2_gib(mpid):
    title, *lines = mpid.run(MODEL, "memory").stdout.splitlines()
    mib = {line[:52].strip(): float(line[52:]) for line in lines}

    assert title.startswith("Modelled, not measured")
    assert mib["links, accounts, queues and cells to send from"] >= 128
    assert mib["total"] < 2048


@pytest.mark.skipif(bool(why_not()), reason="it needs namespaces")
def test_every_operation_between_two_hosts_gives_a_time_for_each_size(mpid):
    rows = bench(mpid, "hosts-2", "--sizes", 1024, 200 << 10, "--times")

    assert [len(row[1:]) for row in rows if row[0] == "mpid"] == [3] * (len(two_nodes.CASES) // 2)


@pytest.mark.skipif(bool(why_not()), reason="it needs namespaces")
def test_encryption_gives_a_ratio_for_each_size(mpid):
    _, *rows = bench(mpid, "encryption-send", "--sizes", 8, 1024)

    assert [row[0] for row in rows] == ["send", "send-10gbit"]
    assert all(len(row) == 3 and float(row[1]) > 0 for row in rows)
