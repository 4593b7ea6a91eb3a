"""Builds and runs the programs in system/user_project, as one of mpid's users would."""

import shutil

from harness import ROOT

SOURCES = ROOT / "tests/system/user_project"


def copy_project(shell):
    shutil.copytree(SOURCES, shell.folder, dirs_exist_ok=True)


def check_sum(shell, program, *options, **how):
    """The program must run on mpid as one job of 4 ranks."""
    __tracebackhide__ = True
    result = shell.run("mpiexec", "-n", 4, *options, program, **how)
    assert (result.stdout, result.stderr) == ("mpid 6\n", "")


def check_linked_with(shell, program, prefix):
    """Without mpiexec too, the program must run, and on the library in `prefix`."""
    __tracebackhide__ = True
    assert shell.run(program).stdout == "mpid 0\n"
    loaded = shell.run("ldd", program).stdout
    assert f" => {prefix}/lib/libmpi" in loaded and "libmpich" not in loaded, loaded


def check_cmake_project(shell, prefix, languages=("C", "Fortran")):
    copy_project(shell)
    shell.run("cmake", "-GNinja", "-B", "build", "-DLANGUAGES=" + ";".join(languages), timeout=150)
    shell.run("cmake", "--build", "build")
    for language in languages:
        check_linked_with(shell, f"build/sum_{language}", prefix)
        check_sum(shell, f"build/sum_{language}", "--virtual-nodes", 2)
