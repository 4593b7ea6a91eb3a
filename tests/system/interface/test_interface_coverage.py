"""Every function that libmpi exports is called by a test program."""

import subprocess

import pytest

from harness import BUILT, ROOT
from interface import LIBRARIES, symbols

FOLDERS = ("tests/mpi", "tests/system/programs")


@pytest.mark.timeout(900)  # Run alone, it has all of them to build.
def test_every_exported_function_is_used_by_a_test_program(mpid):
    subprocess.run(["bazel", "build", *(f"//{each}:all" for each in FOLDERS)], cwd=ROOT, check=True)
    programs = [
        BUILT / folder / source.stem
        for folder in FOLDERS
        for source in (ROOT / folder).iterdir()
        if source.suffix in (".c", ".cc")
    ]

    used = symbols(mpid, "--undefined-only", *programs)
    exported = symbols(mpid, "--defined-only", mpid.prefix / "lib" / LIBRARIES["mpich"])

    # A profiling twin is the same code as its function.
    functions = [n for n, kind in exported.items() if kind in "TW" and not n.startswith("PMPI")]
    assert "MPI_Send" in functions
    assert [name for name in functions if name not in used] == []
