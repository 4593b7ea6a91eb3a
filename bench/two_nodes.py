"""Messages, collectives and one-sided calls between two hosts, against the best peer."""

import statistics
import sys
from dataclasses import replace

from bench import job, sweep
from bench.cases import KIB, MIB, Case
from bench.implementations import Implementation, Mpid

MESSAGES = ("send", "ssend", "exchange", "many")
COLLECTIVES = ("allreduce", "bcast", "allgather", "alltoall")
ONE_SIDED = ("put", "get", "accumulate", "lock", "post", "fence")
SIZES = (8, KIB, 24 * KIB, 200 * KIB, 2 * MIB, 16 * MIB)
# By ranks on each node: for the geometric mean, and for the worst ratio.
GOALS = {1: (0.8, 1.6), 2: (0.5, 1.6)}

CASES = [
    Case(f"hosts-{each}-{kernel}", worst, f"fresh-{kernel}", ranks=2 * each, nodes=2, link="none")
    for each, (_, worst) in GOALS.items()
    for kernel in MESSAGES + COLLECTIVES + ONE_SIDED
]
ENCRYPTED = [
    Case(f"encryption-{kernel}{suffix}", None, f"fresh-{kernel}", nodes=2, link=link)
    for suffix, link in [("", "none"), ("-10gbit", "10gbit")]
    for kernel in ("send", "exchange")
]


def measure(
    case: Case, columns: list[Implementation], sizes: list[int], repeats: int
) -> sweep.Curves:
    """A peer whose job fails is left out, with a word."""
    curves = sweep.Curves(case)
    for column in columns * repeats:
        for setting in column.settings(case):
            try:
                curves.add(column, sizes, job.run(case, column, setting, sizes, brief=True).printed)
            except job.JobError as error:
                if isinstance(column, Mpid):
                    raise
                print(f"bench: {case.name}: {error}", file=sys.stderr)
    return curves


def run(
    cases: list[Case], columns: list[Implementation], sizes: list[int], repeats: int, times: bool
) -> bool:
    """False if one of mpid's jobs failed."""
    columns = [c for c in columns if not isinstance(c, Mpid) or c.name == "mpid"]
    print("Ratios to the best peer, on two hosts of 1 or 2 ranks and a core each.")
    sweep.print_row("", [sweep.format_size(size) + " " for size in sizes])
    ratios: dict[int, list[float]] = {each: [] for each in GOALS}
    for case in cases:
        try:
            curves = measure(case, columns, sizes, repeats)
        except job.JobError as error:
            print(f"bench: {case.name}: {error}", file=sys.stderr)
            return False
        ratios[case.ranks // 2] += curves.ratios().values()
        sweep.print_curves(curves, sizes, times, marks={})
    for each, (mean, worst) in GOALS.items():
        if ratios[each]:
            print(
                f"{each} on each host: geometric mean {statistics.geometric_mean(ratios[each]):.2f}"
                f" (goal {mean}), worst {max(ratios[each]):.2f} (goal {worst})"
            )
    return True


def run_encrypted(
    cases: list[Case], columns: list[Implementation], sizes: list[int], repeats: int, times: bool
) -> bool:
    """False if a job failed."""
    both: list[Implementation] = []
    for column in columns:
        if isinstance(column, Mpid) and column.name == "mpid":
            both += [replace(column, name="plain"), replace(column, encrypts=True)]
    print("Ratios of --encrypt to plain time. The goals are 1.1 if short, and 1.5 if long.")
    sweep.print_row("", [sweep.format_size(size) + " " for size in sizes])
    for case in cases:
        brief = replace(case, name=case.name.removeprefix("encryption-"))
        try:
            sweep.print_curves(measure(brief, both, sizes, repeats), sizes, times, marks={})
        except job.JobError as error:
            print(f"bench: {case.name}: {error}", file=sys.stderr)
            return False
    return True
