"""Reads one chapter of the function table. clientlib/README.md gives its syntax."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from clientlib.generator.kinds import KINDS, Kind

_FLAGS = {
    "large",
    "anytime",
    "starts",
    "own",
    "pure",
    "variadic",
    "reports",
    "io",
    "tool",
    "hot",
    "empty",
    "access",
    "collects",
    "shortcut",
}
_FUNCTION = re.compile(r"(\w+)\((.*)\)(?: -> (\w+\*?))?(?: \[([\w ,]+)\])?")
_PARAMETER = re.compile(
    r"(?:(\w+): )?(?:(out|inout|free|raw) )?(\w+)(\?)?(?:\[(.+?)\])?(?: if (.+))?"
)


@dataclass(frozen=True)
class Parameter:
    name: str
    direction: str
    kind_name: str
    optional: bool
    length: str
    condition: str

    @property
    def kind(self) -> Kind:
        return KINDS[self.kind_name]


@dataclass(frozen=True)
class Function:
    name: str
    parameters: list[Parameter]
    # A C type, for a function that cannot fail and whose statement is its value.
    result: str
    flags: set[str]
    statement: str

    @property
    def wide(self) -> bool:
        return self.name.endswith("_c")


@dataclass
class Chapter:
    name: str
    includes: list[str] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)


def _split(text: str) -> list[str]:
    """Splits at the commas that are outside brackets."""
    parts, depth = [""], 0
    for char in text:
        depth += (char in "([") - (char in ")]")
        if char == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += char
    return [part.strip() for part in parts if part.strip()]


def _parameter(text: str) -> Parameter:
    match = _PARAMETER.fullmatch(text)
    if not match:
        raise ValueError(f"'{text}' is not 'name: [direction] kind[?][[length]] [if condition]'")
    name, direction, kind, optional, length, condition = match.groups("")
    if kind not in KINDS:
        raise ValueError(f"'{kind}' is not a kind in kinds.py")
    return Parameter(name or kind, direction or "in", kind, bool(optional), length, condition)


def _functions(entry: str) -> list[Function]:
    head, arrow, statement = entry.partition(" =>")
    match = _FUNCTION.fullmatch(head)
    if not match:
        raise ValueError("expected 'Name(parameters) [-> type] [[flags]] [=> statement]'")
    name, parameters, result, flag_list = match.groups("")
    flags = set(flag_list.replace(",", " ").split())
    if unknown := flags - _FLAGS:
        raise ValueError(f"unknown flags: {', '.join(unknown)}")
    if not arrow:
        statement = "".join(word.title() for word in name.split("_")[1:]) + "(...)"
    function = Function(
        name, [_parameter(text) for text in _split(parameters)], result, flags, statement.strip()
    )
    return [function, replace(function, name=name + "_c")] if "large" in flags else [function]


def parse(path: Path) -> Chapter:
    chapter = Chapter(path.stem)
    definitions: dict[str, str] = {}
    text = re.sub(r"(?m)^ *#.*\n", "", path.read_text())
    for line in re.sub(r"\n +", " ", text).splitlines():
        try:
            entry = re.sub(r"\$(\w+)", lambda use: definitions[use[1]], line.strip())
            if entry.startswith("include "):
                chapter.includes.append(entry.removeprefix("include "))
            elif definition := re.fullmatch(r"let (\w+) = (.*)", entry):
                definitions[definition[1]] = definition[2]
            elif entry:
                chapter.functions += _functions(entry)
        except (KeyError, ValueError) as error:
            raise SystemExit(f"{path}: {error!r} in: {line}") from error
    return chapter
