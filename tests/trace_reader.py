"""Reads the traces of tests/system/programs/traced.c."""

import bisect
import collections
import json
from decimal import Decimal


class Trace:
    """Reads a trace, and holds it to the rules of the trace-event format."""

    def __init__(self, path):
        first, *self.events = json.loads(path.read_text(), parse_float=Decimal)
        assert (first["name"], first["args"]) == ("mpid_trace", {"version": 1})
        self.names = {e["pid"]: e["args"]["name"] for e in self.find("M", "process_name")}
        threads = {e["tid"]: e["pid"] for e in self.find("M", "thread_name")}
        for event in self.events:
            assert event["pid"] in self.names and event["ts"] >= 0
            assert event["ph"] == "M" or threads[event["tid"]] == event["pid"]
        self.rows = collections.defaultdict(list)
        for event in sorted(self.find("X"), key=lambda e: (e["ts"], -e["dur"])):
            self.rows[event["tid"]].append(event)
        for row in self.rows.values():
            assert_nested(row)
        starts = {event["id"]: event for event in self.find("s")}
        assert sorted(starts) == sorted(event["id"] for event in self.find("f"))
        assert all(starts[end["id"]]["ts"] < end["ts"] for end in self.find("f"))
        self.arrows = [(self.around(starts[e["id"]]), self.around(e)) for e in self.find("f")]

    def find(self, phase, name=None):
        return [e for e in self.events if e["ph"] == phase and name in (None, e["name"])]

    def around(self, event):
        row = self.rows[event["tid"]]
        before = bisect.bisect(row, event["ts"], key=lambda each: each["ts"])
        return next(s for s in reversed(row[:before]) if event["ts"] < s["ts"] + s["dur"])

    def owner(self, event):
        return self.names[event["pid"]].partition(" on ")[0]

    def arguments(self, name, rank=0):
        """Those of a rank's one call of that name, but for the number of the type."""
        (call,) = (e for e in self.find("X", name) if self.owner(e) == f"rank {rank}")
        return {key: value for key, value in call.get("args", {}).items() if key != "type"}


def assert_nested(row):
    ends = []
    for event in row:
        while ends and ends[-1] <= event["ts"]:
            ends.pop()
        assert not ends or event["ts"] + event["dur"] <= ends[-1], event
        ends.append(event["ts"] + event["dur"])
