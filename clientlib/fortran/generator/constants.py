"""Writes the constants of MPICH's ABI as Fortran has them."""

import re
from collections.abc import Iterator

from clientlib.fortran.generator.arguments import HANDLES, INTEGERS
from clientlib.generator.abi import Abi

_ONLY_IN_C = re.compile(r"MPI_(T|F)_.*")
_LONGEST_F95_NAME = 31  # Only a few of LAM's keys are longer.


def _constants(abi: Abi) -> Iterator[tuple[str, str, int]]:
    """The name, C type and value of each."""
    keys = set(abi.enumerations["NamedKeyval"].values())
    for name, macro in abi.macros.items():
        meant = name if name in abi.numbers else macro
        cast = re.match(r"\(\((.+?)\)", abi.macros[meant])
        c, value = cast[1] if cast else "int", abi.numbers[meant]
        if _ONLY_IN_C.fullmatch(name) or c not in (*HANDLES, *INTEGERS):
            continue
        if meant.startswith("MPI_MAX_"):
            value -= 1  # Fortran's strings end with no zero byte.
        if meant in keys:
            value += 1  # attributes.h takes it off again.
        yield name, c, value - (1 << 32) if value >= 1 << 31 else value


def untyped(abi: Abi) -> str:
    """With integers for handles, and legal in both source forms."""
    return "\n".join(
        f"      {INTEGERS.get(c, 'integer')} {name}\n      parameter ({name}={value})".upper()
        for name, c, value in _constants(abi)
        if len(name) <= _LONGEST_F95_NAME
    )


def typed(abi: Abi) -> str:
    return "\n".join(
        f"type({c}), parameter :: {name} = {c}({value})"
        if c in HANDLES
        else f"{INTEGERS[c]}, parameter :: {name} = {value}"
        for name, c, value in _constants(abi)
    )
