"""Runs the commands of the install tree as a user would, within a time limit."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SANITIZER = os.environ.get("TEST_SANITIZER")  # A configuration in .bazelrc.
BUILT = ROOT / (f"bazel-{SANITIZER}-bin" if SANITIZER else "bazel-bin")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "mpid")
NEWER_UCX = CACHE / "conda-ucx/lib"
PROGRESS_MODES = ("assisted", "daemon")
NODE_COUNTS = (1, 2)
TIMEOUT = 60
FOREIGN_VARIABLES = (
    "MPID_",
    "MPIEXEC_",
    "UCX_",
    "PMI_",
    "SLURM",
    "PBS_",
    "LSB_",
    "LD_LIBRARY_PATH",
)


def program(name):
    """The path of the program built from tests/system/programs/NAME.c or NAME.cc."""
    return BUILT / "tests/system/programs" / name


def mpi_test(name):
    """The same for tests/mpi/NAME.cc, which tests/system/programs/BUILD.bazel must list."""
    return BUILT / "tests/mpi" / name


def wait_until(condition, timeout=TIMEOUT):
    """Returns the first true value of `condition()`, for states that announce no event."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(0.02)
    return value


class Mpid:
    """One user's shell: the install tree on PATH, an empty folder, and daemons of its own."""

    def __init__(self):
        self.prefix = (BUILT / "install").resolve()
        self._scratch = tempfile.TemporaryDirectory(prefix="mpid-test-")
        self.folder = Path(self._scratch.name, "work")
        self.folder.mkdir()
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(FOREIGN_VARIABLES)
        }
        self.env = inherited | {
            "PATH": f"{self.prefix}/bin:{os.environ['PATH']}",
            "MPID_INSTANCE": self._scratch.name,
            "UCX_NET_DEVICES": "lo",
        }
        if os.environ.get("TEST_NEWER_UCX"):
            self.env["LD_LIBRARY_PATH"] = str(NEWER_UCX)
        # Daemons have no standard error for anybody to read.
        options = f"log_path={self._scratch.name}/sanitizer:allocator_may_return_null=1"
        self.env |= {"ASAN_OPTIONS": options, "TSAN_OPTIONS": options} if SANITIZER else {}
        self._started = []

    def use_nodes(self, count):
        """Spreads the jobs that follow over `count` nodes, which are virtual if more than one."""
        if count > 1:
            self.env["MPID_VIRTUAL_NODES"] = str(count)

    def start(self, *command, env=None, **options):
        """Starts a command with pipes, in text mode. `env` adds variables; see Popen for the rest.

        Its process group is killed when the test ends.
        """
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [str(word) for word in command],
            env=self.env | {name: str(value) for name, value in (env or {}).items()},
            start_new_session=True,
            **(pipes | {"text": True, "cwd": self.folder} | options),
        )
        self._started.append(process)
        return process

    def finish(self, process, *, input=None, status=0, timeout=TIMEOUT):
        """Waits for a started command, which must exit with `status` unless that is None."""
        __tracebackhide__ = True
        try:
            stdout, stderr = process.communicate(input, timeout)
            unexpected = status not in (None, process.returncode)
            problem = f"exited with {process.returncode}, not {status}" if unexpected else None
        except subprocess.TimeoutExpired:
            jobs = self.start("mpictl", "ps").communicate(timeout=10)[0]
            problem = f"did not end within {timeout} s\n--- mpictl ps\n{jobs}"
            _kill(process)
            stdout, stderr = process.communicate(timeout=10)
        if problem:
            output = f"--- stdout\n{(stdout or '')[-4000:]}\n--- stderr\n{(stderr or '')[-4000:]}"
            pytest.fail(f"{shlex.join(process.args)}\n{problem}\n{output}")
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def run(self, *command, input=None, status=0, timeout=TIMEOUT, **options):
        """Starts a command and finishes it."""
        __tracebackhide__ = True
        process = self.start(*command, **options)
        return self.finish(process, input=input, status=status, timeout=timeout)

    def run_counted(self, *arguments, **options):
        """Runs mpiexec. Returns its result, and the job's record with the final counters."""
        __tracebackhide__ = True
        record = self.folder / "counters.json"
        result = self.run("mpiexec", "--counters", record.name, *arguments, **options)
        return result, json.loads(record.read_text())

    def ps(self):
        """What `mpictl ps --json` says."""
        return self.json("ps")

    def json(self, *arguments):
        """The same for any of mpictl's commands."""
        return json.loads(self.run("mpictl", *arguments, "--json").stdout)

    def close(self):
        for process in self._started:
            with contextlib.suppress(BrokenPipeError), process:
                _kill(process)
        logs = [path.read_text() for path in Path(self._scratch.name).glob("sanitizer.*")]
        # Tests ask for too much on purpose, and get an error.
        reports = [log for log in logs if re.sub(r".*failed to allocate .*\n", "", log)]
        self._scratch.cleanup()
        if reports:
            pytest.fail(reports[0][:8000])


def _kill(process):
    # Once the leader has been waited for, its number may be somebody else's.
    if process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
