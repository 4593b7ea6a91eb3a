"""Reads the table of constants, and writes an ABI's header and its conversions to enumerations."""

import re
from dataclasses import dataclass, field

ABIS = ("mpich", "standard")

_SECTION = re.compile(r"==(?: (\w+) (\w+))?(?: (\(.+\)))?")
_ITEM = re.compile(r"(\w+)(?:=([-\w]+|[-\w]*/[-\w]*))?(?::(\w+))?")

# The enumerations that are large and on the path of messages: they are decoded by a table.
_HASHED = ("NamedType", "NamedOp")


@dataclass
class Abi:
    name: str
    macros: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    # For each enumeration, the constant that each of its enumerators stands for.
    enumerations: dict[str, dict[str, str]] = field(default_factory=dict)


def parse(text: str, abi_name: str = "mpich") -> Abi:
    abi = Abi(abi_name)
    enumeration = prefix = cast = ""
    for line in text.splitlines():
        if section := _SECTION.fullmatch(line):
            enumeration, prefix, cast = section.groups("")
            continue
        for word in line.partition("#")[0].split():
            item = _ITEM.fullmatch(word)
            if not item:
                raise ValueError(f"'{word}' is not NAME=VALUE or NAME=MPICH/STANDARD")
            name, value, enumerator = item.groups("")
            if "/" in value and not (value := value.split("/")[ABIS.index(abi_name)]):
                continue
            if value[:1].isalpha():
                abi.macros[name] = value
                continue
            if value:
                abi.numbers[name] = int(value, 0)
                abi.macros[name] = f"({cast}{value})" if cast or value[0] == "-" else value
            if enumeration:
                enumerator = enumerator or "k" + name.removeprefix(prefix).title().replace("_", "")
                abi.enumerations.setdefault(enumeration, {})[enumerator] = name
    return abi


def header(abi: Abi, template: str, prototypes: str) -> str:
    """Fills in a template. A line `@mpich`, `@standard` or `@both` says who gets what follows."""
    lines, wanted = [], True
    for line in template.splitlines(keepends=True):
        if section := re.fullmatch(r"@([a-z]+)\n", line):
            wanted = section[1] in (abi.name, "both")
        elif wanted:
            lines.append(line)
    macros = "\n".join(f"#define {name} {value}" for name, value in abi.macros.items())
    return "".join(lines).replace("@CONSTANTS@", macros).replace("@FUNCTIONS@", prototypes)


def _hashed_decoder(enumeration: str, values: dict[str, int]) -> list[str]:
    slots = {(value ^ value >> 24) & 0xFF: (value, name) for name, value in values.items()}
    if len(slots) != len(values):
        raise ValueError(f"two values of {enumeration} have one hash")
    # A slot that is not used holds a value that hashes elsewhere, and so never matches.
    rows = [slots.get(slot, next(iter(slots.values()))) for slot in range(256)]
    return [
        f"inline constexpr struct {{ uint32_t value; {enumeration} meaning; }}",
        f"k{enumeration}s[] = {{",
        *(f"    {{{value:#x}, {name}}}," for value, name in rows),
        "};",
        f"constexpr bool Decode(uint32_t value, {enumeration}& meaning) {{",
        f"  const auto& slot = k{enumeration}s[(value ^ value >> 24) & 0xff];",
        "  meaning = slot.meaning;",
        "  return slot.value == value;",
        "}",
    ]


def _decoder(enumeration: str, values: dict[str, int]) -> list[str]:
    return [
        f"constexpr bool Decode(uint32_t value, {enumeration}& meaning) {{",
        "  switch (value) {",
        *(f"    case {value:#x}: meaning = {name}; return true;" for name, value in values.items()),
        "    default: return false;",
        "  }",
        "}",
    ]


def _encoder(signature: str, results: dict[str, str], otherwise: str) -> list[str]:
    return [
        f"constexpr {signature} {{",
        "  switch (meaning) {",
        *(f"    case {name}: return {result};" for name, result in results.items()),
        "  }",
        f"  return {otherwise};",
        "}",
    ]


def conversions(abi: Abi) -> str:
    """Encode, Decode and Spelling for each enumeration."""
    lines = ['#include "clientlib/core/constants.h"', "namespace mpid::lib::abi {"]
    for enumeration, members in abi.enumerations.items():
        constants = {f"{enumeration}::{member}": name for member, name in members.items()}
        values = {member: abi.numbers[name] & 0xFFFFFFFF for member, name in constants.items()}
        lines += _encoder(
            f"uint32_t Encode({enumeration} meaning)",
            {member: hex(value) for member, value in values.items()},
            "static_cast<uint32_t>(meaning)",
        )
        lines += _encoder(
            f"const char* Spelling({enumeration} meaning)",
            {member: f'"{name}"' for member, name in constants.items()},
            "nullptr",
        )
        # Null handles of different kinds may be equal, and are only ever encoded.
        if enumeration != "HandleKind":
            lines += (_hashed_decoder if enumeration in _HASHED else _decoder)(enumeration, values)
    return "\n".join([*lines, "}", ""])
