"""Compiles .proto files with the system's protoc."""

def _generate(name, src, deps, flags, suffix):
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
    )

def proto_messages(name, src, deps = []):
    _generate(name, src, deps + ["@system//:protobuf"], "--cpp_out=$(GENDIR)", ".pb")

def proto_service(name, src, deps):
    flags = "--grpc_out=$(GENDIR) --plugin=protoc-gen-grpc=$$(command -v grpc_cpp_plugin)"
    _generate(name, src, deps + ["@system//:grpc"], flags, ".grpc.pb")
