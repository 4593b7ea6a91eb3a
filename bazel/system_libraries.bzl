"""Makes a cc_library of each system package that pkg-config knows."""

_LIBRARY = """
cc_library(
    name = {name},
    defines = {defines},
    linkopts = {linkopts},
    visibility = ["//visibility:public"],
)
"""

def _pkg_config(ctx, flag, modules):
    result = ctx.execute(["pkg-config", flag] + modules.split(" "))
    if result.return_code != 0:
        fail("pkg-config does not know '{}'; ./dev installs what is missing.\n{}".format(modules, result.stderr))
    return [word for word in result.stdout.strip().split(" ") if word]

def _link_flags(ctx, name, modules):
    # Bazel puts its own --no-as-needed before these flags, and --linkopt after them.
    flags = ["-Wl,--as-needed"] + _pkg_config(ctx, "--libs", modules)
    if not name.endswith("_archives"):
        return flags
    archives = ["-l:lib{}.a".format(flag[2:]) for flag in flags if flag.startswith(("-labsl", "-lprotobuf"))]
    return ["-Wl,--start-group"] + archives + ["-Wl,--end-group"] + flags

def _system_libraries(ctx):
    ctx.file("BUILD.bazel", "".join([
        _LIBRARY.format(
            name = repr(name),
            defines = repr([word[2:] for word in _pkg_config(ctx, "--cflags", modules) if word.startswith("-D")]),
            linkopts = repr(_link_flags(ctx, name, modules)),
        )
        for name, modules in ctx.attr.packages.items()
    ]))

system_libraries = repository_rule(
    implementation = _system_libraries,
    attrs = {"packages": attr.string_dict(doc = "Target name to pkg-config modules. A name that ends in _archives links Abseil and Protocol Buffers statically.")},
    environ = ["PKG_CONFIG_PATH"],
    local = True,
)
