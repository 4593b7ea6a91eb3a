"""Writes the Fortran declarations of the procedures, and the handles' types and operators."""

from clientlib.fortran.generator import names
from clientlib.fortran.generator.arguments import HANDLES, UNCHECKED
from clientlib.fortran.generator.procedures import Procedure

_OPERATORS = {"==": "equal", "/=": "unequal"}


def _interface_body(procedure: Procedure) -> list[str]:
    function = procedure.function
    keywords = {p.name: names.keyword(function, p) for p in function.parameters}
    dummies = [keywords[name] for name in procedure.dummies] + ["ierror"] * procedure.has_ierror
    unit = "function" if procedure.result else "subroutine"
    lines = [f"{procedure.result} {unit} {procedure.specific}({', '.join(dummies)})", "import"]
    for name, each in procedure.dummies.items():
        # Programs that were written with no interfaces break the rules of INTENT harmlessly.
        attributes = f", {each.attributes}" if each.attributes and procedure.f08 else ""
        if each.type == UNCHECKED and not procedure.f08:
            lines.append(f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {keywords[name]}")
        lines.append(f"{each.type}{attributes} :: {keywords[name]}{each.shape}")
    if procedure.has_ierror:
        lines.append(f"integer{', optional, intent(out)' * procedure.f08} :: ierror")
    return [*lines, f"end {unit}"]


def explicit(procedures: list[Procedure]) -> str:
    """For a module."""
    generics: dict[str, list[Procedure]] = {}
    for procedure in procedures:
        generics.setdefault(procedure.generic, []).append(procedure)
    lines = []
    for generic, members in generics.items():
        is_generic = members[0].f08 or len(members) > 1
        bodies = [line for member in members for line in _interface_body(member)]
        lines += [f"interface {generic * is_generic}", *bodies, "end interface"]
        lines += [f"procedure({each.specific}) :: P{each.specific}" for each in members]
        if is_generic:
            twins = ", ".join(f"P{each.specific}" for each in members)
            lines += [f"interface P{generic}", f"procedure {twins}", "end interface"]
    return "\n".join(lines)


def implicit(procedures: list[Procedure]) -> str:
    """For mpif.h, where only functions need a declaration."""
    return "\n".join(
        f"      {statement} {each.specific}, P{each.specific}".upper()
        for each in procedures
        if each.result
        for statement in ("external", each.result)
    )


def handle_types() -> str:
    lines = [f"type, bind(C) :: {each}\ninteger :: MPI_VAL\nend type" for each in HANDLES]
    for operator, word in _OPERATORS.items():
        functions = ", ".join(f"{each[4:]}_{word}" for each in HANDLES)
        lines += [f"interface operator({operator})", f"module procedure {functions}"]
        lines += ["end interface", f"private :: {functions}"]
    return "\n".join(lines)


def handle_operators() -> str:
    return "\n".join(
        f"elemental logical function {each[4:]}_{word}(a, b)\n"
        f"type({each}), intent(in) :: a, b\n"
        f"{each[4:]}_{word} = a%MPI_VAL {operator} b%MPI_VAL\n"
        "end function"
        for each in HANDLES
        for operator, word in _OPERATORS.items()
    )
