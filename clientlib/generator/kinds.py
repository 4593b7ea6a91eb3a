"""The kinds of parameter that the function table may use."""

from dataclasses import dataclass
from enum import Enum, auto


class Form(Enum):
    VALUE = auto()  # Converted by `read` and `write`.
    INTEGER = auto()  # A value; an array of them is an IntArray.
    HANDLE = auto()
    ADDRESS = auto()  # Passed by value in every direction, because the call works through it.
    STRING = auto()
    STATUS = auto()
    LENGTH = auto()  # Of the string stored just before it.


@dataclass(frozen=True)
class Kind:
    c: str
    typed: str
    form: Form = Form.VALUE
    # C++ that checks and converts {value}, called {name} in messages; and the way back to {c}.
    read: str = "{value}"
    write: str = "{value}"
    # The C type in `_c` forms, if it differs.
    wide: str = ""
    # C++ that views a whole array of {length}, in either direction, in place of converting it.
    view: str = ""
    # What follows the brackets in an array's declaration.
    row: str = ""
    header: str = ""


def _call(function: str, *more: str) -> str:
    return f"abi::{function}({', '.join(['{value}', '{name}', *more])})"


def _integer(c: str, wide: str = "", read: str = "{value}") -> Kind:
    return Kind(c, "int64_t", Form.INTEGER, read, "abi::Narrow<{c}>({value})", wide)


def _int(read: str = "{value}", write: str = "{value}") -> Kind:
    return Kind("int", "int", read=read, write=write)


def _enumeration(typed: str) -> Kind:
    return Kind("int", typed, read=_call(f"ReadEnum<{typed}>"), write="abi::WriteEnum({value})")


def _handle(c: str, typed: str, header: str, read: str = "Read", view: str = "") -> Kind:
    return Kind(c, typed, Form.HANDLE, read, view=view, header=f"clientlib/{header}")


def _callback(c: str, typed: str, reader: str, wide: str = "") -> Kind:
    header = "clientlib/abi/callbacks.h"
    return Kind(f"{c} *", typed, read=_call(reader), wide=wide and f"{wide} *", header=header)


def _copy_function(c: str, owner: str) -> Kind:
    return _callback(c, "CopyFunction", f"ReadCopyFunction<{owner}>")


def _delete_function(c: str, owner: str) -> Kind:
    return _callback(c, "DeleteFunction", f"ReadDeleteFunction<{owner}>")


def _error_function(c: str, owner: str) -> Kind:
    return _callback(c, "ErrorFunction", f"ReadErrorFunction<{owner}>")


def _tool_handle(c: str) -> Kind:
    return Kind(
        c, "tools::Id", read="abi::ReadToolId({value})", write="abi::WriteToolId<{c}>({value})"
    )


def _tool_constant(typed: str, c: str = "int") -> Kind:
    read = f"abi::ReadToolConstant<tools::{typed}>({{value}})"
    return Kind(c, f"tools::{typed}", read=read, write="abi::WriteToolConstant<{c}>({value})")


def _tool_callback(c: str) -> Kind:
    return Kind(f"{c} *", "", read="abi::ReadToolCallback({value})")


_SPAN = _call("ReadSpan", "{length}")
_WRITE_RANK = "abi::WriteRank({value})"

KINDS: dict[str, Kind] = {
    # Integers that are the same in every ABI. Fortran counts an `index` from 1.
    "int": Kind("int", "int", view=_SPAN),
    "index": Kind("int", "int", view=_SPAN),
    "natural": _int(_call("ReadNatural")),
    "bool": Kind("int", "bool", read="({value} != 0)"),
    "ranges": Kind("int", "int", view=_SPAN, row="[3]"),
    "weights": Kind("int", "int", view=_call("ReadWeights", "{length}")),
    "error_codes": Kind("int", "int", view="{value}"),  # Only the root knows how many.
    "length": Kind("int", "int", Form.LENGTH),
    # Sizes and places.
    "count": _integer("int", "MPI_Count", _call("ReadCount")),
    "stride": _integer("int", "MPI_Count"),
    "displ": _integer("int", "MPI_Aint"),
    "bytes": _integer("MPI_Aint", "MPI_Count"),
    "aint": _integer("MPI_Aint"),
    "mpi_count": _integer("MPI_Count"),
    "large_count": _integer("MPI_Count", read=_call("ReadCount")),
    "darg": _int("abi::ReadDarg({value})", "abi::WriteDarg({value})"),
    "recipe_integer": Kind(
        "int",
        "RecipeInteger",
        write="abi::WriteRecipeInteger({value})",
        header="clientlib/abi/recipe_integer.h",
    ),
    # Ranks and tags. `rank` and `any_tag` are not checked.
    "rank": _int("abi::ReadRank({value})", _WRITE_RANK),
    "dest": _int(_call("ReadDest", "comm.peer_count()")),
    "source": _int(_call("ReadSource", "comm.peer_count()")),
    "root": _int(_call("ReadRoot", "comm.peer_count()", "comm.is_inter()")),
    "target": _int(_call("ReadDest", "win.size()")),
    "tag": _int(_call("ReadTag")),
    "recv_tag": _int(_call("ReadRecvTag")),
    "any_tag": _int("abi::ReadAnyTag({value})", "abi::WriteAnyTag({value})"),
    # Memory. An `out pointer` is declared as void *, and is the address of one.
    "buffer": Kind("void", "void", Form.ADDRESS, _call("ReadBuffer")),
    "buffer_or_in_place": Kind("void", "void", Form.ADDRESS, "abi::ReadInPlace({value})"),
    "attached_buffer": Kind(
        "void *", "void*", read="abi::ReadAttached({value})", write="abi::WriteAttached({value})"
    ),
    "pointer": Kind("void *", "void*"),
    "attribute": Kind("void *", "void*"),
    "string": Kind("char", "std::string", Form.STRING),
    "status": Kind("MPI_Status", "Status", Form.STATUS),
    # Enumerations.
    "error": Kind(
        "int", "ErrorClass", read="abi::ReadError({value})", write="abi::WriteEnum({value})"
    ),
    "combiner": _enumeration("Combiner"),
    "comparison": _enumeration("Comparison"),
    "distribution": _enumeration("Distribution"),
    "lock_type": Kind("int", "LockType", read=_call("ReadLockType")),
    "assertions": Kind("int", "Assertions", read=_call("ReadAssertions")),
    "order": _enumeration("Order"),
    "split_type": _enumeration("SplitType"),
    "thread_level": _enumeration("ThreadLevel"),
    "topology_kind": _enumeration("TopologyKind"),
    "typeclass": _enumeration("TypeClass"),
    # Handles.
    "comm": _handle("MPI_Comm", "Comm", "comm/comm.h"),
    "group": _handle("MPI_Group", "Group", "comm/group.h"),
    "datatype": _handle("MPI_Datatype", "Datatype", "datatype/datatype.h", "ReadCommitted"),
    "any_datatype": _handle("MPI_Datatype", "Datatype", "datatype/datatype.h"),
    "op": _handle("MPI_Op", "Op", "op/op.h"),
    "request": _handle(
        "MPI_Request",
        "Request",
        "request/request.h",
        view=_call("ReadHandles<Request>", "{length}"),
    ),
    "message": _handle("MPI_Message", "Message", "request/request.h"),
    "errhandler": _handle("MPI_Errhandler", "Errhandler", "core/errhandler.h"),
    "info": _handle("MPI_Info", "Info", "core/info.h"),
    "keyval": _handle("int", "Keyval", "core/attributes.h"),
    "session": _handle("MPI_Session", "Session", "env/session.h"),
    "win": _handle("MPI_Win", "Window", "rma/window.h"),
    # The program's functions.
    "win_copy_function": _copy_function("MPI_Win_copy_attr_function", "Window"),
    "win_delete_function": _delete_function("MPI_Win_delete_attr_function", "Window"),
    "win_error_function": _error_function("MPI_Win_errhandler_function", "Window"),
    "user_function": _callback(
        "MPI_User_function", "UserFunction", "ReadUserFunction", "MPI_User_function_c"
    ),
    "comm_copy_function": _copy_function("MPI_Comm_copy_attr_function", "Comm"),
    "comm_delete_function": _delete_function("MPI_Comm_delete_attr_function", "Comm"),
    "type_copy_function": _copy_function("MPI_Type_copy_attr_function", "Datatype"),
    "type_delete_function": _delete_function("MPI_Type_delete_attr_function", "Datatype"),
    "comm_error_function": _error_function("MPI_Comm_errhandler_function", "Comm"),
    "session_error_function": _error_function("MPI_Session_errhandler_function", "Session"),
    "query_function": _callback(
        "MPI_Grequest_query_function", "GrequestQueryFunction", "ReadQueryFunction"
    ),
    "free_function": _callback(
        "MPI_Grequest_free_function", "GrequestFreeFunction", "ReadFreeFunction"
    ),
    "cancel_function": _callback(
        "MPI_Grequest_cancel_function", "GrequestCancelFunction", "ReadCancelFunction"
    ),
    # Files. Their checks and conversions are in abi/files.h.
    "file": _handle("MPI_File", "File", "io/file.h"),
    "file_offset": _integer("MPI_Offset"),
    "view_displacement": Kind("MPI_Offset", "int64_t", read="abi::ReadViewDisplacement({value})"),
    "amode": Kind("int", "AccessMode", read=_call("ReadAmode"), write="abi::WriteAmode({value})"),
    "whence": Kind("int", "Whence", read=_call("ReadWhence")),
    "file_error_function": _error_function("MPI_File_errhandler_function", "File"),
    "conversion_function": _callback(
        "MPI_Datarep_conversion_function",
        "ConversionFunction",
        "ReadConversionFunction",
        "MPI_Datarep_conversion_function_c",
    ),
    "extent_function": _callback(
        "MPI_Datarep_extent_function", "ExtentFunction", "ReadExtentFunction"
    ),
    # The tool interface. Its conversions are in abi/tools.h.
    "tool_enum": _tool_handle("MPI_T_enum"),
    "cvar_handle": _tool_handle("MPI_T_cvar_handle"),
    "pvar_handle": _tool_handle("MPI_T_pvar_handle"),
    "pvar_session": _tool_handle("MPI_T_pvar_session"),
    "event_registration": _tool_handle("MPI_T_event_registration"),
    "event_instance": _tool_handle("MPI_T_event_instance"),
    "verbosity": _tool_constant("Verbosity"),
    "binding": _tool_constant("Binding"),
    "cvar_scope": _tool_constant("Scope"),
    "pvar_class": _tool_constant("PvarClass"),
    "cb_safety": _tool_constant("Safety", "MPI_T_cb_safety"),
    "source_order": _tool_constant("SourceOrder", "MPI_T_source_order"),
    "event_function": _tool_callback("MPI_T_event_cb_function"),
    "event_free_function": _tool_callback("MPI_T_event_free_cb_function"),
    "event_dropped_function": _tool_callback("MPI_T_event_dropped_cb_function"),
    # Memory that the statement itself reads or fills in, and that may be null.
    "bare_memory": Kind("void", "void", Form.ADDRESS),
    "bare_text": Kind("char", "char", Form.ADDRESS),
    "bare_int": Kind("int", "int", Form.ADDRESS),
    "bare_aints": Kind("MPI_Aint", "MPI_Aint", Form.ADDRESS),
    "bare_datatypes": Kind("MPI_Datatype", "MPI_Datatype", Form.ADDRESS),
    # What only C has.
    "size": Kind("uintptr_t", "size_t"),
    "argc": Kind("int *", "int*"),
    "argv": Kind("char ***", "char***"),
    "arguments": Kind("char **", "char**"),
    "fint": Kind("MPI_Fint", "int"),
    "f_status": Kind("MPI_Fint", "MPI_Fint", Form.ADDRESS),
    "f08_status": Kind("MPI_F08_status", "MPI_F08_status", Form.ADDRESS),
    "c_status": Kind("MPI_Status", "MPI_Status", Form.ADDRESS),
}

# A call's errors go to the handler of its first parameter of one of these kinds.
ERROR_SOURCES = ("comm", "session", "win", "file", "errhandler")
