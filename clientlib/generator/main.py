"""Prints one generated file. Inputs are told apart by their suffixes, and may come in any order.

header X.abi X.in [X.mpi...]   mpi.h, with the prototypes of those chapters
conversions X.abi              the ABI's values to and from the typed layer's
entries X.mpi                  that chapter's entry points
names X.mpi...                 kFunctionNames
"""

import sys
from pathlib import Path

from clientlib.generator import abi, entries, table


def generate(what: str, paths: list[Path]) -> str:
    if what == "header":
        constants, template, *chapters = sorted(paths, key=lambda path: path.suffix)
        return (
            template.read_text()
            .replace("@CONSTANTS@", abi.macros(abi.parse(constants.read_text())))
            .replace("@FUNCTIONS@", entries.prototypes([table.parse(path) for path in chapters]))
        )
    if what == "conversions":
        return abi.conversions(abi.parse(paths[0].read_text()))
    if what == "entries":
        return entries.source(table.parse(paths[0]))
    if what == "names":
        return entries.names([table.parse(path) for path in paths])
    raise SystemExit(__doc__)


if __name__ == "__main__":
    sys.stdout.write(generate(sys.argv[1], [Path(argument) for argument in sys.argv[2:]]))
