"""The site's rules on who may start a job from another node: PAM, accounts and certificates."""

import shutil

import pytest

from cluster import ADDRESSES, PREFIX, PROGRAMS, UIDS
from meeting import serve
from service import CONFIG

ON_NODE2 = ["mpiexec", "-H", "node2", "id", "-u"]


def refusal(service, user, host="node1", job=ON_NODE2):
    result = service.shell(host, user).run(*job, status=1)
    assert result.stdout == ""
    return result.stderr


def runs(service, user, host="node1"):
    return service.shell(host, user).run(*ON_NODE2).stdout == f"{UIDS[user]}\n"


@pytest.mark.parametrize("has_own_file", [True, False])
def test_an_account_that_has_expired_is_refused(service, cluster, has_own_file):
    service.start("node1", "node2")
    root = service.shell("node1")
    if has_own_file:
        root.run("cp", PREFIX / "share/mpid/pam.d/mpid", "/etc/pam.d")
    root.run("sed", "-i", "s/^bob:\\*:/bob:x:/", "/etc/passwd")
    with cluster.path("node1", "/etc/shadow").open("a") as shadow:
        shadow.write("bob:*:1:::::1:\n")

    assert "its PAM service mpid refuses bob: " in refusal(service, "bob")
    assert "refuses bob" in service.log("node2") and "expired" in service.log("node2")
    assert runs(service, "alice")


def test_pam_sees_the_calling_node_and_the_process_that_becomes_the_worker(service, cluster):
    service.start()
    etc = cluster.path("node1", "/etc")
    (etc / "security/access.conf").write_text(f"-:alice:{ADDRESSES['node3']}\n")
    (etc / "note-parent").write_text("echo $PPID >/tmp/asker")
    (etc / "pam.d/mpid").write_text(
        "account required pam_access.so\naccount required pam_exec.so /bin/sh /etc/note-parent\n"
    )

    assert "refuses alice" in refusal(service, "alice", "node3")
    assert runs(service, "bob", "node3")
    result = service.shell("node1", "alice").run("mpiexec", "-H", "node2", "sh", "-c", "echo $PPID")
    assert result.stdout == cluster.path("node2", "/tmp/asker").read_text()


def test_system_accounts_are_refused(service, cluster):
    service.start("node1", "node2")
    as_uid = lambda uid: ["setpriv", f"--reuid={uid}", "env", "--chdir=/", *ON_NODE2]  # noqa: E731

    assert "daemon, which is a system account" in refusal(service, "root", job=as_uid(1))
    assert "nobody, which is a system account" in refusal(service, "root", job=as_uid(65534))
    service.start("node2", min_uid=UIDS["bob"])
    assert f"min_uid is {UIDS['bob']}" in refusal(service, "alice")
    assert runs(service, "bob")


def test_the_service_can_require_encryption(service):
    service.start("node1", "node3")
    service.start("node2", require_encryption=True)
    advice = "mpid on node2 requires encryption between nodes; pass --encrypt"
    alice = service.shell("node2", "alice")

    assert advice in refusal(service, "alice")
    assert advice in refusal(service, "alice", "node2", ["mpiexec", "-H", "node2,node1", "true"])
    alice.run("mpiexec", "--encrypt", "-H", "node2,node1", "true")
    alice.run("mpiexec", "-n", 2, "true")
    service.shell("node1", "alice").run(*ON_NODE2, env={"MPID_ENCRYPT": "yes"})

    meet = PROGRAMS / "meet"
    shells = [service.shell(host, "alice") for host in ("node1", "node2")]
    for shell in shells:
        shell.env["LD_LIBRARY_PATH"] = f"{PREFIX}/lib"
    for server, client in shells, shells[::-1]:
        job, port = serve(server, "read", meet=meet)
        assert advice in client.run(meet, f"port={port}", "connect").stdout
        server.finish(job, input="\n")


def test_a_revoked_node_neither_calls_nor_is_called_and_a_new_certificate_lets_it_in(
    service, cluster
):
    service.start()
    root = service.shell("node1")
    own_list = cluster.path("node1", "/etc/mpid/node3/revoked.pem")
    assert runs(service, "alice", "node3")

    root.run("mpictl", "certs", "/etc/mpid", "node3", "--revoke")

    check = service.shell("node3").run("mpid", "--config", CONFIG, "--check", status=2)
    assert "its certificate has been revoked" in check.stderr
    own_list.unlink()  # Whoever has its key does not heed the list.
    assert "it refuses this node: its certificate has been revoked" in refusal(
        service, "alice", "node3"
    )
    on_node3 = ["mpiexec", "-H", "node3", "id"]
    assert "its certificate has been revoked" in refusal(service, "alice", job=on_node3)
    assert runs(service, "alice")

    shutil.rmtree(own_list.parent)
    root.run("mpictl", "certs", "/etc/mpid", "node3")
    service.start("node3")
    assert own_list.exists() and runs(service, "alice", "node3")


def test_a_list_of_revoked_certificates_that_cannot_be_read_lets_nobody_in(service, cluster):
    service.start("node1", "node2")

    cluster.path("node2", "/etc/mpid/node2/revoked.pem").write_text("node3\n")

    assert "revoked.pem is not a list of certificates" in refusal(service, "alice")
    missing = service.shell("node1").run(
        "mpictl", "certs", "/etc/mpid", "nod", "--revoke", status=1
    )
    assert "cannot read /etc/mpid/nod/certificate.pem" in missing.stderr


@pytest.mark.parametrize("days", [10, 40])
def test_the_check_and_the_log_warn_a_month_before_a_certificate_expires(service, days):
    root = service.shell("node1")
    root.run("mpictl", "certs", "/tmp/brief", "node1", "--days", days)
    service.start("node1", certificates="/tmp/brief/node1")
    root.run("mpictl", "ps")  # The main loop has turned.

    said = root.run("mpid", "--config", CONFIG, "--check").stderr

    for text in said, service.log("node1"):
        assert any(f"certificate.pem expires in {left} days" in text for left in (9, 10)) == (
            days == 10
        )
    assert (said == "") == (days == 40)
