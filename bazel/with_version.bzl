"""Puts mpid's version, which mpi.h states, into text files."""

def with_version(name, template, visibility = None):
    """Makes the file `name` from `template`, with the version in place of @VERSION@.

    Args:
      name: The file to make.
      template: The file to read.
      visibility: Who may use it.
    """
    version = r"""$$(sed -n 's/^#define MPID_VERSION "\(.*\)"/\1/p' $(location //clientlib/abi:mpi.h.in))"""
    native.genrule(
        name = name + "_with_version",
        srcs = [template, "//clientlib/abi:mpi.h.in"],
        outs = [name],
        cmd = 'sed "s/@VERSION@/{}/" $(location {}) >$@'.format(version, template),
        executable = True,
        visibility = visibility,
    )
