"""libmpi_abi runs programs that were built for MPI 5.0's standard ABI, beside ranks of MPICH's."""

import re

import pytest

from harness import NODE_COUNTS, PROGRESS_MODES, ROOT, program
from interface import LIBRARIES, header, mpich5_include, symbols

SOURCE = ROOT / "tests/system/programs/either_abi.c"


def test_ranks_of_both_abis_share_a_job(mpid):
    mpid.run("mpicc_abi", "-Wall", "-Werror", f"-I{ROOT}", SOURCE, "-o", "standard")
    both = ["-n", 2, "./standard", ":", "-n", 1, program("either_abi")]

    for mode in PROGRESS_MODES:
        for count in NODE_COUNTS:
            env = {"MPID_PROGRESS": mode, "MPID_VIRTUAL_NODES": count}
            result = mpid.run("mpiexec", *both, env=env)
            assert (sorted(result.stdout.split()), result.stderr) == (["-1.-1", "1.0", "1.0"], "")


def test_program_compiled_against_the_header_of_mpich_runs(mpid):
    flags = ["-DMPI_ABI", mpich5_include(), f"-I{ROOT}", f"-L{mpid.prefix}/lib"]
    mpid.run("cc", *flags, SOURCE, "-lmpi_abi", "-o", "theirs")

    assert mpid.run("mpiexec", "-n", 4, "./theirs").stdout.split() == ["1.0"] * 4


@pytest.mark.parametrize("abi", LIBRARIES)
def test_no_function_type_or_constant_of_the_standard_is_missing(mpid, abi):
    flags = ["-DMPI_ABI", mpich5_include(), "-E", "-dD"]
    standard = mpid.run("cc", *flags, "-", input="#include <mpi.h>").stdout
    functions = set(re.findall(r"^\w+ +(P?MPI_\w+)\(", standard, re.M))
    # The rest are that header's own: its guard, its tags and a field.
    names = set(re.findall(r"\bMPI_(?!H_ABI|ABI|internal|T_\w+_t\b)\w+", standard))
    assert len(functions) > 1000

    assert (
        functions - set(symbols(mpid, "--defined-only", mpid.prefix / "lib" / LIBRARIES[abi]))
        == set()
    )
    assert names - set(re.findall(r"\w+", header(mpid, abi))) == set()


@pytest.mark.parametrize("name", ["compatibility_calls", "large_count_forms", "tool_variables"])
def test_self_checking_programs_pass(mpid, name):
    mpid.run("mpicc_abi", f"-I{ROOT}", ROOT / f"tests/mpi/{name}.c", "-o", name)

    assert mpid.run("mpiexec", "-n", 2, f"./{name}").stderr == ""


def test_one_file_cannot_have_both_abis(mpid):
    def compile_with(*headers, **options):
        source = "".join(f"#include <{name}>\n" for name in headers)
        return mpid.run("mpicc", "-fsyntax-only", "-xc", "-", input=source, **options)

    compile_with("mpi_abi.h", "mpi.h", "mpi-ext.h")
    assert "compile with mpicc_abi" in compile_with("mpi.h", "mpi_abi.h", status=1).stderr
