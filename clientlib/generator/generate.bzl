"""Runs the generator at build time."""

def generate(name, out, what, srcs, **kwargs):
    """Makes the file `out`; main.py lists the choices for `what` and their `srcs`."""
    native.genrule(
        name = name,
        srcs = srcs + ["//clientlib/generator"],
        outs = [out],
        cmd = "python3 -B -m clientlib.generator.main {} {} >$@".format(
            what,
            " ".join(["$(location {})".format(src) for src in srcs]),
        ),
        **kwargs
    )
