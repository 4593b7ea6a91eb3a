"""The entries of the install tree that serve other tools: man, bash, pkg-config, Bazel, modules."""

PKG_CONFIG_FILES = ["mpid.pc", "mpid-fort.pc", "mpi_abi.pc"]

# Each page, and the command whose help it is made from.
MANUAL_PAGES = {
    "man1/mpicc.1": ("//:install/bin/mpicc", "-showme:help"),
    "man1/mpictl.1": ("//:install/bin/mpictl", "--help"),
    "man1/mpiexec.1": ("//:install/bin/mpiexec", "--help"),
    "man8/mpid.8": ("//:install/bin/mpid", "--help"),
}

SERVICE_FILES = [
    "mpid.toml",
    "pam.d/mpid",
    "slurm/epilog",
    "slurm/prolog",
    "systemd/mpid-job.socket",
    "systemd/mpid-job@.service",
    "systemd/mpid.service",
    "systemd/mpid.socket",
]

_WRAPPERS = ["mpiCC", "mpic++", "mpicc_abi", "mpicxx", "mpicxx_abi", "mpif77", "mpif90", "mpifort"]

# What bazel/installed.BUILD names. A repository can reach no file above its own folder.
_FOR_BAZEL = [
    "bin/mpiexec",
    "include/mpi-ext.h",
    "include/mpi.h",
    "include/mpi_abi.h",
    "include/mpi_lam.h",
    "lib/libmpi.so.12",
    "lib/libmpi_abi.so.1",
]

SHARED_FILES = dict(
    [("lib/pkgconfig/" + name, "//deploy:" + name) for name in PKG_CONFIG_FILES] +
    [("share/man/" + page, "//deploy:" + page) for page in MANUAL_PAGES] +
    [("share/mpid/" + path, "//deploy:" + path) for path in SERVICE_FILES] +
    [
        ("share/bash-completion/completions/mpid", "//deploy:completion.bash"),
        ("share/modulefiles/mpid", "//deploy:modulefile"),
        ("share/mpid/bazel/BUILD.bazel", "//deploy:bazel/installed.BUILD"),
        ("share/mpid/bazel/MODULE.bazel", "//deploy:bazel/installed.MODULE"),
        ("share/mpid/bazel/WORKSPACE", "//deploy:bazel/installed.WORKSPACE"),
    ],
)

SHARED_LINKS = dict(
    [("lib/pkgconfig/{}.pc".format(name), "mpid.pc") for name in ["mpi", "mpi-c", "mpi-cxx"]] +
    [("share/man/man1/{}.1".format(name), "mpicc.1") for name in _WRAPPERS] +
    [("share/bash-completion/completions/" + name, "mpid") for name in ["mpictl", "mpiexec", "mpirun"]] +
    [("share/mpid/bazel/" + path, "../../../../" + path) for path in _FOR_BAZEL] +
    [
        # Meson tries every name, and takes the one with the highest version, which is another MPI's.
        ("bin/mpiCC", "mpicxx"),
        ("lib/pkgconfig/mpi-fort.pc", "mpid-fort.pc"),
        ("share/man/man1/mpirun.1", "mpiexec.1"),
    ],
)
