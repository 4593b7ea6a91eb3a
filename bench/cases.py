"""What is measured, and the goal for each case: mpid's figure divided by the best peer's."""

from dataclasses import KW_ONLY, dataclass
from enum import Enum

KIB = 1 << 10
MIB = 1 << 20

# The kernels that are single operations.
WHOLE = ("pingpong", "rate", "barrier", "bcast", "reduce", "allreduce", "scan")
# Their size is a block's, of which a buffer has one for each rank.
IN_BLOCKS = ("gather", "scatter", "allgather", "alltoall", "reduce-scatter")


class Meter(Enum):
    """How a case's figure is taken: its unit, and what it is."""

    PRINTED_TIME = "us", "what the program prints"
    PRINTED_MEMORY = "MiB", "what the program prints"
    BEYOND_OWN_WORK = "us", "of a step, less the program's own loops on two busy cores"
    WALL_CLOCK = "ms", "from launch to exit"
    CPU_SHARE = "%", "of one core, by all of the job's processes, daemons too"
    CPU_TIME = "ms", "of all of the job's processes, daemons too"
    WORKER_MEMORY = "MiB", "the peak resident size of mpid's largest worker"

    @property
    def unit(self) -> str:
        return self.value[0]


@dataclass(frozen=True)
class Case:
    name: str
    goal: float | None
    kernel: str  # In program/.
    size: int = 8
    ranks: int = 2
    nodes: int = 1
    _: KW_ONLY
    link: str = ""  # If given, the two nodes are hosts with a link of this rate, or of "none".
    meter: Meter = Meter.PRINTED_TIME
    plain_peers: bool = False  # They get no progress thread, and no larger segments for TCP.
    absolute: bool = False  # No peer has its like, so the goal is for the figure itself.

    @property
    def crowded(self) -> bool:
        """Whether the ranks outnumber the two cores that they are then confined to."""
        return self.ranks > 2

    @property
    def threaded(self) -> bool:
        return self.kernel == "thread-rate"

    @property
    def overlaps(self) -> bool:
        """Whether a peer gains from a progress thread."""
        return not self.plain_peers and ("overlap" in self.kernel or self.kernel == "uneven")


CASES = [
    Case("pingpong-8", 0.7, "pingpong"),
    Case("pingpong-1k", 0.8, "pingpong", KIB),
    Case("pingpong-64k", 0.9, "pingpong", 64 * KIB),
    Case("pingpong-1m", 0.9, "pingpong", MIB),
    Case("pingpong-16m", 0.9, "pingpong", 16 * MIB),
    Case("rate", 0.5, "rate"),
    Case("matching", 0.02, "matching"),
    Case("testsome", 1.3, "testsome"),
    Case("strided", 0.8, "strided", 256 * KIB),
    Case("barrier", 0.5, "barrier"),
    Case("allreduce-8", 0.5, "allreduce"),
    Case("allreduce-1m", 0.7, "allreduce", MIB),
    Case("bcast-1m", 0.9, "bcast", MIB),
    Case("alltoall-64k", 0.8, "alltoall", 64 * KIB),
    Case("comm-dup", 0.1, "comm-dup"),
    Case("put", 0.7, "put"),
    Case("fetch-add", 0.7, "fetch-add"),
    Case("collective-write", 0.6, "collective-write", 8 * MIB),
    *(
        Case(f"{kernel}-{label}", 1.3, kernel, size)
        for kernel in ("slab-write", "slab-read")
        for label, size in [("4k", 4 * KIB), ("8m", 8 * MIB)]
    ),
    Case("strided-write", 1.3, "strided-write", 64 * KIB),
    Case("shared-write", 1.3, "shared-write", 80),
    Case("indexed-type", 1.3, "indexed-type", 128 * KIB),
    Case("external32", 1.3, "external32", 256 * KIB),
    Case("crowded-allreduce-8", 0.6, "allreduce", ranks=8),
    Case("crowded-allreduce-1m", 0.6, "allreduce", MIB, ranks=8),
    Case("crowded-halo", 0.6, "halo", 4 * KIB, ranks=8),
    Case("crowded-barrier", 0.25, "barrier", ranks=64),
    Case("overlap-send", 0.5, "overlap-send", 8 * MIB),
    Case("overlap-allreduce", 0.5, "overlap-allreduce", 8 * MIB),
    Case("busy-target", 0.01, "busy-target"),
    Case("waiting-cpu", 0.01, "wait", meter=Meter.CPU_SHARE),
    Case("launch-2", 0.5, "launch", meter=Meter.WALL_CLOCK),
    Case("launch-64", 0.05, "launch", ranks=64, meter=Meter.WALL_CLOCK),
    Case(
        "launch-32-nodes", 5000, "launch", ranks=32, nodes=32, meter=Meter.WALL_CLOCK, absolute=True
    ),
    Case("memory", 0.4, "memory", meter=Meter.PRINTED_MEMORY),
    Case("network-pingpong-8", 2.0, "pingpong", nodes=2),
    Case("network-pingpong-1m", 1.2, "pingpong", MIB, nodes=2),
    Case("network-rate", 0.1, "rate", nodes=2),
    Case("network-allreduce-1m", 1.0, "allreduce", MIB, nodes=2),
    *(
        Case(name, 0.65, "fresh-overlap", 3_200_000, nodes=2, link="2gbit", plain_peers=plain)
        for name, plain in [("network-overlap", False), ("network-overlap-plain", True)]
    ),
    Case("thread-rate", 1.0, "thread-rate"),
    *(
        Case(
            f"app-{kernel}-{ranks}{suffix}",
            None if suffix else goal,
            kernel,
            size,
            ranks,
            meter=meter,
        )
        for kernel, ranks, goal, size in [
            ("stencil", 2, 1.0, 0),
            ("cg", 2, 1.0, 0),
            ("fft", 2, 1.0, 0),
            ("stencil", 8, 0.8, 0),
            ("cg", 8, 0.8, 0),
            ("fft", 8, 0.8, 0),
            ("uneven", 2, 0.8, MIB),
        ]
        for suffix, meter in [
            ("", Meter.PRINTED_TIME),
            ("-mpi", Meter.BEYOND_OWN_WORK),
            ("-cpu", Meter.CPU_TIME),
        ]
    ),
]
