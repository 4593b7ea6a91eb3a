"""Writes the line by which an entry point tells an observer, such as a trace, of its arguments."""

from clientlib.generator.table import Function

_COUNTS = ("count", "large_count")


def _buffers(function: Function, counted: bool) -> str:
    """Each datatype, with the count that comes before it."""
    calls, count = "", "1"
    for p in function.parameters:
        if p.kind_name in _COUNTS:
            count = p.name
        elif p.kind_name == "datatype" and (counted or not p.length):
            types = f"std::span({p.name})" if p.length else "&" * (not p.condition) + p.name
            calls += f".With({count if counted else 0}, {types})"
    return calls


def note(function: Function) -> str:
    first = {p.kind_name: p.name for p in reversed(function.parameters) if p.direction != "out"}
    kinds = {p.kind_name for p in function.parameters}
    moves_data = kinds & {"buffer", "buffer_or_in_place"} and "datatype" in first
    communicates = moves_data and first.keys() & {"comm", "win", "file"}
    receives = "source" in first and "dest" not in first
    # A blocking receive tells of the message that it got instead.
    if not (communicates or "barrier" in function.name.lower()) or (receives and "status" in kinds):
        return ""
    # Bytes count in the call that starts a send or completes a receive.
    moves_later = receives or "_init" in function.name
    if peer := first.get("dest") or first.get("source"):
        role = "kTagged" if moves_later else "kSentTo"
        envelope = f", CallNote::Peer::{role}, {peer}, {first.get('tag') or first['recv_tag']}"
    elif kind := next((kind for kind in ("root", "target") if kind in first), ""):
        envelope = f", CallNote::Peer::k{kind.title()}, {first[kind]}"
    else:
        envelope = ""
    comm = f"&{first['comm']}" if "comm" in first else "nullptr"
    buffers = _buffers(function, counted=not moves_later)
    return (
        "if (Observer* observer = CallScope::observer()) [[unlikely]]"
        f" observer->OnArguments(CallNote{{{comm}{envelope}}}{buffers});"
    )
