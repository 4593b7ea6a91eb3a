"""Records the TCP traffic of a test cluster's host, and calls the ports of the test's own job."""

import contextlib
import json
import re

PYTHON = "/usr/bin/python3"

# Until its input ends, and then until nothing is left to read.
RECORDER = r"""
import collections, json, select, socket, struct, sys
wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(3))
wire.setsockopt(socket.SOL_SOCKET, 33, 256 << 20)  # SO_RCVBUFFORCE
wire.bind(("eth0", 3))
print(flush=True)
streams = collections.defaultdict(dict)
callers = set()
while wire in select.select([wire, sys.stdin], [], [])[0]:
    packet = wire.recv(1 << 20)
    if packet[0] != 0x45 or packet[9] != socket.IPPROTO_TCP:
        continue
    source, target, number, _, offset, flags = struct.unpack("!HHIIBB", packet[20:34])
    ends = (socket.inet_ntoa(packet[12:16]), source, socket.inet_ntoa(packet[16:20]), target)
    if flags & 0x12 == 0x02:
        callers.add(ends)
    if data := packet[20 + offset // 4 :]:
        streams[ends].setdefault(number, data)
json.dump([[*ends[2:], ends in callers, b"".join(parts.values()).hex()]
           for ends, parts in streams.items()], sys.stdout)
"""
# Says its input, and prints how many bytes come back before the connection is closed.
STRANGER = r"""
import contextlib, socket, sys
link = socket.create_connection((sys.argv[1], int(sys.argv[2])), timeout=20)
heard = 0
with contextlib.suppress(ConnectionError):
    link.sendall(bytes.fromhex(sys.stdin.read()))
    while more := link.recv(4096):
        heard += len(more)
print(heard)
"""
SILENT = r"""
import socket, sys
links = [socket.create_connection((sys.argv[1], int(sys.argv[2]))) for _ in range(100)]
print(flush=True)
sys.stdin.read()
"""


class Recording:
    def __init__(self):
        self.streams = []

    def has(self, pattern):
        return any(re.search(pattern, data) for *_, data in self.streams)

    def said_by_callers(self):
        """The address and port that were called, and what the caller sent."""
        return [(host, port, data) for host, port, is_caller, data in self.streams if is_caller]


@contextlib.contextmanager
def record(cluster, host):
    """The recording is filled in at the end."""
    root = cluster.shell(host)
    recorder = root.start(PYTHON, "-c", RECORDER)
    assert recorder.stdout.readline(), recorder.stderr.read()
    recording = Recording()
    yield recording
    streams = json.loads(root.finish(recorder).stdout)
    recording.streams = [(*rest, bytes.fromhex(data)) for *rest, data in streams]


def bytes_until_closed(shell, host, port, said):
    """It fails unless the port closes the connection."""
    return int(shell.run(PYTHON, "-c", STRANGER, host, port, input=said.hex()).stdout)


def call_in_silence(shell, host, port):
    """Holds a hundred connections, until it is finished."""
    callers = shell.start(PYTHON, "-c", SILENT, host, port)
    assert callers.stdout.readline(), callers.stderr.read()
    return callers


def job_ports(cluster, host):
    """Those on which workers listen at the host's own address."""
    lines = cluster.shell(host).run("ss", "-Htlnp", "src", host).stdout.splitlines()
    return [int(line.split()[3].rpartition(":")[2]) for line in lines if "mpid-worker" in line]
