"""By default a bad argument ends the job, with a message that says what was wrong and where."""

import re

import pytest

from harness import program


@pytest.mark.parametrize("argument", ["count", "dest", "tag", "datatype", "comm"])
def test_message_names_the_call_the_argument_and_the_rank(mpid, nodes, argument):
    result = mpid.run("mpiexec", "-n", 3, program("bad_argument"), argument, status=None)

    assert result.returncode != 0
    assert result.stdout == ""
    (line,) = [line for line in result.stderr.splitlines() if "MPI_Send" in line]
    assert re.search(rf"\b{argument}\b", line)
    assert re.search(r"\brank 1\b", line)
