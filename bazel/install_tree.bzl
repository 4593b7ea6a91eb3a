"""Lays out build products as they are installed."""

def _entry(tree, path, source, command, visibility):
    native.genrule(
        name = "{}_{}".format(tree, path.replace("/", "_")),
        srcs = [source],
        outs = ["{}/{}".format(tree, path)],
        cmd = command,
        # A cache would only hold a second copy, and would turn links into files.
        tags = ["no-cache"],
        visibility = visibility,
    )

def _followed(path, target):
    parts = path.split("/")[:-1]
    for part in target.split("/"):
        parts = parts[:-1] if part == ".." else parts + [part]
    return "/".join(parts)

def install_tree(name, files, links, visibility = None):
    """Makes the folder `name` in bazel-bin, with a target `name/PATH` for each entry.

    Args:
      name: The folder, and the target that builds all of it.
      files: Path in the tree to the target, of one file, that is copied there.
      links: Path in the tree to the relative path of the file that it is a symbolic link to.
      visibility: Who may use the tree and its entries.
    """
    for path, source in files.items():
        _entry(name, path, source, "cp $< $@", visibility)
    for path, target in links.items():
        _entry(name, path, "{}/{}".format(name, _followed(path, target)), "ln -s {} $@".format(target), visibility)
    native.filegroup(
        name = name,
        srcs = ["{}/{}".format(name, path) for path in files.keys() + links.keys()],
        visibility = visibility,
    )
