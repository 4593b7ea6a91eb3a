"""Builds MPI programs against the install tree, as mpicc would."""

_LIBMPI = "//:install/lib/libmpi.so.12"

def mpi_program(name, deps = [], linkopts = [], **kwargs):
    """A cc_binary that includes <mpi.h> and finds libmpi in bazel-bin/install.

    Args:
      name: The program.
      deps: As for cc_binary.
      linkopts: As for cc_binary.
      **kwargs: Passed to cc_binary.
    """
    to_root = "../" * len(native.package_name().split("/"))
    native.cc_binary(
        name = name,
        additional_linker_inputs = [_LIBMPI],
        linkopts = linkopts + [
            "$(location {})".format(_LIBMPI),
            "-Wl,-rpath,$$ORIGIN/{}install/lib".format(to_root),
        ],
        deps = deps + ["//:mpi_headers"],
        **kwargs
    )

def mpi_test_programs(name, deps = []):
    """Makes a program of each C and C++ file in the package, named after the file.

    Args:
      name: The library of the package's own headers, which all the programs may include.
      deps: What else they may use.
    """
    native.cc_library(name = name, hdrs = native.glob(["*.h"]), deps = deps + ["//tests:check"])
    for source in native.glob(["*.c", "*.cc"]):
        mpi_program(
            name = source.rpartition(".")[0],
            srcs = [source],
            # Compiling these takes longer than running them.
            copts = ["-O1"],
            linkopts = ["-pthread"],
            deps = [name],
        )
