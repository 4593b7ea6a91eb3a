"""Compiles .proto files with the system's protoc."""

def _generate(name, src, deps, flags, suffix, **attributes):
    stem = src[:-len(".proto")]
    native.genrule(
        name = name + "_sources",
        srcs = native.glob(["v1/*.proto"]),
        outs = [stem + suffix + ".cc", stem + suffix + ".h"],
        cmd = "protoc {} $(location {})".format(flags, src),
    )
    native.cc_library(
        name = name,
        srcs = [stem + suffix + ".cc"],
        hdrs = [stem + suffix + ".h"],
        deps = deps,
        **attributes
    )

def proto_messages(name, src, deps = [], **attributes):
    _generate(name, src, deps + ["@system//:protobuf"], "--cpp_out=$(GENDIR)", ".pb", **attributes)

def proto_service(name, src, deps):
    flags = "--grpc_out=$(GENDIR) --plugin=protoc-gen-grpc=$$(command -v grpc_cpp_plugin)"
    _generate(name, src, deps + ["@system//:grpc"], flags, ".grpc.pb")
