"""Reads the MPI interface out of headers and binaries."""

import re

import pytest

from harness import CACHE

# The library, the header and the compiler wrapper of each ABI.
LIBRARIES = {"mpich": "libmpi.so.12", "standard": "libmpi_abi.so.1"}
HEADERS = {"mpich": "mpi.h", "standard": "mpi_abi.h"}
COMPILERS = {"mpich": "mpicc", "standard": "mpicc_abi"}


def mpich5_include():
    """The flag for the headers of conda-forge's MPICH 5, which ./dev test installs."""
    folder = CACHE / "conda-programs/include"
    if not (folder / "mpi_abi.h").exists():
        pytest.skip("MPICH 5 is not installed")
    return f"-I{folder}"


def header(mpid, abi="mpich"):
    return (mpid.prefix / "include" / HEADERS[abi]).read_text()


def prototypes(mpid, abi="mpich"):
    """The result, name and parameters of each function but the profiling twins."""
    return re.findall(r"^(\w+ ?\*?) ?(MPI[XL]?_\w+)\((.*)\);$", header(mpid, abi), re.M)


def symbols(mpid, which, *binaries):
    """Their dynamic symbols, each with nm's letter for its kind."""
    listing = mpid.run("nm", "-D", "-P", which, *binaries).stdout
    return dict(re.findall(r"^(\S+) (\w) ", listing, re.M))
