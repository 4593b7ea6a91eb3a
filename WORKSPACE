workspace(name = "mpid")

load("//bazel:gfortran.bzl", "gfortran")
load("//bazel:system_libraries.bzl", "system_libraries")

# Bazel asks for these by itself. The build downloads nothing, so stand-ins answer.
[
    local_repository(
        name = name,
        path = "bazel/stand_ins/" + name,
    )
    for name in [
        "bazel_skylib",
        "remote_coverage_tools",
        "rules_cc",
        "rules_java",
        "rules_python",
    ]
]

system_libraries(
    name = "system",
    packages = {
        "absl": "absl_status absl_statusor absl_strings absl_str_format absl_time absl_synchronization absl_cleanup absl_flat_hash_map",
        "crypto": "libcrypto",
        "dw": "libdw",
        "gmock": "gmock",
        "grpc": "grpc++ protobuf",
        "gtest_main": "gtest_main",
        "hwloc": "hwloc",
        # For mpiexec and the worker, first in their deps: as 36 shared libraries, these would be
        # most of the time that a job takes to start.
        "launch_archives": "absl_status absl_statusor absl_strings absl_str_format absl_flat_hash_map protobuf",
        "pam": "pam",
        "prometheus": "prometheus-cpp-pull",
        "protobuf": "protobuf",
        "spdlog": "spdlog",
        "ssl": "libssl libcrypto",
        "systemd": "libsystemd",
        "toml": "tomlplusplus",
        "ucx": "ucx",
        "uring": "liburing",
    },
)

gfortran(name = "gfortran")
