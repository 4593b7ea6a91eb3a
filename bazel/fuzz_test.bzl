"""Makes tests of libFuzzer's targets."""

def fuzz_test(name, runs, deps, seeds = []):
    """A short seeded run of NAME.cc. It needs --config=asan; other builds only compile it.

    Args:
      name: The test.
      runs: How many inputs it tries.
      deps: As for cc_test.
      seeds: Files with inputs to start from.
    """
    native.cc_library(
        name = name + "_target",
        testonly = True,
        srcs = [name + ".cc"],
        deps = deps + ["//tests:fuzz"],
        alwayslink = True,
    )
    native.cc_test(
        name = name,
        size = "medium",
        args = ["-seed=1", "-runs={}".format(runs), "-timeout=20", "-verbosity=0"] +
               (["-seed_inputs=" + ",".join(["$(location {})".format(s) for s in seeds])] if seeds else []),
        data = seeds,
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["manual"],
        deps = [name + "_target"],
    )
