"""Works out how one parameter is declared in C, and how it gets to the typed layer and back."""

from dataclasses import dataclass

from clientlib.generator.kinds import Form
from clientlib.generator.table import Parameter


@dataclass(frozen=True)
class Passage:
    """C++ before the statement, just before it, and after it. The C value is called c_<name>."""

    before: str = ""
    last: str = ""
    after: str = ""


def c_type(parameter: Parameter, wide: bool) -> str:
    return (wide and parameter.kind.wide) or parameter.kind.c


def declaration(parameter: Parameter, wide: bool, name: str) -> str:
    kind, c = parameter.kind, c_type(parameter, wide)
    read_only = parameter.direction in ("in", "raw")
    const = "const " if read_only and not kind.row else ""
    if parameter.length and kind.form not in (Form.STRING, Form.STATUS):
        return f"{const}{c} {name}[]{kind.row}"
    if kind.form in (Form.ADDRESS, Form.STRING, Form.STATUS):
        return f"{const}{c} *{name}"
    if c.endswith("*"):
        return f"{c}{name}"
    return f"{c} {name}" if read_only else f"{c} *{name}"


class _Builder:
    def __init__(self, parameter: Parameter, wide: bool) -> None:
        self.parameter = parameter
        self.kind = parameter.kind
        self.c = c_type(parameter, wide)
        self.name = parameter.name
        self.value = f"c_{parameter.name}"
        self.quoted = f'"{parameter.name}"'
        self.require = f"abi::RequirePointer({self.value}, {self.quoted});"

    def read(self, value: str, pointer: bool = False) -> str:
        if self.kind.form is not Form.HANDLE:
            return self.kind.read.format(value=value, name=self.quoted)
        reader = "ReadOptional" if self.parameter.optional else self.kind.read
        address = "&" if pointer and not self.parameter.optional else ""
        return f"{address}abi::{reader}<{self.kind.typed}>({value}, {self.quoted})"

    def write(self, value: str) -> str:
        if self.kind.form is Form.HANDLE:
            return f"abi::Write<{self.c}>({value})"
        return self.kind.write.format(value=value, c=self.c)

    def local(self) -> str:
        handle = self.kind.form is Form.HANDLE
        return f"RefPtr<{self.kind.typed}>" if handle else self.kind.typed

    def given(self, expression: str) -> Passage:
        if self.parameter.condition:
            expression = f"abi::When({self.parameter.condition}, [&] {{ return {expression}; }})"
        return Passage(f"[[maybe_unused]] auto&& {self.name} = {expression};")

    def stored(self, before: str, after: str, last: str = "") -> Passage:
        condition = self.parameter.condition
        return Passage(before, last, f"if ({condition}) {after}" if condition else after)

    def array(self) -> Passage:
        length = f"({self.parameter.length})"
        arguments = f"{self.value}, {self.quoted}, {length}"
        if self.kind.view:
            return self.given(
                self.kind.view.format(value=self.value, name=self.quoted, length=length)
            )
        if self.kind.form is Form.STATUS:
            return self.given(f"abi::ReadStatuses({arguments})")
        if self.parameter.direction == "in":
            reader = "ReadIntArray" if self.kind.form is Form.INTEGER else "ReadVector"
            each = f"[&](auto each) {{ return {self.read('each', pointer=True)}; }}"
            return self.given(f"abi::{reader}({arguments}, {each})")
        each = f"[](const auto& each) {{ return {self.write('each')}; }}"
        return self.stored(
            f"const auto {self.name}_room = abi::ReadSpan({arguments});"
            f" std::vector<{self.local()}> {self.name};",
            f"abi::StoreVector({self.name}_room, {self.quoted}, {self.name}, {each});",
        )

    def string(self) -> Passage:
        if self.parameter.direction == "in":
            return self.given(f"abi::ReadString({self.value}, {self.quoted})")
        return self.stored(
            f"const auto {self.name}_room = abi::ReadSpan({self.value}, {self.quoted},"
            f" {self.parameter.length}); std::string {self.name};",
            f"stored_length = abi::StoreString({self.name}_room, {self.name});",
            "[[maybe_unused]] int stored_length = 0;",
        )

    def status(self) -> Passage:
        arguments = f"{self.value}, {self.quoted}"
        if self.parameter.direction == "in":
            return self.given(f"abi::ReadStatus({arguments})")
        initial = f", abi::ReadStatus({arguments})" if self.parameter.direction == "inout" else ""
        return Passage(
            f"abi::StatusOutput {self.name}_output({arguments}{initial});"
            f" Status& {self.name} = {self.name}_output.status();"
        )

    def handle_variable(self) -> Passage:
        arguments = f"<{self.kind.typed}>({self.value}, {self.quoted}"
        if self.parameter.direction == "inout":
            optional = str(self.parameter.optional).lower()
            return self.given(f"abi::ReadVariable{arguments}, {optional})")
        return Passage(
            f"const auto {self.name}_variable = abi::ReadToFree{arguments});"
            f" [[maybe_unused]] auto& {self.name} = *{self.name}_variable;",
            after=f"{self.name}_variable.Clear();",
        )

    def output(self) -> Passage:
        place = f"*static_cast<void**>({self.value})" if self.c == "void *" else f"*{self.value}"
        if self.parameter.optional:
            store = f"if ({self.value} != nullptr) {place} = {self.write(self.name)};"
            return self.stored(f"{self.local()} {self.name}{{}};", store)
        initial = self.read(place) if self.parameter.direction == "inout" else ""
        # A constructor that fails leaves the null handle.
        null = f"{place} = abi::Null<{self.c}>({self.kind.typed}::kKind);"
        return self.stored(
            f"{self.require} {self.local()} {self.name}{{{initial}}};",
            f"{place} = {self.write(self.name)};",
            null if self.kind.form is Form.HANDLE else "",
        )


def passage(parameter: Parameter, wide: bool) -> Passage:
    builder = _Builder(parameter, wide)
    form, direction = parameter.kind.form, parameter.direction
    if direction == "raw":
        return builder.given(builder.value)
    if form is Form.LENGTH:
        return builder.stored(builder.require, f"*{builder.value} = stored_length;")
    if form is Form.STRING:
        return builder.string()
    if parameter.length:
        return builder.array()
    if form is Form.STATUS:
        return builder.status()
    if direction == "in" or form is Form.ADDRESS:
        return builder.given(builder.read(builder.value, pointer=bool(parameter.condition)))
    if form is Form.HANDLE and direction != "out":
        return builder.handle_variable()
    return builder.output()
