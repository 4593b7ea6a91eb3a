"""Starts jobs of tests/system/programs/meet.cc that wait for others."""

import socket

from harness import program

MEET = program("meet")


def serve(shell, *steps, start=(), name="service", meet=MEET, **options):
    """Starts a job that has published a port. Returns it, and the port."""
    server = shell.start(*start, meet, "open", f"publish={name}", "show", *steps, **options)
    port = server.stdout.readline().strip()
    assert port.startswith("mpid://"), port + server.stderr.read()
    return server, port


def join(shells, *steps, meet=MEET):
    """Runs two jobs with a socket between them, which must be as it was. Returns their output."""
    ends = socket.socketpair()
    with ends[0], ends[1]:
        ends[0].setblocking(False)
        jobs = [
            shell.start(meet, f"join={end.fileno()}", *steps, pass_fds=[end.fileno()])
            for shell, end in zip(shells, ends, strict=True)
        ]
        said = [shell.finish(job).stdout for shell, job in zip(shells, jobs, strict=True)]
        for sender, receiver in ends, ends[::-1]:
            sender.send(b"!")
            assert receiver.recv(1000) == b"!"
    return said
