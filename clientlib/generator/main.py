"""Prints one generated file. Inputs are told apart by their suffixes; chapters keep their order.

mpich X.abi X.in X.mpi...      mpi.h, with the prototypes of those chapters
standard X.abi X.in X.mpi...   mpi_abi.h, likewise
types X.abi X.in               either of them without prototypes, chosen by the macro MPI_ABI
conversions X.abi              either ABI's values to and from the typed layer's, chosen likewise
entries X.mpi...               the last chapter's entry points
names X.mpi...                 kFunctionNames
"""

import sys
from pathlib import Path

from clientlib.generator import abi, entries, table


def _header(abi_name: str, paths: list[Path]) -> str:
    constants, template, *chapters = sorted(paths, key=lambda path: path.suffix)
    prototypes = entries.prototypes([table.parse(path) for path in chapters])
    return abi.header(abi.parse(constants.read_text(), abi_name), template.read_text(), prototypes)


def _either(mpich: str, standard: str) -> str:
    return f"#pragma once\n#ifdef MPI_ABI\n{standard}#else\n{mpich}#endif\n"


def generate(what: str, paths: list[Path]) -> str:
    if what in abi.ABIS:
        return _header(what, paths)
    if what == "types":
        return _either(*(_header(name, paths) for name in abi.ABIS))
    if what == "conversions":
        constants = paths[0].read_text()
        return _either(*(abi.conversions(abi.parse(constants, name)) for name in abi.ABIS))
    if what == "entries":
        return entries.source([table.parse(path) for path in paths])
    if what == "names":
        return entries.names([table.parse(path) for path in paths])
    raise SystemExit(__doc__)


if __name__ == "__main__":
    sys.stdout.write(generate(sys.argv[1], [Path(argument) for argument in sys.argv[2:]]))
