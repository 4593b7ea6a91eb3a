"""The benchmarks run and find their data right. Their figures are not judged here."""

import sys

from bench import job, sweep, table
from bench.cases import CASES, IN_BLOCKS, WHOLE, Case
from bench.implementations import Bare, all_implementations
from harness import ROOT

MODEL = ROOT / "bazel-bin/ops/coll/cost_model"
FLOORS = ROOT / "bazel-bin/bench/floors/floors"


def bench(mpid, *arguments, column="mpid"):
    places = ["--prefix", mpid.prefix, "--cache", mpid.folder, "--model", MODEL]
    options = ["--floors", FLOORS, "-r", 1, "--rest", 0, "--only", column]
    result = mpid.run(sys.executable, "-m", "bench", *places, *options, *arguments, cwd=ROOT)
    return [line.split() for line in result.stdout.splitlines()[1:]]


def test_every_kernel_and_meter_gives_a_figure(mpid):
    firsts = {(case.kernel, case.meter): case.name for case in reversed(CASES)}.values()

    figures = {row[0]: float(row[2].replace(",", "")) for row in bench(mpid, *firsts)}

    assert figures.keys() >= set(firsts)
    assert all(figure > 0 for figure in figures.values())


def test_every_floor_gives_a_figure(mpid):
    figures = {row[0]: float(row[2]) for row in bench(mpid, "floors")}

    assert figures.keys() >= {"two-copies-8", "relayed-tcp-1m"}
    assert all(figure > 0 for figure in figures.values())


def test_the_bare_column_gets_the_data_right_where_it_takes_part(mpid):
    cases = ["strided", "alltoall-64k", "app-stencil-8", "app-cg-2", "app-fft-8"]

    figures = {row[0]: row[2] for row in bench(mpid, "put", *cases, column="bare")}

    assert figures["put"] == "-"
    assert all(float(figures[case].replace(",", "")) > 0 for case in cases)


def test_the_floor_of_every_operation_of_the_sweep_gets_the_data_right(mpid):
    bare = Bare("bare", mpid.prefix)
    bare.compile(mpid.folder / "bare")

    for kernel in WHOLE + IN_BLOCKS:
        for copy in ("shared", "kernel"):
            command = [bare.program, "--brief", kernel, 0, 24, 100_000]
            result = mpid.run("env", f"BARE_COPY={copy}", "mpiexec", "-n", 3, *command)
            assert len(result.stdout.split()) == 3, (kernel, copy)


def test_every_operation_of_the_sweep_gives_a_time_for_each_size(mpid):
    cases = [case.name for case in sweep.CASES if case.ranks == 3]

    rows = bench(mpid, *cases, "--sizes", 0, 16, "--times")

    times = [row[1:] for row in rows if row[0] == "mpid"]
    assert [len(row) for row in times] == [1 if "barrier" in name else 3 for name in cases]


def test_a_miss_gives_the_peers_as_many_further_rounds_as_mpid(monkeypatch):
    columns = all_implementations(ROOT, ROOT)[:4]
    times = {"mpid": iter([9, 8, 7, 2, 6, 5]), "mpich5": iter([4, 5, 5, 5, 5, 1])}
    jobs = []

    def run(_case, column, _setting):
        jobs.append(column.name)
        return job.Outcome([next(times[column.name]) if column.name in times else 20])

    monkeypatch.setattr(job, "run", run)
    [row] = table.measure_well([Case("case", 1.0, "pingpong")], columns, 2, 0)

    assert row == {"mpid": 2, "mpid-daemon": 20, "openmpi": 20, "mpich5": 1}
    assert [jobs.count(column.name) for column in columns] == [6, 2, 12, 6]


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


def test_a_sweep_gives_the_floor_of_what_it_misses():
    curves = sweep.Curves(Case("sweep-rate-2", sweep.GOAL, "rate"))
    curves.times["mpid"] = {8: 1.0, 16: 1.0, 32: 4.0, 64: 6.0}
    curves.times["one"] = {8: 1.0, 16: 2.0, 32: 4.0, 64: 4.0}
    curves.add(Bare("bare", ROOT), [16, 32, 64], [0.5, 3.0, 5.0])

    assert curves.doubtful() == [16, 32, 64]
    assert sweep.describe_misses(curves) == [
        "rate-2 at 64: 6 us, ratio 1.50; floor 1.25",
        "rate-2 at 32: step 2.00; floor 1.50",
    ]
    assert (curves.avoidable_misses(), curves.avoidable_cliffs()) == ([], [32])
    curves.floor |= {32: 3.1, 64: 4.0}
    assert (curves.avoidable_misses(), curves.avoidable_cliffs()) == ([64], [])
    assert curves.doubtful() == [64]


def test_a_node_s_modelled_rounds_and_messages_grow_as_the_logarithm_of_the_job(mpid):
    rows = [line.split() for line in mpid.run(MODEL, 1600, 12800).stdout.splitlines()[2:]]

    assert rows[0][:5] == ["barrier", "8", "1600", "4", "8"]  # Dissemination among 16 nodes.
    for small, large in zip(rows[::2], rows[1::2], strict=True):
        if small[0] != "alltoall":  # Its data grows with the job.
            assert all(int(large[i]) <= 2.5 * int(small[i]) for i in (3, 4)), large
