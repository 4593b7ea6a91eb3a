"""The install tree works wherever it is moved, and its compiler wrappers with it."""

import os
import shlex
import subprocess

import pytest

from harness import ROOT

HEAT = ROOT / "examples/heat.c"
CXX_PROGRAM = """
#include <mpi.h>
#include <mpi-ext.h>
#include <cstdio>
#include <string>
int main() {
  MPI_Init(nullptr, nullptr);
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  std::puts(std::to_string(size).c_str());
  MPI_Finalize();
}
"""


@pytest.fixture(scope="module")
def moved_tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    subprocess.run([ROOT / "dev", "install", "first place"], cwd=folder, check=True)
    return (folder / "first place").rename(folder / "it's moved, here")


@pytest.fixture
def tree(mpid, moved_tree):
    """The moved tree, as the only mpid on PATH."""
    mpid.env["PATH"] = f"{moved_tree}/bin:{os.environ['PATH']}"
    return moved_tree


def test_tree_is_complete_and_no_link_leaves_it(tree):
    commands = ["mpid", "mpiexec", "mpirun", "mpictl", "mpicc", "mpicxx"]
    assert all(os.access(tree / "bin" / name, os.X_OK) for name in commands)
    assert (tree / "include/mpi.h").is_file() and (tree / "include/mpi-ext.h").is_file()
    assert (tree / "lib/libmpich.so.12").samefile(tree / "lib/libmpi.so.12")
    assert all(path.resolve(strict=True).is_relative_to(tree) for path in tree.rglob("*"))


def test_heat_example_built_with_mpicc_is_right(mpid, tree):
    assert mpid.run("mpicc", "-O2", "-Wall", "-c", HEAT).stderr == ""
    mpid.run("mpicc", "heat.o", "-o", "heat", "-lm")

    assert f"libmpi.so.12 => {tree}/lib/libmpi.so.12" in mpid.run("ldd", "heat").stdout
    for launcher in ([], ["mpirun", "-n", 4], ["mpiexec", "--virtual-nodes", 2, "-n", 6]):
        assert mpid.run(*launcher, "./heat").stdout.endswith(": correct\n")


def test_mpicxx_builds_cxx(mpid, tree):
    mpid.run("mpicxx", "-x", "c++", "-", "-o", "size", input=CXX_PROGRAM)

    assert mpid.run("mpiexec", "-n", 2, "./size").stdout == "2\n2\n"


@pytest.mark.parametrize(("wrapper", "variable"), [("mpicc", "MPID_CC"), ("mpicxx", "MPID_CXX")])
def test_show_prints_the_command_that_would_run(mpid, tree, wrapper, variable):
    arguments = ["a b.c", '-DTEXT="$x `y` \\&"', "", "-I/a b"]
    env = {variable: r"printf %s\n"}

    words = mpid.run(wrapper, *arguments, env=env).stdout
    shown = mpid.run(wrapper, "-show", *arguments, env=env).stdout

    assert words.splitlines()[:5] == [f"-I{tree}/include", *arguments]
    assert mpid.run("sh", "-c", shown).stdout == words


def test_showme_flags_serve_a_plain_compiler(mpid, tree):
    compile_flags = shlex.split(mpid.run("mpicc", "-showme:compile").stdout)
    link_flags = shlex.split(mpid.run("mpicc", "-showme:link").stdout)

    mpid.run("cc", *compile_flags, "-O2", HEAT, "-lm", *link_flags)

    assert mpid.run("./a.out").stdout.endswith(": correct\n")


def test_wrapper_without_input_links_nothing(mpid, tree):
    assert "version" in mpid.run("mpicc", "-v").stderr
