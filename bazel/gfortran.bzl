"""Looks for gfortran, without which everything but the Fortran modules is still built."""

def _gfortran(ctx):
    path = ctx.which("gfortran")
    ctx.file("BUILD.bazel")
    ctx.file("found.bzl", "GFORTRAN = {}\n".format(repr(str(path) if path else "")))

gfortran = repository_rule(
    implementation = _gfortran,
    doc = "Its found.bzl has GFORTRAN: the compiler's path, or an empty string.",
    environ = ["PATH"],
    local = True,
)
