"""Draws the latency and the bandwidth of a ping-pong on two ranks."""

from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from bench.cases import KIB
from bench.sweep import Curves, format_size

LABELS = {"openmpi": "Open MPI 5.0.11", "mpich5": "MPICH 5.0.2", "mpich4": "MPICH 4.0.2"}


def _draw(
    curves: Curves, sizes: range, label: str, value: Callable[[int, float], float], path: Path
) -> None:
    figure = Figure(figsize=(7, 3.6), layout="tight")
    axes = figure.subplots()
    shown = [size for size in curves.times["mpid"] if size in sizes]
    for name, times in curves.times.items():
        values = [value(size, times[size]) for size in shown]
        width = 2.5 if name == "mpid" else 1
        axes.plot(shown, values, marker=".", linewidth=width, label=LABELS.get(name, name))
    axes.set(xscale="log", xlabel="message size in bytes", ylabel=label, ylim=0)
    axes.set_xticks(shown, map(format_size, shown))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mpid"}):
        figure.savefig(path, metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))


def draw(curves: Curves, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    small, large = range(8, 16 * KIB + 1), range(4 * KIB, 1 << 62)
    _draw(curves, small, "one way, µs (lower is better)", lambda _, us: us, folder / "latency.svg")
    _draw(
        curves,
        large,
        "GB/s (higher is better)",
        lambda size, us: size / us / 1000,
        folder / "bandwidth.svg",
    )
