"""Measures mpid against its peers. Lower is better; the ratio is mpid over the best peer."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from bench import growth, sweep, table, two_nodes
from bench.cases import CASES, IN_BLOCKS, WHOLE
from bench.implementations import Implementation, all_implementations

PLOTTED = "sweep-pingpong-2"
NAMES = [case.name for case in CASES + sweep.CASES + two_nodes.CASES + two_nodes.ENCRYPTED]
NAMES += [*growth.NAMES, "model", "floors"]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog=f"cases: table, for all of {', '.join(case.name for case in CASES)}; "
        f"sweep-OPERATION-RANKS, for {', '.join(WHOLE + IN_BLOCKS)} on "
        f"{', '.join(map(str, sweep.RANKS))} ranks; "
        "hosts-RANKS-OPERATION, for 1 or 2 ranks on each "
        f"and {', '.join(two_nodes.MESSAGES + two_nodes.COLLECTIVES + two_nodes.ONE_SIDED)}; "
        f"{'; '.join(growth.NAMES)}; encryption; model; floors",
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="a case, or its first words, such as pingpong")
    add(
        "-r",
        "--repeats",
        type=int,
        default=5,
        help="jobs for each figure; the best counts (5)",
    )
    add(
        "-o",
        "--only",
        metavar="COLUMN,...",
        help="some of mpid, mpid-daemon, openmpi, mpich5 and mpich4",
    )
    add("--rest", type=float, default=0.4, metavar="SECONDS", help="before a table's jobs (0.4)")
    add("--sizes", type=int, nargs=2, metavar=("LEAST", "MOST"), help="bounds of a sweep, in bytes")
    add("--times", action="store_true", help="show a sweep's microseconds under its ratios")
    add("--plots", type=Path, metavar="FOLDER", help=f"draw {PLOTTED} into this folder")
    for internal in ("--prefix", "--cache", "--model", "--floors"):
        add(internal, type=Path, required=True, help=argparse.SUPPRESS)
    return parser


def choose_names(parser: argparse.ArgumentParser, options: argparse.Namespace) -> set[str]:
    chosen = {PLOTTED} if options.plots else set()
    for words in options.cases:
        found = [name for name in NAMES if f"{name}-".startswith(f"{words}-")]
        if words == "table":
            found = [case.name for case in CASES]
        if not found:
            parser.error(f"there is no case {words}; --help lists them")
        chosen.update(found)
    return chosen if options.cases else set(NAMES)


def choose_columns(
    parser: argparse.ArgumentParser, options: argparse.Namespace
) -> list[Implementation]:
    columns = all_implementations(options.prefix.absolute(), options.cache)
    names = set(options.only.split(",")) if options.only else {column.name for column in columns}
    if unknown := names - {column.name for column in columns}:
        parser.error(f"there is no column {min(unknown)}; --help lists them")
    if options.plots and "mpid" not in names:
        parser.error("--plots needs the column mpid")
    return [column for column in columns if column.name in names]


def run(names: set[str], columns: list[Implementation], options: argparse.Namespace) -> bool:
    """False if a job failed."""
    sound = True
    if cases := [case for case in CASES if case.name in names]:
        sound &= table.run(cases, columns, options.repeats, options.rest)
    if "floors" in names:
        sound &= subprocess.run([options.floors, str(options.repeats)], check=False).returncode == 0
    if series := [name for name in growth.NAMES if name in names]:
        sound &= growth.run(series, columns, options.repeats)
    if "model" in names:
        sound &= subprocess.run([options.model], check=False).returncode == 0
    least, most = options.sizes or (0, sweep.SIZES[-1])
    sizes = [size for size in two_nodes.SIZES if least <= size <= most]
    if cases := [case for case in two_nodes.CASES if case.name in names]:
        sound &= two_nodes.run(cases, columns, sizes, options.repeats, options.times)
    if cases := [case for case in two_nodes.ENCRYPTED if case.name in names]:
        sound &= two_nodes.run_encrypted(cases, columns, sizes, options.repeats, options.times)
    if cases := [case for case in sweep.CASES if case.name in names]:
        sizes = [size for size in sweep.SIZES if least <= size <= most]
        results = sweep.run(cases, columns, sizes, options.repeats, options.times)
        sound &= results is not None
        if results and options.plots:
            from bench import plots  # Only plots need matplotlib.

            plots.draw(next(r for r in results if r.case.name == PLOTTED), options.plots)
    return sound


def main() -> int:
    parser = make_parser()
    options = parser.parse_intermixed_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if not 0 <= options.rest <= 60:
        parser.error("--rest must be from 0 to 60 seconds")
    names, columns = choose_names(parser, options), choose_columns(parser, options)
    with tempfile.TemporaryDirectory(prefix="mpid-bench-") as folder:
        for column in columns:
            column.install()
            column.compile(Path(folder, column.name))
        return 0 if run(names, columns, options) else 1


if __name__ == "__main__":
    sys.exit(main())
