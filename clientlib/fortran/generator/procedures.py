"""Chooses the specific Fortran procedures of each function, and names them (MPI 5.0, 19.1.5)."""

from dataclasses import dataclass, replace

from clientlib.fortran.generator import names
from clientlib.fortran.generator.arguments import (
    INTEGERS,
    Argument,
    NoFortranTypeError,
    argument,
)
from clientlib.generator.table import Function


@dataclass(frozen=True)
class Procedure:
    function: Function
    f08: bool
    generic: str
    specific: str
    # By the table's names, in C's order.
    arguments: dict[str, Argument]

    @property
    def dummies(self) -> dict[str, Argument]:
        return {name: each for name, each in self.arguments.items() if each.type}

    @property
    def result(self) -> str:
        """Its type, if it is a function."""
        c = self.function.result
        return "double precision" if c == "double" else INTEGERS[c] if c else ""

    @property
    def has_ierror(self) -> bool:
        return not self.function.result and "variadic" not in self.function.flags


def _procedure(function: Function, f08: bool) -> Procedure:
    if function.result not in ("", "double", *INTEGERS):
        raise NoFortranTypeError
    arguments = {p.name: argument(function, p, f08) for p in function.parameters}
    suffix = "_f08ts" if any(each.shape == "(..)" for each in arguments.values()) else "_f08"
    generic = function.name.removesuffix("_c")
    return Procedure(function, f08, generic, function.name + suffix * f08, arguments)


def _data_types(procedure: Procedure) -> list[str]:
    """As the compiler tells them apart: counts, offsets and addresses are of one kind."""
    types = (each.type for each in procedure.dummies.values())
    return ["wide" if "_KIND" in each else each for each in types if "procedure" not in each]


def _with_c_pointer(procedure: Procedure) -> list[Procedure]:
    """The mpi module gives out memory as an integer or as a C pointer."""
    if "baseptr" not in procedure.arguments:
        return [procedure]
    baseptr = replace(procedure.arguments["baseptr"], type="type(c_ptr)")
    arguments = procedure.arguments | {"baseptr": baseptr}
    return [
        procedure,
        replace(procedure, specific=procedure.specific + "_cptr", arguments=arguments),
    ]


def procedures(functions: list[Function], f08: bool) -> list[Procedure]:
    """Those of mpi_f08, or else of the mpi module and mpif.h."""
    found: dict[str, list[Procedure]] = {}
    for function in filter(names.has_binding, functions):
        if names.is_of_mpi_1(function) if f08 else function.wide:
            continue
        try:
            procedure = _procedure(function, f08)
        except NoFortranTypeError:
            continue
        plain = found.get(procedure.generic)
        if plain and _data_types(plain[0]) == _data_types(procedure):
            # A large form that differs only in its callbacks is called by its own name.
            if not any("procedure" in each.type for each in procedure.dummies.values()):
                continue
            procedure = replace(procedure, generic=function.name)
        found[function.name] = [procedure] if f08 else _with_c_pointer(procedure)
    return [procedure for each in found.values() for procedure in each]
