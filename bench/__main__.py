"""Measures mpid against its peers. Lower is better; the ratio is mpid over the best peer."""

import argparse
import math
import sys
import tempfile
from pathlib import Path

from bench.cases import CASES, Case
from bench.implementations import Implementation, Mpid, all_implementations
from bench.job import JobError, measure

# A column's best figure, or None if one of its jobs failed. A column that sat out has no entry.
Figures = dict[str, float | None]


def parse_arguments() -> tuple[list[Case], list[Implementation], int]:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="cases: " + ", ".join(case.name for case in CASES),
    )
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help="a case, or its first words, such as pingpong"
    )
    parser.add_argument(
        "-r", "--repeats", type=int, default=5, help="jobs for each figure; the best counts (5)"
    )
    parser.add_argument(
        "-o",
        "--only",
        metavar="COLUMN,...",
        help="some of mpid, mpid-daemon, openmpi, mpich5 and mpich4",
    )
    parser.add_argument("--prefix", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")

    cases = [] if options.cases else list(CASES)
    for words in options.cases:
        found = [case for case in CASES if f"{case.name}-".startswith(f"{words}-")]
        if not found:
            parser.error(f"there is no case {words}; --help lists them")
        cases += [case for case in found if case not in cases]

    columns = all_implementations(options.prefix.absolute(), options.cache)
    if options.only:
        names = set(options.only.split(","))
        if unknown := names - {column.name for column in columns}:
            parser.error(f"there is no column {min(unknown)}; --help lists them")
        columns = [column for column in columns if column.name in names]
    return cases, columns, options.repeats


def run_case(case: Case, columns: list[Implementation], programs: Path, repeats: int) -> Figures:
    # The columns take turns, so that a change in the machine's mood touches all of them.
    figures: Figures = {}
    for _ in range(repeats):
        for column in columns:
            if case.absolute and not isinstance(column, Mpid):
                continue
            for setting in column.settings(case):
                best = figures.get(column.name, math.inf)
                if best is None:
                    continue
                try:
                    figure = measure(
                        case, column.command("mpiexec"), setting, programs / column.name
                    )
                    figures[column.name] = min(best, figure)
                except JobError as error:
                    print(f"bench: {case.name}: {error}", file=sys.stderr)
                    figures[column.name] = None
    return figures


def format_figure(figure: float | None) -> str:
    if figure is None:
        return "failed"
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:#.3g}"


def print_row(case: str, unit: str, cells: list[str], ratio: str, goal: str, verdict: str) -> None:
    figures = "".join(f"{cell:>12}" for cell in cells)
    print(f"{case:<21}{unit:>4}{figures}{ratio:>10}{goal:>6}  {verdict}".rstrip(), flush=True)


def print_case(case: Case, columns: list[Implementation], figures: Figures) -> None:
    cells = [format_figure(figures[c.name]) if c.name in figures else "-" for c in columns]
    peers = [figures.get(column.name) for column in columns if not isinstance(column, Mpid)]
    own, best = figures.get("mpid"), min(filter(None, peers), default=None)
    ratio = verdict = ""
    if own is not None and case.absolute:
        verdict = "met" if own <= case.goal else "missed"
    elif own is not None and best is not None:
        ratio = format_figure(own / best)
        verdict = "met" if own / best <= case.goal else "missed"
    print_row(case.name, case.meter.value, cells, ratio or "-", f"{case.goal:g}", verdict)


def main() -> int:
    cases, columns, repeats = parse_arguments()
    failed = False
    with tempfile.TemporaryDirectory(prefix="mpid-bench-") as folder:
        for column in columns:
            column.install()
            column.compile(Path(folder, column.name))
        print_row("case", "unit", [column.name for column in columns], "ratio", "goal", "")
        for case in cases:
            figures = run_case(case, columns, Path(folder), repeats)
            print_case(case, columns, figures)
            failed |= None in figures.values()
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
