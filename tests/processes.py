"""Finds every process that a test has started, however far it has strayed."""

import contextlib
import ctypes
import os
import re
import signal
from pathlib import Path

from harness import wait_until

PR_SET_CHILD_SUBREAPER = 36


def stat_of(pid):
    """A process's state and parent, or None if it is gone."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:2]
    except (FileNotFoundError, ProcessLookupError):
        return None
    return state.decode(), int(parent)


def state_of(pid):
    """As in ps, or None if the process has ended."""
    stat = stat_of(pid)
    return stat[0] if stat and stat[0] not in "ZX" else None


def descendants():
    parents = {
        int(name): stat[1]
        for name in os.listdir("/proc")
        if name.isdigit() and (stat := stat_of(name))
    }
    family = [os.getpid()]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return set(family[1:])


def open_files(pid):
    """What the process's descriptors lead to."""
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return targets


def memory_of(pids):
    """The processes' own memory and their shared segments, touched by them or not."""
    own, segments = 0, {}
    for pid in pids:
        status = Path(f"/proc/{pid}/status").read_text()
        own += 1024 * sum(map(int, re.findall(r"^Rss(?:Anon|File):\s*(\d+)", status, re.M)))
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            # A daemon may still be closing the connection that mpictl made.
            with contextlib.suppress(FileNotFoundError):
                if os.readlink(descriptor).startswith("/memfd:"):
                    segments[descriptor.stat().st_ino] = 512 * descriptor.stat().st_blocks
    return own + sum(segments.values())


def _adopt_orphans(adopt):
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0) == 0


class Processes:
    """Those started from now on. Orphans come to this process, so none gets out of sight."""

    def __init__(self):
        _adopt_orphans(True)
        self._earlier = descendants()

    def running(self):
        return {pid for pid in descendants() - self._earlier if state_of(pid)}

    def gone_within(self, seconds):
        wait_until(lambda: not self.running(), seconds)

    def kill_all(self):
        """As if at one instant: none gets to see that another has died."""
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in self.running():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)

    def reap(self):
        """Waits for them all to end."""
        for pid in descendants() - self._earlier:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, 0)

    def close(self):
        self.kill_all()
        self.reap()
        _adopt_orphans(False)
