"""libmpi brings nothing into a user's process but the MPI interface."""

import re

import pytest

from harness import program
from interface import LIBRARIES, symbols

C_AND_CXX_RUNTIME = r"(ld-linux.*|libc|libm|libgcc_s|libstdc\+\+)\.so[.\d]*"


@pytest.fixture(params=LIBRARIES.values())
def names(request, mpid):
    return symbols(mpid, "--defined-only", mpid.prefix / "lib" / request.param)


def test_only_mpi_names_are_exported(names):
    assert "MPI_Send" in names
    # MPIR_Dup_fn is what MPICH's ABI calls MPI_DUP_FN.
    allowed = r"P?MPI[XL]?_\w+|XMPI_\w+|lam_handle_free|MPIR_Dup_fn"
    assert [name for name in names if not re.fullmatch(allowed, name)] == []


def test_every_function_has_a_profiling_twin(names):
    functions = [name for name, kind in names.items() if kind in "TW"]

    assert [n for n in functions if re.match(r"MPI[XL]?_", n) and f"P{n}" not in names] == []


def test_rank_has_no_other_library_thread_or_signal_handler(mpid, progress, nodes):
    report = mpid.run("mpiexec", "-n", 2, program("footprint")).stdout

    libraries = set(re.findall(r"/([^/\s]+\.so[.\d]*)$", report, re.M))
    assert {n for n in libraries if not re.fullmatch(C_AND_CXX_RUNTIME, n)} == {"libmpi.so.12"}
    assert re.search(r"^Threads:\s+1$", report, re.M)
    assert re.search(r"^SigCgt:\s+0+$", report, re.M)
