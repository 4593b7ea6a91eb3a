"""Prints one generated file.

header ABI TEMPLATE [CHAPTER...]   mpi.h, with the prototypes of those chapters
conversions ABI                    the ABI's values to and from the typed layer's
entries CHAPTER                    that chapter's entry points
names CHAPTER...                   kFunctionNames
"""

import sys
from pathlib import Path

from clientlib.generator import abi, entries, table


def generate(what: str, paths: list[Path]) -> str:
    if what == "header":
        constants, template, *chapters = paths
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
