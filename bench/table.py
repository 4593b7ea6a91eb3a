"""Measures cases in all columns, and prints a row for each."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from bench import job
from bench.cases import Case, Meter
from bench.implementations import Implementation, Mpid

# A column's best figure, or None if one of its jobs failed. A column that sat out has no entry.
Figures = dict[str, float | None]


def measure(
    cases: Sequence[Case],
    columns: list[Implementation],
    repeats: int,
    rest: float = 0,
) -> list[Figures]:
    """The cases differ only in their meters, so the same jobs serve them all."""
    rows: list[Figures] = [{} for _ in cases]
    last = cases[-1]
    # The columns take turns, so that a change in the machine's mood touches all of them.
    for column in columns * repeats:
        if last.absolute and not isinstance(column, Mpid):
            continue
        for setting in column.settings(last):
            if rows[0].get(column.name, 0) is None:
                continue
            # A virtual machine that has been busy is slower for a while, which would favour the
            # MPIs that idle as they start.
            time.sleep(rest)
            try:
                outcome = job.run(last, column, setting)
            except job.JobError as error:
                print(f"bench: {last.name}: {error}", file=sys.stderr)
                outcome = None
            for case, row in zip(cases, rows, strict=True):
                best = row.get(column.name) or math.inf
                row[column.name] = min(best, outcome.figure(case.meter)) if outcome else None
    return rows


def format_figure(figure: float | None) -> str:
    if figure is None:
        return "failed"
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:#.3g}"


def print_row(case: str, unit: str, cells: list[str], ratio: str, goal: str, verdict: str) -> None:
    figures = "".join(f"{cell:>12}" for cell in cells)
    print(f"{case:<26}{unit:>4}{figures}{ratio:>10}{goal:>6}  {verdict}".rstrip(), flush=True)


def print_heading(columns: list[Implementation], ratio: str = "ratio") -> None:
    print_row("case", "unit", [column.name for column in columns], ratio, "goal", "")


def print_case(
    case: Case, columns: list[Implementation], figures: Figures, base: float | None
) -> None:
    """The ratio is mpid's figure over `base`."""
    cells = [format_figure(figures[c.name]) if c.name in figures else "-" for c in columns]
    own = figures.get("mpid")
    ratio = own / base if own is not None and base else None
    judged = own if case.absolute and base is None else ratio
    verdict = ""
    if judged is not None and case.goal is not None:
        verdict = "met" if judged <= case.goal else "missed"
    goal = "" if case.goal is None else f"{case.goal:g}"
    shown = "-" if ratio is None else format_figure(ratio)
    print_row(case.name, case.meter.unit, cells, shown, goal, verdict)


def best_peer(columns: list[Implementation], figures: Figures) -> float | None:
    peers = [figures.get(column.name) for column in columns if not isinstance(column, Mpid)]
    return min(filter(None, peers), default=None)


def run(cases: list[Case], columns: list[Implementation], repeats: int, rest: float) -> bool:
    """False if a job failed."""
    print_heading(columns)
    sound = True
    for _, alike in groupby(
        cases, lambda case: replace(case, name="", goal=0, meter=Meter.CPU_TIME)
    ):
        group = list(alike)
        for case, figures in zip(group, measure(group, columns, repeats, rest), strict=True):
            print_case(case, columns, figures, best_peer(columns, figures))
            sound &= None not in figures.values()
    return sound
