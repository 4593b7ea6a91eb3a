"""A cluster on one machine: hosts made of namespaces, with users that exist nowhere else.

The hosts share a bridge that leads nowhere, /etc, /home, /tmp and one pid namespace. Each has its
own name, network device eth0, /run and /dev/shm. Ending the first process removes all of it.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILT, Mpid, wait_until

HOSTS = ("node1", "node2", "node3")
ADDRESSES = {host: f"10.77.0.{number}" for number, host in enumerate(HOSTS, 1)}
UIDS = {"root": 0, "alice": 61001, "bob": 61002, "carol": 61003}
ADMINISTRATORS = "mpiadmin"
GROUPS = {ADMINISTRATORS: (61100, "carol"), "physics": (61101, "alice")}
PREFIX = Path("/mnt/mpid")
PROGRAMS = Path("/mnt/programs")
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

# The build may lie in a folder that only root can enter, so the hosts see it under /mnt.
FIRST_PROCESS = """
mount -t tmpfs -o mode=755 none /mnt
mkdir /mnt/mpid /mnt/programs /mnt/scratch
mount --bind -o ro "$1" /mnt/mpid
mount --bind -o ro "$2" /mnt/programs
mount --bind "$3" /mnt/scratch
mount --bind /mnt/scratch/etc /etc
mount --bind /mnt/scratch/home /home
mount --bind /mnt/scratch/tmp /tmp
ip link add switch up type bridge
echo ready
read -r _
"""
HOST = """
hostname "$1"
mount -t sysfs none /sys
mount -t tmpfs -o mode=755 none /run
mount -t tmpfs none /dev/shm
ip link add eth0 type veth peer name "$1" netns 1
nsenter --target 1 --net ip link set "$1" master switch up
ip address add "$2/24" dev eth0
ip link set eth0 up
ip link set lo up
echo ready
read -r _
"""


def why_not():
    """The reason why this machine cannot hold a cluster, or None."""
    if os.geteuid() != 0:
        return "only root can make hosts from namespaces"
    tried = subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True, text=True)
    return f"namespaces are denied here: {tried.stderr.strip()}" if tried.returncode else None


def _child_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


class Shell(Mpid):
    """A user's shell on a host. Its commands are children of `nsenter`, whose pid `start` gives."""

    def __init__(self, holder, user, folder):
        super().__init__()
        self.prefix = PREFIX
        self.folder = folder
        home = f"/home/{user}"
        self.env = {"PATH": f"{PREFIX}/bin:{SYSTEM_PATH}", "HOME": home, "USER": user}
        self._enter = [
            *("nsenter", f"--target={holder}", "--net", "--mount", "--uts", "--ipc", "--pid"),
            *(f"--wdns={home}", "setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"),
        ]

    def start(self, *command, **options):
        return super().start(*self._enter, *command, **options)


class Cluster:
    """Pids that its commands report are those of its own namespace: see `kill` and `running`."""

    def __init__(self):
        self._scratch = tempfile.TemporaryDirectory(prefix="mpid-cluster-")
        self._top = Path(self._scratch.name)
        self._keepers = []
        self._shells = {}
        self._make_files()
        self._first = self._keep(
            *("unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"),
            script=FIRST_PROCESS,
            arguments=[BUILT / "install", BUILT / "tests/system/programs", self._top],
        )
        self._holders = {
            host: self._keep(
                *("nsenter", f"--target={self._first}", "--net", "--mount", "--pid"),
                *("unshare", "--net", "--mount", "--uts", "--ipc"),
                script=HOST,
                arguments=[host, address],
            )
            for host, address in ADDRESSES.items()
        }

    def _make_files(self):
        etc = self._top / "etc"
        subprocess.run(["cp", "-a", "/etc/.", etc], check=True)
        (self._top / "tmp").mkdir()
        (self._top / "tmp").chmod(0o1777)
        users = {name: uid for name, uid in UIDS.items() if uid}
        groups = {name: (uid, "") for name, uid in users.items()} | GROUPS
        added = {
            "passwd": [f"{name}:*:{id}:{id}::/home/{name}:/bin/sh" for name, id in users.items()],
            "group": [f"{name}:*:{gid}:{members}" for name, (gid, members) in groups.items()],
        }
        files = {
            "hosts": ["127.0.0.1 localhost", *(f"{ip} {host}" for host, ip in ADDRESSES.items())],
            "nsswitch.conf": [f"{table}: files" for table in ("passwd", "group", "hosts")],
        }
        for name, lines in added.items():
            kept = (etc / name).read_text().splitlines()
            files[name] = [line for line in kept if line.split(":")[0] not in groups] + lines
        for name, lines in files.items():
            (etc / name).unlink(missing_ok=True)  # It may be a link to the machine's own.
            (etc / name).write_text("\n".join(lines) + "\n")
        shutil.rmtree(etc / "mpid", ignore_errors=True)
        for name, uid in UIDS.items():
            (self._top / "home" / name).mkdir(parents=True)
            os.chown(self._top / "home" / name, uid, uid)

    def _keep(self, *command, script, arguments):
        """Runs a script that holds namespaces open, and returns its pid on the machine."""
        keeper = subprocess.Popen(
            [*command, "bash", "-ec", script, "bash", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": SYSTEM_PATH},
            cwd="/",
        )
        self._keepers.append(keeper)
        if keeper.stdout.readline() != b"ready\n":
            self.close()
            pytest.fail(f"{shlex.join(command)} could not set up its namespaces")
        return _child_of(keeper)

    def shell(self, host, user="root"):
        """It starts in the user's home, which is its `folder` as seen from the machine."""
        if (host, user) not in self._shells:
            self._shells[host, user] = Shell(self._holders[host], user, self._top / "home" / user)
        return self._shells[host, user]

    def path(self, host, path):
        """Where the machine sees a host's file. It must not lead through an absolute link."""
        return Path(f"/proc/{self._holders[host]}/root{path}")

    @contextlib.contextmanager
    def cut(self, host, others):
        """Drops every packet between a host and the others, with no word to either side."""
        addresses = "{" + ", ".join(ADDRESSES[other] for other in others) + "}"
        chains = [
            f"chain {hook} {{ type filter hook {hook} priority 0; ip {side} {addresses} drop; }}"
            for hook, side in [("input", "saddr"), ("output", "daddr")]
        ]
        self.shell(host).run("nft", "-f", "-", input="\n".join(["table ip cut {", *chains, "}\n"]))
        try:
            yield
        finally:
            self.shell(host).run("nft", "delete", "table", "ip", "cut")

    @contextlib.contextmanager
    def slowed(self, rate):
        """Holds what each host sends to a rate, as tc spells it."""
        limit = ["tbf", "rate", rate, "burst", "64k", "latency", "20ms"]
        for host in HOSTS:
            self.shell(host).run("tc", "qdisc", "add", "dev", "eth0", "root", *limit)
        try:
            yield
        finally:
            for host in HOSTS:
                self.shell(host).run("tc", "qdisc", "delete", "dev", "eth0", "root")

    def kill(self, pid, signal="KILL"):
        self.shell(HOSTS[0]).run("sh", "-c", f"kill -s {signal} {pid}")

    def running(self):
        """The name of each live process of the cluster, by its pid there."""
        names = {}
        for entry in Path(f"/proc/{self._first}/root/proc").glob("[0-9]*"):
            try:
                start, _, rest = (entry / "stat").read_text(errors="replace").rpartition(") ")
            except (FileNotFoundError, ProcessLookupError):
                continue
            if rest[:1] not in "ZX":
                names[int(entry.name)] = start.partition("(")[2]
        return names

    def wait_until_none(self, *names, timeout=10):
        wait_until(lambda: not set(names) & set(self.running().values()), timeout)

    def close(self):
        if self._keepers:
            self._keepers[0].stdin.close()
        for keeper in reversed(self._keepers):
            with keeper:
                pass
        for shell in self._shells.values():
            shell.close()
        self._scratch.cleanup()
