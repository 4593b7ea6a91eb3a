"""An aspect that runs clang-tidy on each source file, with the flags that it is compiled with."""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "ACTION_NAMES")
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")

# Bazel passes these to GCC, and clang refuses them.
_GCC_FLAGS = ("-fno-canonical-system-headers", "-D__DATE__", "-D__TIME")

# clang-tidy counts the warnings that it hides, so its output is shown only when it fails.
_COMMAND = 'report=$1; shift; clang-tidy-16 "$@" >"$report" 2>&1 || { cat "$report"; exit 1; }'

def _compiler_flags(ctx, context, is_c):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    cpp = ctx.fragments.cpp
    own = [ctx.expand_make_variables("copts", flag, {}) for flag in ctx.rule.attr.copts]
    flags = cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = ACTION_NAMES.c_compile if is_c else ACTION_NAMES.cpp_compile,
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = cpp.copts + (cpp.conlyopts if is_c else cpp.cxxopts) + own,
            include_directories = context.includes,
            quote_include_directories = context.quote_includes,
            system_include_directories = context.system_includes,
            preprocessor_defines = depset(ctx.rule.attr.local_defines, transitive = [context.defines]),
        ),
    )

    # The compiler's warnings are the build's business.
    return [flag for flag in flags if not flag.startswith(_GCC_FLAGS)] + ["-Wno-everything"]

def _clang_tidy(target, ctx):
    if ctx.rule.kind not in ("cc_binary", "cc_library", "cc_test"):
        return []
    context = target[CcInfo].compilation_context
    reports = []
    for file in ctx.rule.files.srcs:
        if not file.is_source or file.extension not in ("c", "cc"):
            continue
        report = ctx.actions.declare_file("{}.tidy/{}.txt".format(target.label.name, file.path))
        ctx.actions.run_shell(
            command = _COMMAND,
            arguments = [report.path, "--quiet", "--config-file=" + ctx.file._config.path, file.path, "--"] +
                        _compiler_flags(ctx, context, file.extension == "c"),
            inputs = depset(ctx.rule.files.srcs + [ctx.file._config], transitive = [context.headers]),
            outputs = [report],
            mnemonic = "ClangTidy",
            progress_message = "Linting " + file.path,
            use_default_shell_env = True,
        )
        reports.append(report)
    return [OutputGroupInfo(clang_tidy = depset(reports))]

clang_tidy = aspect(
    implementation = _clang_tidy,
    attrs = {
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
    doc = "Its output group is clang_tidy.",
)
