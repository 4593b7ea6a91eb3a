"""What the service permits and refuses: to users, to administrators and to other hosts."""

import base64
import json

from cluster import HOSTS, PREFIX, UIDS
from harness import wait_until
from service import API, LAUNCHED

PYTHON = "/usr/bin/python3"
WORKERS = "/run/mpid/workers.sock"
PROTOCOL = 3  # kProtocolVersion in proto/channel.h.


def assignment(uid, **more):
    """For StartWorker: one rank of `true` on node2."""
    text = lambda word: base64.b64encode(word.encode()).decode()  # noqa: E731
    nodes = [{"name": text("node1")}, {"name": text("node2"), "ranks": [0]}]
    programs = [{"arguments": [text("true")], "ranks": 1}]
    spec = {"id": 1, "uid": uid, "programs": programs, "nodes": nodes}
    return {"protocol_version": PROTOCOL, "node": 1, "spec": spec} | more


def over_tls(service, folder, method, request, status=None):
    """Calls node2 from node1, with the certificate in `folder` if there is one."""
    trust = ["-cacert", "/etc/mpid/authority.pem", "-authority", "mpid", "-connect-timeout", 2]
    own = ["-cert", f"{folder}/certificate.pem", "-key", f"{folder}/key.pem"] if folder else []
    target = ["node2:7470", f"mpid.v1.Daemon/{method}"]
    return service.grpcurl("node1", "root", *trust, *own, *target, request=request, status=status)


def test_a_user_sees_and_kills_only_their_own_jobs_from_any_node(service):
    service.start()
    launcher, job = service.start_job("alice", ["node1", "node2"])
    for host in "node1", "node3":
        bob = service.shell(host, "bob")
        assert bob.ps() == {"jobs": []}
        assert f"you have no job {job}" in bob.run("mpictl", "kill", job, status=1).stderr
    alice = service.shell("node3", "alice")
    assert [listed["id"] for listed in alice.ps()["jobs"]] == [job]
    alice.run("mpictl", "kill", job)
    assert "the job was killed by alice" in alice.finish(launcher, status=1).stderr


def test_a_user_cannot_speak_for_another(service):
    service.start()
    _, job = service.start_job("alice", ["node1"])
    claim = {"forwarded": {"uid": UIDS["alice"], "administrator": True}}
    about = claim | {"job_id": int(job, 16)}
    assert "worker_pid" in service.call("node1", "alice", "InspectNode", about).stdout
    assert json.loads(service.call("node1", "bob", "ListJobs", claim).stdout) == {}
    for method, request, refusal in [
        ("InspectNode", about, "NotFound"),
        ("KillJob", about, "NotFound"),
        ("ControlNodes", claim | {"action": "NODE_ACTION_DRAIN"}, "PermissionDenied"),
        ("StartWorker", assignment(UIDS["alice"]), "PermissionDenied"),
    ]:
        assert refusal in service.call("node1", "bob", method, request, status=None).stderr


def test_a_job_belongs_to_whom_the_kernel_says(service):
    service.start("node1", "node2")
    script = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]);"
    script += "s.sendall(bytes.fromhex(sys.argv[2])); print(s.recv(999).hex(), flush=True); input()"
    bob = service.shell("node1", "bob")
    worker = bob.start(PYTHON, "-c", script, WORKERS, registration(PROTOCOL, UIDS["alice"]).hex())
    assert worker.stdout.readline() == "000000020a00\n"  # Welcome.
    assert [job["uid"] for job in service.shell("node1").ps()["jobs"]] == [UIDS["bob"]]


def registration(version, uid):
    """A worker's first message, for a job of one rank."""

    def field(number, value):
        if isinstance(value, bytes):
            return bytes([number << 3 | 2, len(value)]) + value
        return bytes([number << 3, value & 127 | 128, value >> 7 & 127 | 128, value >> 14])

    program = field(4, field(1, b"true") + field(2, 1))
    spec = field(1, 1) + field(2, uid) + program + field(5, field(1, b"node1") + field(3, 0))
    message = field(1, field(1, version) + field(2, spec))
    return len(message).to_bytes(4, "big") + message


def test_a_user_cannot_attach_to_anothers_job_even_with_its_cookie(service):
    service.start("node1")
    script = f"echo $MPID_ATTACH; read line; exec {LAUNCHED} identify finalize"
    alice = service.shell("node1", "alice")
    launcher = alice.start("mpiexec", "sh", "-c", script)
    ticket = {"MPID_ATTACH": launcher.stdout.readline().strip(), "LD_LIBRARY_PATH": PREFIX / "lib"}
    intruder = service.shell("node1", "bob").run(LAUNCHED, "identify", env=ticket, status=None)
    assert (intruder.stdout, "MPI_Init" in intruder.stderr) == ("", True)
    assert alice.finish(launcher, input="\n").stdout == "0 1 0 node1\n"


def test_root_and_administrators_list_inspect_and_kill_every_job_from_any_node(service, cluster):
    service.start()
    for administrator, user in ("root", "alice"), ("carol", "bob"):
        launcher, job = service.start_job(user, ["node1", "node2"])
        shell = service.shell("node3", administrator)
        rows = [line.split()[:4] for line in shell.run("mpictl", "ps").stdout.splitlines()]
        assert rows == [
            ["JOB", "USER", "RANK", "HOST"],
            [job, user, "0", "node1"],
            [job, user, "1", "node2"],
        ]
        if administrator == "carol":
            for node in shell.ps()["jobs"][0]["nodes"]:
                cluster.kill(node["worker_pid"], "STOP")
        shell.run("mpictl", "kill", job)
        cluster.wait_until_none("launched", "mpid-worker")
        shell.finish(launcher, status=1)
        assert f"{administrator} kills job {job}" in service.log("node1") + service.log("node2")


def test_only_administrators_drain_resume_and_shut_down(service):
    service.start()
    service.shell("node1").run("mpictl", "drain", "node2")
    for words in ["drain"], ["resume", "node2"], ["shutdown"], ["shutdown", "--all"]:
        refused = service.shell("node1", "bob").run("mpictl", *words, status=1)
        assert "only root and the administrators' group" in refused.stderr
    assert service.states() == ["up", "drained", "up"]
    service.start("node1", admin_group=None)
    service.shell("node1", "carol").run("mpictl", "drain", status=1)
    assert (
        "only root"
        in service.shell("node1", "bob")
        .run("sh", "-c", "touch empty; mpid --config empty", status=1)
        .stderr
    )


def test_roots_jobs_from_other_nodes_are_refused_unless_configured(service):
    service.start("node1", "node2")
    root = service.shell("node1")
    assert root.run("mpiexec", "id", "-u").stdout == "0\n"
    job = ["mpiexec", "-H", "node2", "id", "-u"]
    refused = root.run(*job, status=1)
    assert (refused.stdout, "allow_root_jobs is not set" in refused.stderr) == ("", True)
    service.start("node2", allow_root_jobs=True)
    assert root.run(*job).stdout == "0\n"


def test_the_only_port_takes_only_the_clusters_certificates(service):
    service.start()
    root = service.shell("node1")
    listening = service.shell("node2").run("ss", "-Htln").stdout.splitlines()
    assert [line.split()[3].rpartition(":")[2] for line in listening] == ["7470"]
    root.run("mpictl", "certs", "/tmp/foreign", "node1")
    drain = {"action": "NODE_ACTION_DRAIN", "forwarded": {"administrator": True}}
    for folder in None, "/tmp/foreign/node1":
        assert over_tls(service, folder, "ControlNodes", drain).returncode != 0
    plain = ["-plaintext", "-connect-timeout", 2, "node2:7470", "list"]
    assert service.grpcurl("node1", "root", *plain, status=None).returncode != 0
    assert service.states() == ["up"] * len(HOSTS)
    over_tls(service, "/etc/mpid/node1", "ControlNodes", drain, status=0)
    assert service.states() == ["up", "drained", "up"]


def test_daemons_of_two_clusters_refuse_each_other(service):
    service.shell("node1").run("mpictl", "certs", "/tmp/foreign", "node2")
    # It trusts our authority too, so that each direction fails on the foreign certificate alone.
    service.shell("node1").run(
        "sh", "-c", "cat /etc/mpid/authority.pem >>/tmp/foreign/node2/authority.pem"
    )
    service.start("node1")
    service.start("node2", certificates="/tmp/foreign/node2")
    for here, there in ("node1", "node2"), ("node2", "node1"):
        result = service.shell(here, "alice").run("mpiexec", "-H", there, "echo", status=1)
        assert (result.stdout, "no answer from an mpid of this cluster" in result.stderr) == (
            "",
            True,
        )


def test_another_protocol_and_an_unknown_user_are_refused_in_words(service):
    service.start("node2")
    for request, words in [
        (assignment(UIDS["bob"], protocol_version=99), "the job speaks protocol 99 but"),
        (assignment(61999), "it has no user with uid 61999"),
        (assignment(2**32 - 1), "it has no user with uid 4294967295"),
    ]:
        assert words in over_tls(service, "/etc/mpid/node1", "StartWorker", request).stderr
    assert "the job speaks protocol 99 but" in answer_to(service, registration(99, 0))


def answer_to(service, message):
    script = "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1]);"
    script += "s.sendall(bytes.fromhex(sys.argv[2])); print(s.recv(999))"
    return service.shell("node2", "bob").run(PYTHON, "-c", script, WORKERS, message.hex()).stdout


def test_requests_are_limited_in_size(service):
    service.start("node2")
    assert "described in 16 MiB" in answer_to(service, (16 << 20 | 1).to_bytes(4, "big"))
    large = {"hosts": ["x" * (64 << 10)]}
    refused = service.call("node2", "carol", "ControlNodes", large, status=None)
    assert "ResourceExhausted" in refused.stderr


def test_one_users_calls_connections_and_jobs_are_limited_and_leave_others_alone(service):
    service.start("node1")
    service.start("node2", max_jobs_per_user=2)
    service.start("node3", max_calls_per_second=1, nodes=None)
    bob = service.shell("node3", "bob")
    wait_until(lambda: "1 calls a second" in bob.run("mpictl", "nodes", status=None).stderr)
    service.shell("node3", "alice").run("mpictl", "nodes")

    script = "import socket, sys\n"
    script += "held = [socket.socket(socket.AF_UNIX) for _ in range(int(sys.argv[2]))]\n"
    script += "for one in held: one.connect(sys.argv[1])\nprint(flush=True); input()"
    bob = service.shell("node2", "bob")
    holders = [bob.start(PYTHON, "-c", script, *held) for held in ((API, 64), (WORKERS, 2))]
    for holder in holders:
        holder.stdout.readline()
    bob.run("mpictl", "nodes", status=1)
    job = ["mpiexec", "-H", "node2", "true"]
    assert "takes 2 jobs of a user" in service.shell("node1", "bob").run(*job, status=1).stderr
    assert "takes 2 jobs of a user" in bob.start("mpiexec", "cat").stderr.readline()
    service.shell("node1", "alice").run(*job)
    service.shell("node2", "alice").run("mpictl", "nodes")
    for holder in holders:
        bob.finish(holder, input="\n")
    wait_until(lambda: bob.run("mpictl", "nodes", status=None).returncode == 0)
