"""mpid's service on a test cluster, set up as docs/administration.md says."""

import json
import os
import shutil

import pytest

from cluster import ADMINISTRATORS, HOSTS, PROGRAMS
from harness import CACHE, wait_until

API = "/run/mpid/api.sock"
CONFIG = "/run/mpid.toml"  # The hosts share /etc.
LOG = "/run/mpid.log"
LAUNCHED = PROGRAMS / "launched"
TOOLS = CACHE / "grpcurl/bin"


class Service:
    def __init__(self, cluster):
        self.cluster = cluster
        self.shell = cluster.shell
        self.daemons = {}
        self.shell("node1").run("mpictl", "certs", "/etc/mpid", *HOSTS)

    def configure(self, host, **keys):
        """A key that is None is left out."""
        usual = {
            "nodes": HOSTS,
            "certificates": f"/etc/mpid/{host}",
            "admin_group": ADMINISTRATORS,
            "log": LOG,
        }
        lines = [f"{key} = {json.dumps(v)}\n" for key, v in (usual | keys).items() if v is not None]
        self.cluster.path(host, CONFIG).write_text("".join(lines))

    def start(self, *hosts, **keys):
        """Starts or restarts mpid on `hosts`, or on all."""
        for host in hosts or HOSTS:
            self.stop(host)
            self.configure(host, **keys)
            self.cluster.path(host, LOG).write_text("")
            script = f"echo $$; exec mpid --config {CONFIG}"
            process = self.shell(host).start("sh", "-c", script)
            self.daemons[host] = process, int(process.stdout.readline())
        for host in hosts or HOSTS:
            self.await_log(host, "ready")

    def stop(self, host, signal="TERM"):
        process, pid = self.daemons.pop(host, (None, None))
        if process and process.poll() is None:
            self.cluster.kill(pid, signal)
            process.wait(30)

    def log(self, host):
        return self.cluster.path(host, LOG).read_text()

    def await_log(self, host, text):
        process, _ = self.daemons[host]
        wait_until(lambda: text in self.log(host) or process.poll() is not None)
        assert text in self.log(host), process.stderr.read()

    def start_job(self, user, hosts=HOSTS):
        """A rank on each host; they wait until the first gets input. Returns the job's id too."""
        shell = self.shell(hosts[0], user)
        steps = ["pid", "0=read", "sum", "identify", "finalize"]
        launcher = shell.start("mpiexec", "-H", ",".join(hosts), LAUNCHED, *steps)
        pids = [launcher.stdout.readline() for _ in hosts]
        assert all(pids), launcher.stderr.read()

        def listed():
            jobs = shell.ps()["jobs"]
            return [j["id"] for j in jobs if {r["pid"] for r in j["ranks"]} == set(map(int, pids))]

        return launcher, wait_until(listed)[0]

    def nodes(self, host="node1", user="alice"):
        listed = json.loads(self.shell(host, user).run("mpictl", "nodes", "--json").stdout)
        return {node.pop("host"): node for node in listed["nodes"]}

    def states(self, host="node1"):
        return [node["state"] for node in self.nodes(host).values()]

    def grpcurl(self, host, user, *arguments, request=None, status=0):
        copy = self.cluster.path(host, "/tmp/grpcurl")
        if not copy.exists():
            found = shutil.which("grpcurl", path=f"{TOOLS}:{os.environ['PATH']}")
            shutil.copy(found or pytest.skip("grpcurl is not installed"), copy)
        data = [] if request is None else ["-d", "@"]
        return self.shell(host, user).run(
            "/tmp/grpcurl", *data, *arguments, input=json.dumps(request), status=status
        )

    def call(self, host, user, method, request, status=0):
        """Calls the host's own mpid."""
        target = ["-plaintext", f"unix://{API}", f"mpid.v1.Daemon/{method}"]
        return self.grpcurl(host, user, *target, request=request, status=status)
