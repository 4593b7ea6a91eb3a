"""Makes the Fortran bindings.

usage: FOLDER X.abi X.in... X.mpi...

It fills in each template X.in as FOLDER/X, and writes the procedures as FOLDER/procedures.cc.
"""

import re
import sys
from pathlib import Path

from clientlib.fortran.generator import constants, interfaces, wrappers
from clientlib.fortran.generator.procedures import procedures
from clientlib.generator import abi, table


def generate(folder: Path, paths: list[Path]) -> None:
    values = abi.parse(next(path for path in paths if path.suffix == ".abi").read_text())
    templates = {path.stem: path.read_text() for path in paths if path.suffix == ".in"}
    chapters = [table.parse(path) for path in paths if path.suffix == ".mpi"]
    functions = [function for chapter in chapters for function in chapter.functions]
    old, new = procedures(functions, f08=False), procedures(functions, f08=True)
    parts = {
        "CONSTANTS": constants.untyped(values),
        "F08_CONSTANTS": constants.typed(values),
        "FUNCTIONS": interfaces.implicit(old),
        "INTERFACES": interfaces.explicit(old),
        "F08_INTERFACES": interfaces.explicit(new),
        "HANDLE_TYPES": interfaces.handle_types(),
        "HANDLE_OPERATORS": interfaces.handle_operators(),
    }

    def filled(template: str) -> str:
        return re.sub(r"@(\w+)@", lambda place: parts[place[1]], template)

    parts["MPIF_H"] = filled(templates["mpif.h"].replace("@FUNCTIONS@", ""))
    for name, template in templates.items():
        (folder / name).write_text(filled(template))
    (folder / "procedures.cc").write_text(wrappers.source(old + new))


if __name__ == "__main__":
    generate(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]])
