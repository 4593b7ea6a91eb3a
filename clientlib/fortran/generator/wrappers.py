"""Writes the procedures, in C++ with gfortran's conventions.

MPI_X calls C's MPI_X and PMPI_X calls C's PMPI_X, so a tool sees a call once, whether it wraps C,
Fortran or both.
"""

from clientlib.fortran.generator.procedures import Procedure

_HEADERS = ("attributes", "callbacks", "copies", "integers", "sections", "sentinels", "text")
_HANDLERS = {"comm": "Comm", "win": "Win", "file": "File", "session": "Session"}


def _parameters(procedure: Procedure) -> str:
    dummies = procedure.dummies
    parameters = [f"{each.pointee}* {name}" for name, each in dummies.items()]
    parameters += ["int* ierror"] * procedure.has_ierror
    parameters += [f"size_t {n}_length" for n, each in dummies.items() if each.pointee == "char"]
    return ", ".join(parameters)


def _with_sections(procedure: Procedure, call: str) -> list[str]:
    function = procedure.function
    inputs = [p for p in function.parameters if p.direction != "out" and p.kind_name in _HANDLERS]
    owner = (
        f"{_HANDLERS[inputs[0].kind_name]}, *{inputs[0].name}" if inputs else "Comm, MPI_COMM_SELF"
    )
    finish = "sections.Finish();"
    if "request" in procedure.arguments:
        finish = f"sections.Finish(code, *request, {str('_init' in function.name).lower()});"
    refuse = f'sections.Refuse("{function.name}", Sections::Owner::k{owner})'
    return [f"const int code = sections.refused() ? {refuse} : {call};", finish]


def _body(procedure: Procedure, prefix: str) -> str:
    arguments = procedure.arguments
    lines = [each.before for each in arguments.values()]
    replaced = {name for each in arguments.values() for name in each.replaces}
    values = [f"c_{name}" if name in replaced else each.value for name, each in arguments.items()]
    call = f"{prefix}{procedure.function.name}({', '.join(values)})"
    if procedure.specific.endswith("_f08ts"):
        lines = ["Sections sections;", *lines, *_with_sections(procedure, call)]
    elif procedure.has_ierror:
        lines.append(f"const int code = {call};")
    else:
        lines.append(f"return {call};" if procedure.result else f"{call};")
    lines += [each.after for each in arguments.values()]
    lines += ["if (ierror != nullptr) *ierror = code;"] * procedure.has_ierror
    statements = "".join(f"  {line}\n" for line in lines if line)
    return f"({_parameters(procedure)}) {{\n{statements}}}"


def _alias(name: str, target: str) -> str:
    return f'[[gnu::alias("{target}")]] decltype({target}) {name};'


def source(procedures: list[Procedure]) -> str:
    lines = [f'#include "clientlib/fortran/{header}.h"' for header in _HEADERS]
    lines += ["namespace mpid::fortran {", "#pragma GCC visibility push(default)", 'extern "C" {']
    # Without buffers, the two modules' procedures mostly differ only to the Fortran compiler.
    defined: dict[str, str] = {}
    for procedure in procedures:
        for prefix in ("", "P"):
            name = f"{prefix}{procedure.specific}_".lower()
            body = _body(procedure, prefix)
            twin = defined.setdefault(body, name)
            if twin == name:
                lines.append(f"{procedure.function.result or 'void'} {name}{body}")
            else:
                lines.append(_alias(name, twin))
            if procedure.function.wide and not prefix:  # MPICH 4's name for it.
                lines.append(_alias(name.replace("_c_f08", "_f08") + "large_", twin))
    return "\n".join([*lines, "}", "#pragma GCC visibility pop", "}", ""])
