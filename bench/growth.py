"""How launch time and memory grow with the job, in mpid alone."""

from bench import table
from bench.cases import Case, Meter
from bench.implementations import Implementation, Mpid

# Ranks and nodes. Each series is compared with its first member.
SERIES = {
    "ranks": [(16, 1), (160, 1), (1024, 1)],
    "nodes": [(2, 2), (8, 8), (32, 32)],
}
# A name, the kernel and meter, and whether it may grow as the ranks do, or must stay flat.
QUANTITIES = [
    ("launch", "launch", Meter.WALL_CLOCK, True),
    ("rank-memory", "memory-in-use", Meter.PRINTED_MEMORY, False),
    ("worker-memory", "memory-in-use", Meter.WORKER_MEMORY, True),
]
FLAT = 1.1

NAMES = [f"growth-{series}" for series in SERIES]


def run(names: list[str], columns: list[Implementation], repeats: int) -> bool:
    """False if a job failed."""
    columns = [column for column in columns if type(column) is Mpid]
    table.print_heading(columns, "growth")
    sound = True
    for name in names:
        series = name.removeprefix("growth-")
        fewest = SERIES[series][0][0]
        for quantity, kernel, meter, grows in QUANTITIES:
            first = None
            for ranks, nodes in SERIES[series]:
                goal = ranks / fewest if grows else FLAT
                label = f"{quantity}-{ranks}-{series}"
                case = Case(label, goal, kernel, 0, ranks, nodes, meter=meter, absolute=True)
                [figures] = table.measure([case], columns, repeats)
                first = first or figures.get("mpid")
                table.print_case(case, columns, figures, first)
                sound &= None not in figures.values()
    return sound
