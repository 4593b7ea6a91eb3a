"""Jobs across hosts that run nothing but sshd."""

import contextlib
import json
import os
import random
import re
import time

import pytest

import wire
from cluster import ADDRESSES, HOSTS, PROGRAMS, UIDS, Cluster, why_not
from harness import wait_until
from trace_reader import Trace

LAUNCHED = PROGRAMS / "launched"
OF_A_JOB = ("mpiexec", "mpid-worker", "mpid", "launched", "ssh")
ALIASES = [f"alias{number}" for number in range(10)]
SSHD_CONFIG = """
HostKey /etc/ssh/test_key
PidFile /run/sshd.pid
UsePAM no
PasswordAuthentication no
KexAlgorithms curve25519-sha256
MaxStartups 50
Banner /etc/ssh/banner
"""


def start_sshd(cluster):
    """Lets alice in everywhere, and not bob."""
    root, alice = cluster.shell("node1"), cluster.shell("node1", "alice")
    etc = cluster.path("node1", "/etc")
    keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f"]
    root.run(*keygen, "/etc/ssh/test_key")
    (etc / "ssh/sshd_config").write_text(SSHD_CONFIG)
    (etc / "ssh/banner").write_text("Authorized use only\n")
    (etc / "ssh/ssh_known_hosts").write_text("* " + (etc / "ssh/test_key.pub").read_text())
    with (etc / "hosts").open("a") as hosts:
        hosts.write(f"{ADDRESSES['node2']} {' '.join(ALIASES)}\n10.77.0.99 unplugged\n")
    alice.run("mkdir", "-m", "700", ".ssh")
    alice.run(*keygen, ".ssh/id_ed25519")
    alice.run("cp", ".ssh/id_ed25519.pub", ".ssh/authorized_keys")
    for host in HOSTS:
        cluster.shell(host).run("sh", "-c", "mkdir /run/sshd && /usr/sbin/sshd -E /run/sshd.log")
        wait_until(cluster.path(host, "/run/sshd.pid").exists)


@pytest.fixture(scope="module")
def hosts():
    if reason := why_not():
        pytest.skip(reason)
    with contextlib.closing(Cluster()) as cluster:
        start_sshd(cluster)
        yield cluster


@pytest.fixture
def alice(hosts):
    yield hosts.shell("node1", "alice")
    try:
        hosts.wait_until_none(*OF_A_JOB)
    finally:
        for pid, name in hosts.running().items():
            if name == "mpiexec":
                hosts.kill(pid)


def start_waiting(shell, ranks, *words):
    """A job whose ranks have all talked to each other. It ends when its input does."""
    job = shell.start("mpiexec", *words, LAUNCHED, "sum", "pid", "read", "sum", "finalize")
    pids = [job.stdout.readline() for _ in range(ranks)]
    assert all(pids), job.stderr.read()
    return job


@pytest.mark.parametrize("progress", ["assisted", "daemon"])
def test_a_job_spans_three_hosts(alice, progress):
    (alice.folder / "hosts").write_bytes(b"NODE2 slots=2\r\nnode1 # here\r\n10.77.0.3:2")
    result = alice.run(
        *("mpiexec", "-f", "hosts", "--map-by", "node", "--counters", "job.json"),
        *(LAUNCHED, "identify", "sum", "finalize"),
        env={"MPID_PROGRESS": progress},
    )
    names = ["node2", "node1", "10.77.0.3", "node2", "10.77.0.3"]
    assert sorted(result.stdout.splitlines()) == [f"{r} 5 0 {n}" for r, n in enumerate(names)]
    assert result.stderr == ""
    job = json.loads((alice.folder / "job.json").read_text())
    assert job["progress"] == progress
    assert all(any(node["counters"].values()) for node in job["nodes"])


def test_a_soft_limit_on_address_space_holds_on_every_host(alice):
    job = ["mpiexec", "-H", "node1,node2,node3", LAUNCHED, "sum", "finalize"]
    assert alice.run("prlimit", f"--as={4 << 30}:", *job).stderr == ""


def test_input_reaches_a_remote_rank_0_from_a_host_with_no_rank(alice):
    data = random.Random(2).randbytes(3 << 20)
    assert alice.run("mpiexec", "-H", "node2,node3", "cat", input=data, text=False).stdout == data
    result = alice.run("mpiexec", "-H", "node3:2", LAUNCHED, "identify", "sum", "finalize")
    assert sorted(result.stdout.splitlines()) == ["0 2 0 node3", "1 2 0 node3"]


def test_no_remote_shell_reads_arguments_variables_or_the_installations_path(hosts, alice):
    odd = "it's $(a) `b`; c"
    alice.run("cp", "-r", alice.prefix, odd)
    words = ["", "two words", "$HOME `id` *", "'\"\\", "a\nb", "; exit 3", "\udcff"]
    script = 'printf "%s\\0" "$(hostname)" "$(id -u)" "$PWD" "$(umask)" "$ODD" "$@"'
    result = alice.run(
        *("sh", "-c", 'cd "$0" && umask 027 && exec bin/mpiexec "$@"', odd),
        *("-H", "node2", "sh", "-c", script, "sh", *words),
        env={"ODD": odd},
        text=False,
    )
    expected = ["node2", str(UIDS["alice"]), f"/home/alice/{odd}", "0027", odd, *words]
    assert result.stdout.split(b"\0")[:-1] == [os.fsencode(word) for word in expected]


def test_the_job_shows_on_every_host_and_its_secret_on_no_command_line(hosts, alice):
    job = start_waiting(alice, 3, "-H", "node1,node2,node3")
    for host in ("node1", "node3"):
        (listed,) = wait_until(lambda host=host: hosts.shell(host, "alice").ps()["jobs"])
        assert [rank["host"] for rank in listed["ranks"]] == list(HOSTS)
    assert hosts.shell("node2", "bob").ps()["jobs"] == []
    assert list(hosts.running().values()).count("mpid") == 3
    commands = alice.run("ps", "-eww", "-o", "args").stdout
    assert commands.count("mpid-worker --remote") == 2
    assert not re.search("[0-9a-f]{32}", commands)
    alice.finish(job, input="")


def test_the_launcher_reaches_only_some_hosts_itself(hosts, alice):
    job = start_waiting(alice, len(ALIASES), "-H", ",".join(ALIASES))
    links = alice.run("ss", "-Htn", "state", "established").stdout.splitlines()
    assert len(links) == 2 * 8
    alice.finish(job, input="")


def test_one_option_selects_the_interface_and_one_the_ports(hosts, alice):
    for number, host in enumerate(HOSTS, 1):
        script = f"""
            ip link add eth1 up type veth peer name fast{number} netns 1
            nsenter --target 1 --net ip link set fast{number} master switch up
            ip address add 10.78.0.{number}/24 dev eth1"""
        hosts.shell(host).run("sh", "-ec", script)
    words = ["-H", "node1,node2,node3", "--interface", "eth1", "--ports", "50000-50020"]
    job = start_waiting(alice, 3, *words)
    for host in HOSTS:
        not_ssh = ["state", "established", "sport != :22 and dport != :22"]
        links = [
            line.split()[2:4]
            for line in hosts.shell(host).run("ss", "-Htn", *not_ssh).stdout.splitlines()
        ]
        assert len(links) >= 2
        for ends in links:
            assert all(end.startswith("10.78.0.") for end in ends)
            assert any(50000 <= int(end.split(":")[1]) <= 50020 for end in ends)
    alice.finish(job, input="")
    for host in HOSTS:
        hosts.shell(host).run("ip", "link", "delete", "eth1")
    result = alice.run("mpiexec", *words, "true", status=1)
    assert "on node1: there is no network interface 'eth1'" in result.stderr


def test_strangers_are_turned_away_from_a_job_that_is_starting_and_delay_nobody(hosts, alice):
    script = 'case "$*" in *node3*) read -r _ <gate;; esac; exec ssh "$@"'
    (alice.folder / "late-ssh").write_text(script)
    alice.run("mkfifo", "gate")
    with wire.record(hosts, "node2") as seen:
        job = alice.start(
            *(
                "mpiexec",
                "-H",
                "node2,node3",
                "--ports",
                "50000-50010",
                LAUNCHED,
                "sum",
                "finalize",
            ),
            env={"MPID_SSH": "sh late-ssh"},
        )
        [of_ucx] = wait_until(lambda: wire.job_ports(hosts, "node2"))
    [greeting] = [data for _, port, data in seen.said_by_callers() if port == 50000]
    bob = hosts.shell("node3", "bob")

    as_node_2 = bytes.fromhex("000000040a021002")
    assert wire.bytes_until_closed(bob, "node1", 50000, as_node_2) == 0
    wire.bytes_until_closed(bob, "node1", 50000, greeting)
    wrong_key = ["-psk", "00" * 16, "-psk_identity", "mpid", "-tls1_3"]
    bob.run("openssl", "s_client", "-connect", "node1:50000", *wrong_key, status=1)
    silent = [wire.call_in_silence(bob, *port) for port in [("node1", 50000), ("node2", of_ucx)]]
    alice.run("sh", "-c", "echo >gate")

    assert alice.finish(job, timeout=8).stderr == ""  # Sooner than a worker drops them.
    for callers in silent:
        bob.finish(callers)


@pytest.mark.parametrize(
    "user, host, cause",
    [
        ("alice", "nowhere.invalid", "Could not resolve hostname"),
        ("alice", "unplugged", "port 22"),
        ("bob", "node3", "Permission denied"),
    ],
)
def test_a_host_that_cannot_be_reached_is_named_within_seconds(hosts, alice, user, host, cause):
    others = "node1,node2" if user == "alice" else "node1"
    start = time.monotonic()
    result = hosts.shell("node1", user).run(
        "mpiexec", "-H", f"{others},{host}", LAUNCHED, "hang", status=1
    )
    assert time.monotonic() - start < 15
    (message,) = result.stderr.splitlines()
    assert message.startswith(f"mpiexec: cannot start the job on {host} by ssh: ")
    assert cause in message


def test_a_failure_on_one_host_ends_the_job_on_all(alice):
    result = alice.run("mpiexec", "-H", "node2,node3", LAUNCHED, "1=abort:7", "hang", status=7)
    assert result.stderr == "mpiexec: rank 1 on node3 aborted the job with code 7\n"


def test_killing_the_launcher_leaves_nothing_on_any_host(hosts, alice):
    job = start_waiting(alice, 3, "-H", "node1,node2,node3")
    (launcher,) = (pid for pid, name in hosts.running().items() if name == "mpiexec")
    hosts.kill(launcher)
    hosts.wait_until_none(*OF_A_JOB)
    alice.finish(job, status=None)


@pytest.mark.skipif(not os.path.exists("/proc/self/ns/time"), reason="no time namespaces")
@pytest.mark.parametrize("scene", ["random", "spawn"])
def test_a_trace_joins_hosts_whose_clocks_differ(hosts, alice, scene):
    port = 2200 + len(scene)
    sshd = ("/usr/sbin/sshd", "-p", port, "-o", f"PidFile=/run/sshd{port}.pid")
    hosts.shell("node2").run("unshare", "--time", "--fork", "--monotonic", 86400, *sshd)
    wait_until(hosts.path("node2", f"/run/sshd{port}.pid").exists)
    ranks = 4 if scene == "random" else 2  # The spawned ones get the host that is left.

    alice.run(
        *("mpiexec", "--trace", "t.json", "-H", "node1:2,node2:2", "-n", ranks),
        *(PROGRAMS / "traced", scene),
        env={"MPID_SSH": f"ssh -p {port}"},
    )

    found = Trace(alice.folder / "t.json")
    ends = {
        found.names[event["pid"]].split(" (")[0]: event for event in found.find("X", "MPI_Finalize")
    }
    assert sorted(name.split()[-1] for name in ends) == ["node1", "node1", "node2", "node2"]
    assert scene == "random" or "rank 1.1 on node2" in ends
    assert all(0 < event["ts"] < 600e6 for event in ends.values())
    assert any("node2" in found.names[end["pid"]] for _, end in found.arrows)


def test_children_join_the_workers_that_there_are_and_start_their_own_elsewhere(alice):
    steps = [
        word for hosts in ("node2", "node2,node3") for word in (f"host={hosts}", "spawn=2", "work")
    ]
    children = ["--", "work", "identify"]
    result = alice.run("mpiexec", "-l", "-H", "node1,node2", PROGRAMS / "meet", *steps, *children)
    places = [("1", 0, 2), ("1", 1, 2), ("2", 0, 2), ("2", 1, 3)]
    assert sorted(result.stdout.splitlines()) == [
        f"[{world}.{rank}] {rank} of program 0 on node{node}" for world, rank, node in places
    ]
    assert result.stderr == ""
