"""Writes the C prototypes, the entry points and the list of their names."""

import re
from itertools import pairwise

from clientlib.generator.kinds import ERROR_SOURCES, Form
from clientlib.generator.notes import note
from clientlib.generator.parameters import declaration, passage
from clientlib.generator.shortcuts import shortcut
from clientlib.generator.table import Chapter, Function, Parameter


def _signature(function: Function, name: str, prefix: str = "") -> str:
    declarations = [declaration(p, function.wide, prefix + p.name) for p in function.parameters]
    declarations += ["..."] * ("variadic" in function.flags)
    return f"{function.result or 'int'} {name}({', '.join(declarations) or 'void'})"


def prototypes(chapters: list[Chapter]) -> str:
    return "\n".join(
        _signature(function, prefix + function.name) + ";"
        for prefix in ("", "P")
        for chapter in chapters
        for function in chapter.functions
        if not prefix or function.name.startswith("MPI")
    )


def names(chapters: list[Chapter]) -> str:
    lines = ['#include "clientlib/runtime/call_scope.h"', "namespace mpid::lib {"]
    quoted = [f'    "{function.name}\\0"' for chapter in chapters for function in chapter.functions]
    return "\n".join([*lines, "const char kFunctionNames[] =", *quoted, "    ;", "}", ""])


def _statement(function: Function) -> str:
    named = set(re.findall(r"(?<![\w.])(?<!->)(?<!::)\w+", function.statement))
    rest = [p.name for p in function.parameters if p.kind.form is not Form.LENGTH]
    arguments = ", ".join(name for name in rest if name not in named)
    return function.statement.replace("...", arguments)


def _stage(parameter: Parameter) -> int:
    """Ranks are checked against the communicator; lengths and conditions use plain inputs."""
    if parameter.length or parameter.condition:
        return 3 if parameter.length else 2
    return 0 if parameter.kind_name in ERROR_SOURCES else 1


def _error_source(function: Function) -> str:
    if "io" in function.flags:
        return ", HandleKind::kFile"
    for p in function.parameters:
        freed_handler = p.kind_name == "errhandler" and p.direction == "free"
        if p.kind_name in ERROR_SOURCES and p.direction != "out" and not freed_handler:
            bits = "Bits" if p.direction in ("in", "raw") else "BitsAt"
            return f", HandleKind::k{p.kind_name.title()}, abi::{bits}(c_{p.name})"
    return ""


def _scope(function: Function, number: int) -> list[str]:
    if "pure" in function.flags:
        return []
    if function.flags & {"anytime", "starts"}:
        return [f"const AnytimeScope scope({number}, {str('starts' in function.flags).lower()});"]
    if "access" in function.flags:
        return [f"const CallScope scope({number}, /*awaits_rest=*/false);"]
    return [f"const CallScope scope({number});"]


def _empty_buffers(function: Function) -> list[str]:
    """Programs pass no datatype for no elements, and other MPIs let them."""
    return [
        f"if (c_{type_.name} == MPI_DATATYPE_NULL && c_{count.name} == 0)"
        f" c_{type_.name} = MPI_BYTE;"
        for count, type_ in pairwise(function.parameters)
        if (count.kind_name, type_.kind_name) == ("count", "datatype")
        and (count.direction, type_.direction, count.length, type_.length) == ("in", "in", "", "")
    ]


def _requirement(function: Function) -> str:
    if function.flags >= {"tool", "anytime"}:
        return "tools::RequireInitialized();"
    if "own" in function.flags:
        return "RequireActiveOrForked();"
    return "" if function.flags & {"anytime", "starts", "pure"} else "RequireActive();"


def _way_out(function: Function) -> str:
    if "tool" in function.flags:
        return "abi::ToolError(failure)"
    return f'abi::Raise(failure, "{function.name}"{_error_source(function)})'


def _definition(head: str, body: list[str]) -> list[str]:
    return [head + " {", *(f"  {line}" for line in body), "}"]


def _entry(function: Function, number: int) -> list[str]:
    passages = [passage(p, function.wide) for p in sorted(function.parameters, key=_stage)]
    body = _scope(function, number)
    if "kLarge" in function.statement:
        body.append(f"constexpr bool kLarge = {str(function.wide).lower()};")
    if function.result:
        body += [*(p.before for p in passages), f"return {_statement(function)};"]
    else:
        stores = [passage(p, function.wide).after for p in function.parameters]
        statement = f"{_statement(function)};"
        if "reports" in function.flags:
            statement = f"try {{ {statement} }} catch (...) {{ {' '.join(stores)} throw; }}"
        attempt = [
            _requirement(function),
            *_empty_buffers(function),
            *(p.before for p in passages),
            *(p.last for p in passages),
            note(function),
            statement,
            *stores,
            "return MPI_SUCCESS;",
        ]
        body += [
            "Error* failure = nullptr;",
            "try {",
            *(f"  {line}" for line in attempt if line),
            "} catch (const std::exception& exception) {",
            "  failure = abi::Capture(exception);",
            "}",
            f"return {_way_out(function)};",
        ]
    twin = "P" + function.name
    hot = "[[gnu::hot]] " if "hot" in function.flags and not function.wide else ""
    head = hot + _signature(function, twin, "c_")
    lines = []
    if attempt := shortcut(function):
        arguments = ", ".join(f"c_{p.name}" for p in function.parameters)
        quick, checked = "Quick" + function.name, "Checked" + function.name
        tries = f"if ({quick}({arguments})) return MPI_SUCCESS;"
        # Threads try it under the lock. An observer needs the notes of the full call.
        body.insert(1, f"if (CallScope::concurrent() && !CallScope::observer()) {tries}")
        # A wait that has to wait is no rare case.
        place = hot if "collects" in function.flags else ""
        lines = [
            *_definition(f"static inline {_signature(function, quick, 'c_')}", attempt),
            *_definition(
                f"{place}[[gnu::noinline]] static {_signature(function, checked, 'c_')}", body
            ),
        ]
        shown = f"const CallScope::Plain scope({number}); " if "shortcut" in function.flags else ""
        head = f"[[gnu::flatten]] {head}"
        body = [
            f"if (CallScope::plain()) [[likely]] {{ {shown}{tries} }}",
            f"return {checked}({arguments});",
        ]
    return [
        *lines,
        *_definition(head, body),
        f'{hot}[[gnu::weak, gnu::alias("{twin}")]] {_signature(function, function.name)};',
        "",
    ]


def source(chapters: list[Chapter]) -> str:
    """For the last chapter. Its functions are numbered on from those of the others."""
    *earlier, chapter = chapters
    first = 1 + sum(len(other.functions) for other in earlier)
    parameters = [p for function in chapter.functions for p in function.parameters]
    headers = {p.kind.header for p in parameters if p.direction != "raw"}
    headers |= {"clientlib/abi/entry.h", *chapter.includes}
    lines = [f'#include "{header}"' for header in sorted(headers) if header]
    lines += [
        "namespace mpid::lib {",
        "#pragma GCC visibility push(default)",
        'extern "C" {',
    ]
    for number, function in enumerate(chapter.functions, first):
        lines += _entry(function, number)
    return "\n".join([*lines, "}", "#pragma GCC visibility pop", "}", ""])
