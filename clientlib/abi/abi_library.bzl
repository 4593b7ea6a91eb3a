"""Compiles the code that knows an ABI's values, once for each ABI."""

ABIS = {
    "mpich": struct(header = "mpi.h", library = "libmpi.so.12", suffix = "", defines = []),
    "standard": struct(
        header = "mpi_abi.h",
        library = "libmpi_abi.so.1",
        suffix = "_standard",
        defines = ["MPI_ABI"],
    ),
}

def _in_abi(label, suffix):
    if label == "//clientlib/abi":
        label += ":abi"
    return label + suffix if label.startswith((":", "//clientlib/abi:")) else label

def abi_library(name, deps = [], **kwargs):
    """Makes the cc_library `name` for MPICH's ABI, and `name_standard` for the standard one.

    Args:
      name: The library.
      deps: As for cc_library. Those in this package or in //clientlib/abi are of this kind too.
      **kwargs: Passed to cc_library.
    """
    for abi in ABIS.values():
        native.cc_library(
            name = name + abi.suffix,
            local_defines = abi.defines,
            deps = [_in_abi(label, abi.suffix) for label in deps],
            **kwargs
        )
