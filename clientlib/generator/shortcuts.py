"""Writes the shortcut that an entry point tries before it checks its arguments in full.

A shortcut takes only arguments that are plainly in order, and a call that needs nothing unusual. So
it reports no error and prepares for none, which saves a third of a short call.
"""

from clientlib.generator.table import Function, Parameter

_TESTS = {
    "buffer": "{} != MPI_IN_PLACE",
    "buffer_or_in_place": "{} != MPI_IN_PLACE",
    "count": "{} >= 0",
    "tag": "{} >= 0",
    "recv_tag": "{} >= 0",
    "dest": "abi::IsBelow({}, comm->peer_count())",
    "source": "abi::IsBelow({}, comm->peer_count())",
    "root": "abi::IsBelow({}, comm->peer_count())",
    "target": "abi::IsBelow({}, win->size())",
    "aint": "true",
    "request": "{} != nullptr",
    "bool": "{} != nullptr",
    "status": "{0} == MPI_STATUS_IGNORE || {0} != nullptr",
}
_TESTS_OF_EMPTY = _TESTS | {
    "count": "{} == 0",
    "datatype": "abi::IsPredefined<Datatype>({})",
    "op": "abi::IsPredefinedFor<Op>({}, abi::Glance<Datatype>(c_datatype))",
}


def _require(test: str) -> str:
    return f"if (!({test})) [[unlikely]] return false;"


def _glance(parameter: Parameter, tests: dict[str, str]) -> str:
    name = parameter.name
    if test := tests.get(parameter.kind_name):
        return _require(test.format(f"c_{name}"))
    return f"auto* {name} = abi::Glance<{parameter.kind.typed}>(c_{name}); " + _require(name)


def _attempt(function: Function) -> list[str]:
    if "empty" in function.flags:
        return [_require("PassEmptyCollective(*comm)")]
    if "collects" in function.flags:
        flags = [f"*c_{p.name} = 1;" for p in function.parameters if p.kind_name == "bool"]
        return [_require("abi::CollectIfOver(c_request, c_status)"), *flags]
    forms = dict.fromkeys(("comm", "win", "datatype", "op"), "*{}") | {"request": "{}"}
    arguments = [forms.get(p.kind_name, "c_{}").format(p.name) for p in function.parameters]
    name = "".join(word.title() for word in function.name.removesuffix("_c").split("_")[1:])
    call = f"shortcut::{name}({', '.join(arguments)})"
    lines = [_require(call)]
    if "request" not in arguments:
        return lines
    return ["HandleId request = 0;", *lines, "*c_request = abi::FromBits<MPI_Request>(request);"]


def shortcut(function: Function) -> list[str]:
    """The body of a function that says whether it has done the call; empty if there is none."""
    if not function.flags & {"collects", "empty", "shortcut"}:
        return []
    tests = _TESTS_OF_EMPTY if "empty" in function.flags else _TESTS
    # Counts end most attempts at an empty call, and ranks need the communicator or window.
    order = {"count": 0, "comm": 1, "win": 1}
    parameters = sorted(function.parameters, key=lambda p: order.get(p.kind_name, 2))
    return [
        _require("active_models != 0"),
        *(_glance(p, tests) for p in parameters),
        *_attempt(function),
        "return true;",
    ]
