"""What somebody who can read or change the packets between the test's own hosts gets from a job."""

import contextlib
import random

import pytest

import wire
from cluster import ADDRESSES, PROGRAMS, Cluster, why_not
from harness import NEWER_UCX, PROGRESS_MODES, mpi_test
from meeting import serve
from service import Service

LAUNCHED = PROGRAMS / "launched"
MEET = PROGRAMS / "meet"
SECRET = rb"[0-9a-f]{32}"  # The form of a job's, and of a worker's for other jobs.
MESSAGE = b"words of a message"
RINGS = ["ring:30", "ring:20000", "ring:700000"]
HANDSHAKE = 48  # Bytes, each way.


@pytest.fixture(scope="module")
def hosts():
    if reason := why_not():
        pytest.skip(reason)
    with contextlib.closing(Cluster()) as cluster:
        Service(cluster).start()
        for host in ADDRESSES:
            cluster.shell(host, "alice").env["LD_LIBRARY_PATH"] = "/mnt/mpid/lib"
        yield cluster


@pytest.fixture
def alice(hosts):
    return hosts.shell("node1", "alice")


@pytest.mark.parametrize("encrypt", [[], ["--encrypt"]])
def test_the_network_shows_no_secret_variable_input_or_output(hosts, alice, encrypt):
    script = f'read -r line; echo "output of $line $HIDDEN"; exec {LAUNCHED} "$@"'
    job = ["mpiexec", *encrypt, "-H", "node2,node3", "sh", "-c", script, "sh", *RINGS, "finalize"]

    with wire.record(hosts, "node2") as seen:
        result = alice.run(*job, input="typed words\n", env={"HIDDEN": "value of a variable"})

    assert "output of typed words value of a variable\n" in result.stdout
    for hidden in SECRET, b"typed words", b"output of", b"value of a variable", b"launched":
        assert not seen.has(hidden), hidden
    assert seen.has(MESSAGE) == (not encrypt)
    assert sum(len(data) for *_, data in seen.streams) > 2 * 720_000


def test_connected_jobs_show_no_secret(hosts, alice):
    steps = ["work", "merge=0", "disconnect"]
    with wire.record(hosts, "node2") as seen:
        server, _ = serve(alice, "accept", *steps, meet=MEET)
        client = ["mpiexec", "-H", "node2,node3", MEET, "lookup=service", "connect", *steps]
        results = [hosts.shell("node2", "alice").run(*client), alice.finish(server)]

    assert [result.stdout + result.stderr for result in results] == ["", ""]
    assert not seen.has(SECRET)
    assert len({port for _, port, _ in seen.said_by_callers()}) >= 4


@pytest.mark.parametrize("host", ["node1", "node2"])
def test_a_job_that_encrypts_has_the_job_that_it_connects_to_encrypt(hosts, alice, host):
    asks = {"MPID_ENCRYPT": "yes"}
    steps = ["merge=0", "exchange", "disconnect"]
    server = alice.start(
        MEET, "open", "show", "accept", *steps, env=asks if host == "node1" else {}
    )
    port = server.stdout.readline().strip()
    steps = [f"port={port}", "connect", "merge=1", *steps[1:]]

    client = hosts.shell("node2", "alice").run(MEET, *steps, env=asks if host == "node2" else {})

    assert [result.stdout + result.stderr for result in (client, alice.finish(server))] == ["", ""]


@pytest.mark.parametrize("mode", PROGRESS_MODES)
def test_every_kind_of_call_works_encrypted(mpid, mode):
    job = ["mpiexec", "--encrypt", "--virtual-nodes", 3, "-n", 5, mpi_test("random_program"), 7, 40]

    assert mpid.run(*job, env={"MPID_PROGRESS": mode}).stderr == ""


def test_an_encrypted_message_that_is_changed_ends_the_job(hosts, alice):
    job = alice.start(
        *("mpiexec", "--encrypt", "-H", "node1,node2", LAUNCHED),
        *("sum", "pid", "0=read", "sum", "ring:20000", "finalize"),
    )
    assert job.stdout.readline() and job.stdout.readline()
    rule = "type filter hook input priority 0; meta length > 1200 @th,8000,64 set 1;"
    root = hosts.shell("node2")
    root.run("nft", f"table ip change {{ chain input {{ {rule} }}; }}")
    try:
        result = alice.finish(job, input="\n", status=1)
    finally:
        root.run("nft", "delete", "table", "ip", "change")

    assert "on node2: a message from another node was changed or repeated" in result.stderr


@pytest.mark.parametrize("ucx", ["the system's", "newer"])
def test_strangers_are_turned_away_from_ucx_and_the_job_goes_on(hosts, alice, ucx):
    env = {}
    if ucx == "newer":
        if not NEWER_UCX.exists():
            pytest.skip("./dev test fetches conda-forge's UCX if it finds micromamba")
        copy = hosts.path("node1", "/tmp/ucx")
        copy.mkdir()
        for library in NEWER_UCX.glob("libuc[mpst].so.0"):
            (copy / library.name).write_bytes(library.read_bytes())
        env = {"LD_LIBRARY_PATH": "/tmp/ucx"}
    with wire.record(hosts, "node2") as seen:
        steps = ["sum", "pid", "0=read", "sum", *RINGS, "finalize"]
        job = alice.start("mpiexec", "-H", "node1,node2", LAUNCHED, *steps, env=env)
        assert job.stdout.readline() and job.stdout.readline()
    ports = [
        (ADDRESSES[host], port)
        for host in ("node1", "node2")
        for port in wire.job_ports(hosts, host)
    ]
    said = [data for *end, data in seen.said_by_callers() if tuple(end) in ports]
    greeting = max(said, key=len)
    assert len(ports) == 2 and len(greeting) > 2 * HANDSHAKE
    bob = hosts.shell("node3", "bob")

    silent = [wire.call_in_silence(bob, *port) for port in ports]
    for port in ports:
        no_key = greeting[HANDSHAKE:]
        wrong_key = random.Random(1).randbytes(HANDSHAKE) + no_key
        for words in no_key, wrong_key, greeting:
            assert wire.bytes_until_closed(bob, *port, words) <= HANDSHAKE

    assert alice.finish(job, input="\n").stderr == ""
    for callers in silent:
        bob.finish(callers)
