"""Works out how one parameter is declared in Fortran, and how it gets to C and back.

Parameters go by their C types, so a new kind needs a line here only if Fortran has it otherwise.
"""

import re
from dataclasses import dataclass, replace

from clientlib.fortran.generator import names
from clientlib.generator.kinds import KINDS, Form
from clientlib.generator.table import Function, Parameter

_HANDLE_TYPES = {kind.c for kind in KINDS.values() if kind.form is Form.HANDLE}
HANDLES = sorted(c for c in _HANDLE_TYPES if re.fullmatch(r"MPI_[A-Z][a-z]+", c))
INTEGERS = {
    "int": "integer",
    "MPI_Fint": "integer",
    "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
    "MPI_Count": "integer(MPI_COUNT_KIND)",
    "MPI_Offset": "integer(MPI_OFFSET_KIND)",
}
UNCHECKED = "type(*)"

_INTENTS = {"in": "in", "raw": "in", "out": "out", "inout": "inout", "free": "inout"}
_LISTS_OF_TEXT = {
    "argv": ("(*)", "Terminated({0}, {0}_length)"),
    "array_of_commands": ("(*)", "Counted({0}, {0}_length, *count)"),
    "array_of_argv": ("(count, *)", "Table({0}, {0}_length, *count)"),
}
# The C functions that call Fortran's, and what makes their extra_state. Others are called directly.
_ADAPTERS = {
    r".*_copy_attr_function": ("CopyAttribute", "KeyState"),
    r".*_delete_attr_function": ("DeleteAttribute", "KeyState"),
    r"MPI_Grequest_query_function": ("QueryRequest", "RequestState"),
    r"MPI_Grequest_free_function": ("FreeRequest", "RequestState"),
    r"MPI_Grequest_cancel_function": ("CancelRequest", "RequestState"),
    r"MPI_Datarep_extent_function": ("ExtentInFile", "DatarepState"),
}


class NoFortranTypeError(Exception):
    """The parameter is of a type that only C has."""


@dataclass(frozen=True)
class Argument:
    """A dummy argument, or with no `type` a parameter that only C has."""

    # In Fortran.
    type: str = ""
    shape: str = ""
    attributes: str = ""
    # In C++: what the wrapper's parameter points to, what C is passed, and statements around the
    # call. Those after it see its `code`.
    pointee: str = "int"
    value: str = ""
    before: str = ""
    after: str = ""
    # Other parameters, for which `before` makes variables called c_<name> to pass instead.
    replaces: tuple[str, ...] = ()


class _Builder:
    def __init__(self, function: Function, parameter: Parameter, f08: bool) -> None:
        self.function, self.parameter, self.f08 = function, parameter, f08
        self.name = parameter.name
        self.local = f"c_{parameter.name}"
        self.c = (function.wide and parameter.kind.wide) or parameter.kind.c
        self.intent = _INTENTS[parameter.direction]
        self.by_value = self.intent == "in" and not parameter.length
        self.kinds = {p.kind_name for p in function.parameters}
        self.following = function.parameters[function.parameters.index(parameter) + 1 :]
        self.narrow = names.is_of_mpi_1(function)

    def plain(self, type_: str, pointee: str) -> Argument:
        shape = "(*)" if self.parameter.length else ""
        value = f"*{self.name}" if self.by_value else self.name
        return Argument(type_, shape, f"intent({self.intent})", pointee, value)

    def address_sized(self) -> Argument:
        c = "int" if self.narrow else "MPI_Aint"
        return self.plain(INTEGERS[c], c)

    def through(self, plain: Argument, c: str, initial: str, after: str) -> Argument:
        """An output that C stores in a variable of the wrapper."""
        before = f"{c} {self.local}{{{initial}}};"
        return replace(plain, value=f"&{self.local}", before=before, after=after)

    def integer(self) -> Argument:
        name, local, kind = self.name, self.local, self.parameter.kind_name
        plain = self.plain("logical" if kind == "bool" else INTEGERS[self.c], self.c)
        if self.narrow and self.c == "MPI_Aint":
            plain = self.address_sized()
            if self.parameter.length:
                return replace(plain, value=f"Widened({name}, *count).data()")
            if self.intent == "out":
                return self.through(plain, self.c, "", f"*{name} = static_cast<int>({local});")
        if kind == "index" and self.parameter.length:
            return replace(plain, after=f"CountFromOne({name}, outcount, code);")
        if kind == "index":
            return self.through(plain, "int", "MPI_UNDEFINED", f"*{name} = FromOne({local});")
        if kind == "ranges":
            return replace(plain, shape="(3, *)", value=f"reinterpret_cast<int(*)[3]>({name})")
        if kind == "weights" or name == "array_of_errcodes":
            reader = "Weights" if kind == "weights" else "ErrorCodes"
            attributes = plain.attributes if self.intent == "in" else ""
            return replace(plain, shape="(*)", attributes=attributes, value=f"{reader}({name})")
        if kind == "f_status":
            return replace(plain, shape="(MPI_STATUS_SIZE)", value=name)
        if kind == "keyval":
            return self.key(plain)
        if self.parameter.kind.form is Form.LENGTH:
            text = self.function.parameters[-len(self.following) - 2].name
            return replace(plain, after=f"if (code == MPI_SUCCESS) Limit(*{name}, {text}_length);")
        if self.intent == "inout" and any(p.length == name for p in self.following):
            after = f"if ({local} > 0) *{name} = {local} - 1;"
            return self.through(plain, "int", f"RoomForText(*{name})", after)
        return plain

    def key(self, plain: Argument) -> Argument:
        if self.intent == "in":
            return replace(plain, value=f"Key(*{self.name})")
        if self.intent == "out":
            return replace(plain, after=f"if (code == MPI_SUCCESS) RememberKey(*{self.name});")
        return replace(plain, before=f"ForgetKey(*{self.name});")

    def handle(self) -> Argument:
        name = self.name
        plain = self.plain(f"type({self.c})" if self.f08 else "integer", "int")
        if self.c == "MPI_File" and self.by_value:
            return replace(plain, value=f"PMPI_File_f2c(*{name})")
        if self.c == "MPI_File":
            initial = f"PMPI_File_f2c(*{name})" if self.intent == "inout" else ""
            return self.through(plain, self.c, initial, f"*{name} = PMPI_File_c2f({self.local});")
        if self.c != "MPI_Request" or self.intent == "out":
            return plain
        if self.function.name == "MPI_Cancel":
            return replace(plain, attributes="intent(in)")
        if self.intent == "in" and "status" not in self.kinds:
            return plain
        starts = self.function.name.startswith("MPI_Start")
        use = "kStart" if starts else "kFree" if self.parameter.direction == "free" else "kComplete"
        count = f"*{self.parameter.length}" if self.parameter.length else "1"
        return replace(
            plain,
            before=f"CopiesOfRequests copies({name}, {count}, RequestUse::{use});",
            after="copies.Finish();",
        )

    def status(self) -> Argument:
        derived = self.f08 or self.c == "MPI_F08_status"
        plain = self.plain("type(MPI_Status)" if derived else "integer", self.c)
        if not derived:
            shape = "(MPI_STATUS_SIZE, *)" if self.parameter.length else "(MPI_STATUS_SIZE)"
            plain = replace(plain, shape=shape)
        if self.parameter.kind.form is not Form.STATUS or self.intent != "out":
            return replace(plain, value=self.name)
        return replace(plain, attributes="", value=f"Statuses({self.name})")

    def text(self) -> Argument:
        plain = replace(self.plain("character(*)", "char"), shape="")
        arguments = f"{self.name}, {self.name}_length"
        if self.intent == "out":
            return replace(plain, value=f"TextOutput({arguments}).data()")
        indented = self.function.name.endswith(("_set_name", "_error_string"))
        return replace(plain, value=f"{'Name' if indented else 'Text'}({arguments}).data()")

    def list_of_text(self) -> Argument:
        shape, reader = _LISTS_OF_TEXT[self.name]
        value = f"TextList(*root, *comm).{reader.format(self.name)}"
        return Argument("character(*)", shape, "intent(in)", "char", value)

    def procedure(self) -> Argument:
        interface = self.c.removesuffix(" *")
        value = f"reinterpret_cast<{self.c}>({self.name})"
        if interface.startswith("MPI_Datarep_conversion"):
            count = "MPI_Count" if self.function.wide else "int"
            value = f"Converter<{count}>({self.name}, {str('read' in self.name).lower()})"
        elif adapter := _adapter(interface):
            value = adapter[0]
        return Argument(
            f"procedure({interface})" if self.f08 else "external", "", "", "void", value
        )

    def extra_state(self) -> Argument:
        plain = self.address_sized()
        procedures = [p for p in self.function.parameters if p.kind.c.endswith("_function *")]
        adapter = _adapter(procedures[-1].kind.c.removesuffix(" *")) if procedures else None
        if not adapter:
            raise NoFortranTypeError
        arguments = ", ".join([*(p.name for p in procedures), self.name])
        return replace(plain, value=f"{adapter[1]}({arguments})")

    def attribute(self) -> Argument:
        name, local, plain = self.name, self.local, self.address_sized()
        key = next(p.name for p in self.function.parameters if p.kind_name == "keyval")
        if self.intent == "out":
            value = f"static_cast<{plain.pointee}>(AttributeValue(*{key}, {local}))"
            after = f"if (code == MPI_SUCCESS && *flag != 0) *{name} = {value};"
            return self.through(plain, "void*", "", after)
        return replace(
            plain,
            value=local,
            before=f"void* {local} = NewAttribute(*{key}, *{name});",
            after=f"if (code != MPI_SUCCESS) DropAttribute({local});",
        )

    def address(self) -> Argument:
        """Memory that MPI gives to the program."""
        if self.parameter.kind_name != "attached_buffer":
            return self.plain("type(c_ptr)" if self.f08 else INTEGERS["MPI_Aint"], "void*")
        if not self.f08:  # The argument is unused, and may be of any size.
            unused = Argument(UNCHECKED, "(*)", pointee="[[maybe_unused]] void")
            return self.through(unused, "void*", "", "")
        after = f"*{self.name} = Detached({self.local});"
        return self.through(self.plain("type(c_ptr)", "void*"), "void*", "", after)

    def buffer(self) -> Argument:
        name = self.name
        if not self.f08:
            return Argument(UNCHECKED, "(*)", pointee="void", value=f"Buffer({name})")
        # The call's work may go on after it returns, with no request to tell of its end.
        open_ended = "request" not in self.kinds and (
            "win" in self.kinds or "_begin" in self.function.name
        )
        next_two = self.following[:2]
        written = str(self.intent != "in").lower()
        before = ""
        replaces: tuple[str, ...] = ()
        if _describe_buffer(self.function, next_two):
            count, datatype = replaces = tuple(p.name for p in next_two)
            before = f"MPI_Count c_{count} = *{count}; MPI_Datatype c_{datatype} = *{datatype}; "
            may_copy = str(not open_ended).lower()
            reader = f"Describe(*{name}, c_{count}, c_{datatype}, {written}, {may_copy})"
        elif next_two and next_two[0].name in ("size", "partitions"):
            reader = f"Contiguous(*{name})"
        elif "datatype" in self.kinds and not open_ended:
            reader = f"Copy(*{name}, {written})"
        else:
            reader = f"Start(*{name})"
        blocking = "request" not in self.kinds and not open_ended and "datatype" in self.kinds
        # Memory that is given to MPI, as for a window, may be written later.
        read_only = self.intent == "in" and bool(self.kinds & {"datatype", "file"})
        attributes = ", ".join(["intent(in)"] * read_only + ["asynchronous"] * (not blocking))
        before += f"void* {self.local} = sections.{reader};"
        return Argument(
            UNCHECKED, "(..)", attributes, "Descriptor", self.local, before, "", replaces
        )


def _adapter(interface: str) -> tuple[str, str] | None:
    return next((a for pattern, a in _ADAPTERS.items() if re.fullmatch(pattern, interface)), None)


def _describe_buffer(function: Function, parameters: list[Parameter]) -> bool:
    """Whether they are the count and datatype of the whole buffer before them, and of no other.

    That is not so in collectives, where they are of one rank's block or of both buffers.
    """
    kinds = {p.kind_name for p in function.parameters}
    return [p.kind_name for p in parameters] == ["count", "datatype"] and bool(
        kinds & {"dest", "source", "message", "file", "win"}
    )


def argument(function: Function, parameter: Parameter, f08: bool) -> Argument:
    builder = _Builder(function, parameter, f08)
    name, c = parameter.name, builder.c
    if name in _LISTS_OF_TEXT and "root" in {p.name for p in function.parameters}:
        return builder.list_of_text()
    if name in ("argc", "argv"):
        return Argument(value="{}")
    if name == "extra_state":
        return builder.extra_state()
    if name in ("logical_true", "logical_false"):
        intent = "intent(out)" if "_get_" in function.name else "intent(in)"
        return Argument("logical", attributes=intent, value=name)
    if parameter.kind_name == "attribute":
        return builder.attribute()
    if c == "void *" and builder.intent == "out":
        return builder.address()
    if c in ("void", "void *"):
        return builder.buffer()
    if c in INTEGERS:
        return builder.integer()
    if c in HANDLES:
        return builder.handle()
    if c in ("MPI_Status", "MPI_F08_status"):
        return builder.status()
    if c == "char":
        return builder.text()
    if re.fullmatch(r"MPI_\w+_function(_c)? \*", c):
        return builder.procedure()
    raise NoFortranTypeError
