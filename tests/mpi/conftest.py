"""Makes tests of each C and C++ file here: a program that exits with 0 and a silent stderr.

Comment lines in the file say how it runs. Only the first is needed:

    // ranks: 2 5        the job sizes
    // nodes: 1          the numbers of nodes; 1 and 2 by default
    // progress: daemon  the progress modes; both by default
    // timeout: 120      the seconds that one run may take
"""

import contextlib
import itertools
import re

import pytest

from harness import BUILT, NODE_COUNTS, PROGRESS_MODES, TIMEOUT, Mpid


def pytest_collect_file(file_path, parent):
    if file_path.suffix in (".c", ".cc"):
        return Program.from_parent(parent, path=file_path)
    return None


class Program(pytest.File):
    def collect(self):
        lines = re.findall(r"^// (ranks|nodes|progress|timeout): (.+)", self.path.read_text(), re.M)
        settings = {key: value.replace(",", " ").split() for key, value in lines}
        if "ranks" not in settings:
            raise self.CollectError(f"{self.path.name} needs a line such as '// ranks: 2 4'")
        for ranks, progress, nodes in itertools.product(
            map(int, settings["ranks"]),
            settings.get("progress", PROGRESS_MODES),
            map(int, settings.get("nodes", NODE_COUNTS)),
        ):
            if nodes <= ranks:
                timeout = int(settings.get("timeout", [TIMEOUT])[0])
                yield Run.from_parent(
                    self, ranks=ranks, progress=progress, nodes=nodes, timeout=timeout
                )


class Run(pytest.Item):
    def __init__(self, *, ranks, progress, nodes, timeout, **options):
        super().__init__(name=f"ranks{ranks}-{progress}-nodes{nodes}", **options)
        self.ranks, self.progress, self.nodes, self.timeout = ranks, progress, nodes, timeout
        self.target = f"//tests/mpi:{self.path.stem}"
        self.add_marker(pytest.mark.timeout(timeout + 30))

    def runtest(self):
        with contextlib.closing(Mpid()) as mpid:
            mpid.env["MPID_PROGRESS"] = self.progress
            mpid.use_nodes(self.nodes)
            binary = BUILT / "tests/mpi" / self.path.stem
            result = mpid.run("mpiexec", "-n", self.ranks, binary, timeout=self.timeout)
        if result.stderr:
            pytest.fail(f"the job wrote to stderr:\n{result.stderr}")

    def repr_failure(self, excinfo, style=None):
        if excinfo.errisinstance(pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self):
        return self.path, None, f"{self.path.name} {self.name}"
