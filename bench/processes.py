"""What Linux tells of a job's processes. Any of them may end at any time."""

import contextlib
import ctypes
import os
import re
import time
from pathlib import Path

LIBC = ctypes.CDLL(None)


def descendants(pid: int) -> set[int]:
    children: set[int] = set()
    with contextlib.suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children.update(map(int, listing.read_text().split()))
    return children.union(*map(descendants, children))


def reap_children() -> None:
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0] != 0:
            pass


def cpu_seconds(pid: int) -> float:
    clock = ctypes.c_int()
    with contextlib.suppress(OSError):
        if LIBC.clock_getcpuclockid(pid, ctypes.byref(clock)) == 0:
            return time.clock_gettime(clock.value)
    return 0


def _status(pid: int, key: str) -> str:
    with contextlib.suppress(OSError):
        if found := re.search(rf"^{key}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M):
            return found[1]
    return ""


def name(pid: int) -> str:
    return _status(pid, "Name")


def peak_mib(pid: int) -> float:
    return int(_status(pid, "VmHWM") or 0) / 1024
