"""Each operation at every size and several numbers of ranks, against the best peer."""

import contextlib
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from bench import job
from bench.cases import IN_BLOCKS, KIB, MIB, WHOLE, Case
from bench.implementations import Implementation, Mpid

GOAL = 1.2
# A step up in size is a cliff if the time for each byte grows by more than this.
CLIFF = 1.5

RANKS = (2, 3, 4, 7, 8, 16)
SIZES = (0, *(8 << power for power in range(18)), 4 * MIB, 16 * MIB, 64 * MIB)

CASES = [
    Case(f"sweep-{kernel}-{ranks}", GOAL, kernel, ranks=ranks)
    for kernel in WHOLE + IN_BLOCKS
    for ranks in RANKS
]


@dataclass
class Curves:
    """The best microseconds of each column at each size."""

    case: Case
    times: dict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, column: Implementation, sizes: Sequence[int], times: list[float]) -> None:
        best = self.times[column.name]
        for size, time in zip(sizes, times, strict=True):
            best[size] = min(best.get(size, math.inf), time)

    def ratios(self) -> dict[int, float]:
        peers = [times for name, times in self.times.items() if not name.startswith("mpid")]
        own = self.times.get("mpid", {}) if peers else {}
        return {size: time / min(times[size] for times in peers) for size, time in own.items()}

    def misses(self) -> list[int]:
        return [size for size, ratio in self.ratios().items() if ratio > GOAL]

    def cliffs(self, column: str = "mpid") -> list[int]:
        """The sizes at their tops. Moving nothing may be any amount quicker than moving a byte."""
        times = self.times.get(column, {})
        return [
            size for size in [size for size in times if size][1:] if self.step(times, size) > CLIFF
        ]

    def own_cliffs(self) -> list[int]:
        """Those that no peer has at the same size."""
        shared = {size for name in self.times if name != "mpid" for size in self.cliffs(name)}
        return [size for size in self.cliffs() if size not in shared]

    def size_below(self, size: int) -> int:
        return max(less for times in self.times.values() for less in times if less < size)

    def step(self, times: dict[int, float], size: int) -> float:
        """By what factor the time for each byte grows from the size below."""
        less = self.size_below(size)
        return times[size] / size / (times[less] / less)


def format_size(size: int) -> str:
    if size >= MIB:
        return f"{size // MIB}M"
    return f"{size // KIB}K" if size >= KIB else str(size)


def sizes_of(case: Case, sizes: Sequence[int]) -> list[int]:
    if case.kernel == "barrier":
        return [0]
    blocks = case.ranks if case.kernel in IN_BLOCKS else 1
    return [size for size in sizes if size * blocks <= SIZES[-1]]


def measure(case: Case, columns: list[Implementation], sizes: list[int], repeats: int) -> Curves:
    curves = Curves(case)
    for column in columns * repeats if sizes else []:
        for setting in column.settings(case):
            curves.add(column, sizes, job.run(case, column, setting, sizes, brief=True).printed)
    return curves


def print_row(name: str, cells: list[str]) -> None:
    print(f"{name:<18}" + "".join(f"{cell:>6}" for cell in cells), flush=True)


def print_curves(
    curves: Curves, sizes: Sequence[int], show_times: bool, marks: dict[int, str]
) -> None:
    ratios = curves.ratios()
    cells = [f"{ratios[s]:.2f}"[:4] + marks.get(s, " ") if s in ratios else "" for s in sizes]
    print_row(curves.case.name.removeprefix("sweep-"), cells)
    for name, times in curves.times.items() if show_times else []:
        cells = [f"{times[s]:.3f}"[:5].rstrip(".") if s in times else "" for s in sizes]
        print_row(
            f"  {name}",
            [
                f"{times[s] / 1000:.0f}ms" if times.get(s, 0) >= 1e5 else cell
                for s, cell in zip(sizes, cells, strict=True)
            ],
        )


def describe_misses(curves: Curves) -> list[str]:
    name = curves.case.name.removeprefix("sweep-")
    own = curves.times["mpid"]
    lines = []
    for size in curves.misses():
        ratio = curves.ratios()[size]
        lines.append(f"{name} at {format_size(size)}: {own[size]:.4g} us, ratio {ratio:.2f}")
    for size in curves.cliffs():
        line = f"{name} at {format_size(size)}: step {curves.step(own, size):.2f}"
        if size not in curves.own_cliffs():
            line += "; a peer has it too"
        lines.append(line)
    return lines


def run(
    cases: list[Case],
    columns: list[Implementation],
    sizes: Sequence[int],
    repeats: int,
    show_times: bool,
) -> list[Curves] | None:
    """None if a job failed."""
    columns = [c for c in columns if not isinstance(c, Mpid) or c.name == "mpid"]
    print(f"Ratios to the best peer. * is over {GOAL}, and ! a cliff.")
    print_row("operation-ranks", [format_size(size) + " " for size in sizes])
    results = []
    for case in cases:
        try:
            # A daemon that starts along with a job would disturb its first, brief points.
            with contextlib.ExitStack() as daemons:
                for column in columns:
                    daemons.enter_context(column.resident())
                results.append(measure(case, columns, sizes_of(case, sizes), repeats))
        except job.JobError as error:
            print(f"bench: {case.name}: {error}", file=sys.stderr)
            continue
        curves = results[-1]
        marks = dict.fromkeys(curves.misses(), "*") | dict.fromkeys(curves.cliffs(), "!")
        print_curves(curves, sizes, show_times, marks)
    for line in (line for curves in results for line in describe_misses(curves)):
        print(line)
    if ratios := [ratio for curves in results for ratio in curves.ratios().values()]:
        mean = math.exp(sum(map(math.log, ratios)) / len(ratios))
        print(
            f"{len(ratios)} points, geometric mean {mean:.2f}, worst {max(ratios):.2f}; "
            f"{sum(len(curves.misses()) for curves in results)} over {GOAL}, "
            f"{sum(len(curves.cliffs()) for curves in results)} cliffs, "
            f"{sum(len(curves.own_cliffs()) for curves in results)} of them in no peer"
        )
    return results if len(results) == len(cases) else None
