"""Stands in for Skylib's bzl_library, which only groups files."""

def bzl_library(name, srcs = [], **_kwargs):
    native.filegroup(name = name, srcs = srcs)
