"""Meson, pkg-config, Bazel and modules find mpid. For CMake, see test_packages.py."""

import pytest

from cluster import SYSTEM_PATH
from harness import ROOT
from user_project import check_linked_with, check_sum, copy_project

BAZEL_TARGETS = """
cc_binary(name = "sum_mpi", srcs = ["sum.c"], deps = ["@mpid//:mpi"])
cc_binary(name = "sum_mpi_abi", srcs = ["sum.c"], deps = ["@mpid//:mpi_abi"])

genrule(
    name = "job",
    srcs = [":sum_mpi", "@mpid//:mpiexec"],
    outs = ["job.txt"],
    cmd = "$(location @mpid//:mpiexec) -n 4 $(location :sum_mpi) >$@",
)
"""


@pytest.fixture(autouse=True)
def project(mpid):
    copy_project(mpid)


def test_meson_finds_every_language(mpid):
    mpid.run("meson", "setup", "build", timeout=150)
    mpid.run("ninja", "-C", "build")

    for language in ("c", "cpp", "fortran"):
        check_linked_with(mpid, f"build/sum_{language}", mpid.prefix)
        check_sum(mpid, f"build/sum_{language}")


@pytest.mark.parametrize(
    ("compiler", "module", "library"),
    [
        ("cc sum.c", "mpid", "libmpi.so.12"),
        ("cc sum.c", "mpi_abi", "libmpi_abi.so.1"),
        ("gfortran sum.f90", "mpi-fort", "libmpifort.so.12"),
    ],
)
def test_pkg_config_serves_a_plain_compiler(mpid, compiler, module, library):
    env = {"PKG_CONFIG_PATH": mpid.prefix / "lib/pkgconfig"}

    mpid.run("sh", "-c", f"{compiler} $(pkg-config --cflags --libs {module})", env=env)

    assert f"{library} => {mpid.prefix}/" in mpid.run("ldd", "a.out").stdout
    check_sum(mpid, "./a.out")
    version = mpid.run("pkg-config", "--modversion", module, env=env).stdout
    assert mpid.run("mpiexec", "--version").stdout.endswith(f" {version}")


def test_another_bazel_workspace_links_either_abi_and_runs_a_job(mpid):
    repositories = {path.name: path for path in (ROOT / "bazel/stand_ins").iterdir()}
    repositories["mpid"] = mpid.prefix / "share/mpid/bazel"
    (mpid.folder / "WORKSPACE").write_text(
        "".join(f'local_repository(name = "{n}", path = "{p}")\n' for n, p in repositories.items())
    )
    (mpid.folder / "BUILD").write_text(BAZEL_TARGETS)
    (mpid.folder / ".bazelrc").write_text("always --noenable_bzlmod\n")
    bazel = ["bazel", "--batch", "--nohome_rc", f"--output_base={mpid.folder.parent}/built"]

    mpid.run(*bazel, "build", "--action_env=MPID_INSTANCE", "//:all", timeout=150)

    assert (mpid.folder / "bazel-bin/job.txt").read_text() == "mpid 6\n"
    assert mpid.run("bazel-bin/sum_mpi").stdout == "mpid 0\n"
    check_sum(mpid, "bazel-bin/sum_mpi_abi")


def test_module_makes_this_mpi_the_one_in_use_even_through_a_link(mpid):
    (mpid.folder / "modules/mpid").mkdir(parents=True)
    (mpid.folder / "modules/mpid/1").symlink_to(mpid.prefix / "share/modulefiles/mpid")
    show = "type -P mpicc mpiexec; pkg-config --variable=pcfiledir mpi; man --where mpictl"
    script = f". /usr/share/modules/init/bash; module use modules; module load mpid; {show}"

    found = mpid.run("bash", "-ec", script, env={"PATH": SYSTEM_PATH}).stdout.splitlines()

    paths = ["bin/mpicc", "bin/mpiexec", "lib/pkgconfig", "share/man/man1/mpictl.1"]
    assert found == [str(mpid.prefix / path) for path in paths]
