# An installation of mpid, as a repository for other workspaces.
package(default_visibility = ["//visibility:public"])

cc_library(
    name = "mpi",
    srcs = ["lib/libmpi.so.12"],
    hdrs = glob(["include/*.h"]),
    includes = ["include"],
)

cc_library(
    name = "mpi_abi",
    srcs = ["lib/libmpi_abi.so.1"],
    hdrs = glob(["include/*.h"]),
    defines = ["MPI_ABI"],
    includes = ["include"],
)

filegroup(
    name = "mpiexec",
    srcs = ["bin/mpiexec"],
)
