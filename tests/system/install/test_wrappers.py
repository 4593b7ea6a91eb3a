"""The compiler wrappers take Open MPI's and MPICH's options and variables, and their own."""

import shlex
import shutil

import pytest

from user_project import check_sum, copy_project


@pytest.mark.parametrize(
    ("command", "variables", "compiler"),
    [
        ("mpicc", {}, "cc"),
        ("mpiCC", {"MPID_CC": "other"}, "c++"),
        ("mpif77", {}, "gfortran"),
        ("mpicc_abi", {"OMPI_CC": "a", "MPICH_CC": "b", "MPID_CC": "ccache  c"}, "ccache c"),
        ("mpicxx_abi", {"OMPI_CXX": "a", "MPICH_CXX": "b", "MPID_CXX": ""}, "b"),
        ("mpif90", {"OMPI_FC": "a"}, "a"),
        ("mpifort -fc=b", {"MPID_FC": "a"}, "b"),
    ],
)
def test_the_compiler_is_chosen_by_name_variable_or_option(mpid, command, variables, compiler):
    assert mpid.run(*command.split(), "--showme:command", env=variables).stdout == f"{compiler}\n"


@pytest.mark.parametrize(
    ("name", "compiler"),
    [("mpic++", "c++"), ("mpiCC", "c++"), ("mpif77", "gfortran"), ("mpif90", "gfortran")],
)
def test_a_link_that_was_copied_as_a_file_keeps_its_language(mpid, name, compiler):
    (mpid.folder / "bin").mkdir()
    copy = shutil.copy(mpid.prefix / "bin" / name, mpid.folder / "bin")

    assert mpid.run(copy, "--showme:command").stdout == f"{compiler}\n"


def test_configure_scripts_get_their_answers(mpid):
    def answer(*words):
        return shlex.split(mpid.run(*words).stdout)

    include = f"-I{mpid.prefix}/include"
    assert answer("mpicc", "-compile_info") == ["cc", include]
    assert answer("mpicc", "-link-info") == ["cc", include, *answer("mpicc", "-showme:link")]
    assert answer("mpifort", "-showme:libs") == ["mpifort", "mpi"]
    assert answer("mpifort", "-fc=flang", "--lam", "-showme:compile") == [include]
    assert answer("mpicc", "-showme:version")[-1] == answer("mpiexec", "--version")[-1]
    assert "-showme:help" in mpid.run("mpicc", "-showme:flags", status=2).stderr


@pytest.mark.parametrize(
    ("options", "macros"),
    [
        ([], "MPICH MPICH_NUMVERSION MPICH_VERSION LAM_MPI"),
        (["--mpich"], '1 50002300 "5.0.2" LAM_MPI'),
        (["--mpich=4.08"], '1 40800300 "4.08" LAM_MPI'),
        (["--lam"], "MPICH MPICH_NUMVERSION MPICH_VERSION 1"),
    ],
)
def test_other_mpis_macros_are_defined_only_on_request(mpid, options, macros):
    source = "#include <mpi.h>\nMPICH MPICH_NUMVERSION MPICH_VERSION LAM_MPI\n"

    assert mpid.run("mpicc", *options, "-E", "-P", "-", input=source).stdout.endswith(f"{macros}\n")


@pytest.mark.parametrize("version", ["", "4", "4.x", "a[$(touch ran)].0"])
def test_a_bad_version_of_mpich_is_named(mpid, version):
    assert f"not '{version}'" in mpid.run("mpicc", f"--mpich={version}", status=2).stderr


def test_mpif_h_may_pass_several_types_to_one_procedure(mpid):
    copy_project(mpid)
    source = (mpid.folder / "sum.f90").read_text().replace("  use mpi\n", "")
    source = source.replace("implicit none", "implicit none\ninclude 'mpif.h'")
    broadcasts = (
        "call MPI_Bcast(library, 4, MPI_CHARACTER, 0, MPI_COMM_WORLD, error)\n"
        "call MPI_Bcast(total, 1, MPI_INTEGER, 0, MPI_COMM_WORLD, error)\n"
    )
    (mpid.folder / "old.f90").write_text(source.replace("if (rank", broadcasts + "if (rank"))

    mpid.run("mpif90", "old.f90")

    check_sum(mpid, "./a.out")
