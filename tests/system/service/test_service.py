"""mpid as a cluster's service: configuration, systemd, restarts, and the control of nodes."""

import json
import shutil
import socket

import pytest

from cluster import HOSTS, PREFIX, UIDS
from harness import ROOT, wait_until
from service import API, CONFIG, LAUNCHED

UNITS = sorted((ROOT / "deploy/systemd").iterdir())
ALONE = {"LD_LIBRARY_PATH": PREFIX / "lib"}  # The programs' own path to it leads nowhere there.


def check(mpid, text, status=2):
    (mpid.folder / "mpid.toml").write_text(text)
    return mpid.run("mpid", "--config", "mpid.toml", "--check", status=status).stderr


def test_check_names_every_mistake_with_its_line(mpid):
    lines = {
        "prot = 7470": "prot: there is no such key",
        "port = 65536": "port: expected a number from 1 to 65535",
        'nodes = ["a", "b:1"]': "nodes: expected a host's name or address, not 'b:1'",
        'allow_root_jobs = "no"': "allow_root_jobs: expected true or false",
        'admin_group = "no such"': "admin_group: expected the name of a group that this node knows",
        'listen = "eth0"': "listen: expected an IP address",
        'log = "here"': 'log: expected "stderr", "journal" or a file\'s absolute path',
        "max_jobs_per_user = 0": "max_jobs_per_user: expected a number from 1 to 1000000",
        "[tls]": "tls: there is no such key",
    }
    expected = [f"mpid.toml:{number}: {text}" for number, text in enumerate(lines.values(), 2)]
    assert check(mpid, "\r\n".join(["# A comment.", *lines])).splitlines() == expected
    assert check(mpid, "\nport 1").startswith("mpid.toml:2: ")
    assert "mpid.toml:1: nodes: this needs `certificates`" in check(mpid, 'nodes = ["a"]')
    assert check(mpid, "", status=0) == ""
    for path in "missing", ".":
        assert "cannot read" in mpid.run("mpid", "--config", path, "--check", status=2).stderr


def test_certs_makes_private_files_adds_nodes_and_replaces_nothing(mpid):
    certs = mpid.folder / "certs"
    mpid.run("mpictl", "certs", certs, "a", "b")
    before = {path: path.read_bytes() for path in certs.rglob("*.pem")}
    assert {path.stat().st_mode & 0o777 for path in before} == {0o600}
    assert "b exists" in mpid.run("mpictl", "certs", certs, "c", "b", status=1).stderr
    assert "not a host's name" in mpid.run("mpictl", "certs", certs, "../c", status=1).stderr
    mpid.run("mpictl", "certs", certs, "c")
    assert {path: path.read_bytes() for path in before} == before
    verify = ["openssl", "verify", "-x509_strict", "-CAfile", certs / "a/authority.pem"]
    mpid.run(*verify, certs / "c/certificate.pem")


def test_check_takes_the_example_and_looks_at_its_certificates(mpid):
    mpid.run("mpictl", "certs", "ours", "a", "b")
    mpid.run("mpictl", "certs", "theirs", "a")
    own = mpid.folder / "ours/a"
    example = (ROOT / "deploy/mpid.toml").read_text().replace("/etc/mpid/certs", str(own))
    comments, _, defaults = example.partition("defaults.")
    check(mpid, comments + defaults.replace("#", ""), status=0)
    shutil.copy(mpid.folder / "theirs/authority.pem", own)
    assert "is not valid under authority.pem" in check(mpid, example)
    shutil.copy(mpid.folder / "ours/b/key.pem", own)
    assert "are not a certificate and its key" in check(mpid, example)
    (own / "key.pem").chmod(0o640)
    assert "key.pem is open to other users" in check(mpid, example)


def test_systemd_accepts_the_units_and_finds_the_daemons_sandbox_tight(mpid):
    for unit in UNITS:
        text = unit.read_text().replace("/usr/local", str(mpid.prefix))
        (mpid.folder / unit.name).write_text(text)
    units = [f"./{unit.name}" for unit in UNITS]
    assert mpid.run("systemd-analyze", "verify", "--recursive-errors=no", *units).stderr == ""
    mpid.run("systemd-analyze", "security", "--offline=yes", "--threshold=30", "./mpid.service")


def listen(cluster, host, path):
    """A datagram socket where the host's systemd would have one."""
    cluster.path(host, path).parent.mkdir(parents=True, exist_ok=True)
    inbox = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    inbox.bind(str(cluster.path(host, path)))
    inbox.settimeout(30)
    return inbox


def activate(cluster, host, unit, *arguments):
    """Listens on the sockets of a unit, and starts mpid as systemd would."""
    lines = (ROOT / "deploy/systemd" / unit).read_text().splitlines()
    paths = [line.split("=")[1] for line in lines if line.startswith("ListenStream=")]
    options = [f"--listen={path}" for path in paths]
    activator = cluster.shell(host).start("systemd-socket-activate", *options, *arguments)
    for _ in paths:
        assert "Listening on" in activator.stderr.readline()
    return activator


def test_a_call_activates_the_daemon_which_tells_systemd_and_the_journal(service, cluster):
    service.configure("node1", nodes=None, log="journal")
    with (
        listen(cluster, "node1", "/run/notify") as notices,
        listen(cluster, "node1", "/run/systemd/journal/socket") as journal,
    ):
        variables = ["-E", "NOTIFY_SOCKET=/run/notify", "-E", "WATCHDOG_USEC=1000000"]
        command = [PREFIX / "bin/mpid", "--config", CONFIG]
        daemon = activate(cluster, "node1", "mpid.socket", *variables, *command)
        assert "mpid" not in cluster.running().values()
        assert service.nodes(user="root")["node1"]["state"] == "up"
        assert [notices.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
        assert b"MESSAGE=listening for other nodes on [::]:7470\n" in journal.recv(9999)
    service.shell("node1").run("mpictl", "shutdown")
    service.shell("node1").finish(daemon, status=3)


def test_a_job_runs_outside_the_daemons_sandbox_where_systemd_starts_it(service, cluster):
    service.start("node1")
    service.configure("node2")
    sandbox = ["setpriv", "--no-new-privs", "--bounding-set=-all,+kill"]
    service.shell("node2").start(*sandbox, "mpid", "--config", CONFIG)
    wait_until(lambda: service.states()[1] == "up")
    alice = service.shell("node1", "alice")
    job = ["mpiexec", "-H", "node2", "sh", "-c", "id -un; grep NoNewPrivs /proc/self/status"]
    assert "mpid cannot become alice" in alice.run(*job, status=1).stderr
    starter = ["--accept", "--inetd", PREFIX / "bin/mpid", "--start-worker"]
    activate(cluster, "node2", "mpid-job.socket", *starter)
    assert alice.run(*job).stdout.split() == ["alice", "NoNewPrivs:", "0"]


@pytest.mark.parametrize("mode", ["assisted", "daemon"])
def test_a_job_on_three_hosts_outlives_its_daemons_and_new_ones_adopt_it(service, cluster, mode):
    service.start()
    alice = service.shell("node1", "alice")
    alice.env["MPID_PROGRESS"] = mode
    launcher, _ = service.start_job("alice")
    [before] = alice.ps()["jobs"]
    service.stop("node1", "KILL")
    service.stop("node2", "TERM")
    service.shell("node3").run("mpictl", "shutdown")
    assert "mpid" not in cluster.running().values()
    service.start()
    wait_until(lambda: [node["jobs"] for node in service.nodes().values()] == [1, 1, 1])
    [after] = alice.ps()["jobs"]
    assert [node["daemon_pid"] for node in after["nodes"]] == [service.daemons[h][1] for h in HOSTS]
    assert [rank["pid"] for rank in after["ranks"]] == [rank["pid"] for rank in before["ranks"]]
    result = alice.finish(launcher)
    assert sorted(result.stdout.splitlines()) == [f"{n} 3 0 {host}" for n, host in enumerate(HOSTS)]
    assert result.stderr == ""
    cluster.wait_until_none("mpid-worker", "launched")


def test_a_remote_rank_has_its_users_groups_and_the_launchers_limits_within_the_nodes(service):
    service.start("node1", "node2")
    service.shell("node2").run("prlimit", f"--pid={service.daemons['node2'][1]}", "--fsize=512000")
    (service.shell("node1", "alice").folder / "work").mkdir(0o755)
    facts = "id; pwd; umask; echo $WORD; ulimit -n; ulimit -f; grep CapPrm /proc/self/status"
    script = f"cd work; umask 027; ulimit -Sn 300; WORD=hello mpiexec -H node2 sh -c '{facts}'"
    uid = UIDS["alice"]
    assert service.shell("node1", "alice").run("sh", "-c", script).stdout.splitlines() == [
        f"uid={uid}(alice) gid={uid}(alice) groups={uid}(alice),61101(physics)",
        *("/home/alice/work", "0027", "hello", "300", "1000", "CapPrm:\t0000000000000000"),
    ]


def test_singletons_and_virtual_nodes_are_listed_by_a_service_with_no_network(service):
    service.start("node1", nodes=None, certificates=None)
    alice, root = service.shell("node1", "alice"), service.shell("node1")
    assert root.run("ss", "-Htl").stdout == ""
    steps = [LAUNCHED, "0=pid", "flush", "0=read", "sum", "finalize"]
    jobs = [
        alice.start(*steps, env=ALONE),
        alice.start("mpiexec", "-n", 2, "--virtual-nodes", 2, *steps),
    ]
    for job in jobs:
        assert job.stdout.readline()
    wait_until(lambda: sorted(len(job["ranks"]) for job in root.ps()["jobs"]) == [1, 2])
    for job, listed in zip(jobs, sorted(root.ps()["jobs"], key=lambda j: j["size"]), strict=True):
        root.run("mpictl", "kill", listed["id"])
        assert "killed by root" in alice.finish(job, status=None).stderr
    assert service.log("node1").count("of alice is on this node") == 2
    assert "has no certificates" in alice.run("mpiexec", "-H", "node2", "true", status=1).stderr
    second = root.run("mpid", "--config", CONFIG, status=1)
    assert "is mpid running already?" in second.stderr


def test_a_drained_node_finishes_its_jobs_and_takes_no_more_until_it_is_resumed(service):
    service.start()
    alice, carol = service.shell("node1", "alice"), service.shell("node3", "carol")
    launcher, _ = service.start_job("alice", ["node1", "node2"])
    carol.run("mpictl", "drain", "node2", "--reason", "new\nfan")
    assert alice.run("mpictl", "nodes").stdout.splitlines() == [
        "HOST   STATE     JOBS  RANKS  REASON",
        "node1  up        1     1      -",
        "node2  draining  1     1      new\\x0afan",
        "node3  up        0     0      -",
    ]
    alice.finish(launcher)
    service.start("node2")
    assert service.states() == ["up", "drained", "up"]
    for host in "node1", "node2":
        refused = service.shell(host, "alice").run("mpiexec", "-H", "node2", "echo", status=1)
        assert "node2: the node is drained, and takes no new jobs: new\\x0afan" in refused.stderr
        assert refused.stdout == ""
    assert "drained" in service.shell("node2", "alice").run(LAUNCHED, env=ALONE, status=None).stderr
    carol.run("mpictl", "resume", "--all")
    assert alice.run("mpiexec", "-H", "node2", "hostname").stdout == "node2\n"


def test_a_node_that_is_down_is_named_and_the_others_go_on(service):
    service.start()
    alice, carol = service.shell("node1", "alice"), service.shell("node1", "carol")
    carol.run("mpictl", "shutdown", "node3")
    service.shell("node3").finish(service.daemons["node3"][0])
    assert service.states() == ["up", "up", "down"]
    assert "jobs on node3 may be missing" in alice.run("mpictl", "ps").stderr
    for host in "node3", "nowhere.invalid":
        result = alice.run("mpiexec", "-H", f"node2,{host}", "true", status=1, timeout=20)
        assert f"cannot start the job on {host}: no answer from an mpid" in result.stderr
    assert "failed on 1 of 3 nodes" in carol.run("mpictl", "shutdown", "--all", status=1).stderr
    service.cluster.wait_until_none("mpid", "mpid-worker")
    assert "no mpid is running" in alice.run("mpictl", "nodes", status=1).stderr


def test_grpcurl_finds_the_api_and_the_daemons_health(service):
    service.start("node1")
    local = ["node1", "alice", "-plaintext", f"unix://{API}"]
    assert "mpid.v1.Daemon.ListJobs" in service.grpcurl(*local, "list", "mpid.v1.Daemon").stdout
    for name in "", "mpid.v1.Daemon":
        health = service.grpcurl(*local, "grpc.health.v1.Health/Check", request={"service": name})
        assert json.loads(health.stdout) == {"status": "SERVING"}
