"""The benchmarks run and find their data right. Their figures are not judged here."""

import sys

from bench.cases import CASES
from harness import ROOT


def test_every_kernel_and_meter_gives_a_figure(mpid):
    cases = {(case.kernel, case.meter): case.name for case in reversed(CASES)}.values()
    places = ["--prefix", mpid.prefix, "--cache", mpid.folder]

    result = mpid.run(
        sys.executable, "-m", "bench", *places, "-r", 1, "--only", "mpid", *cases, cwd=ROOT
    )

    rows = [line.split() for line in result.stdout.splitlines()[1:]]
    assert [row[0] for row in rows] == list(cases)
    assert all(float(row[2].replace(",", "")) >= 0 for row in rows)
