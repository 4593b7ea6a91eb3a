"""An emulated machine with what the developer's may lack: 8 CPUs in 4 cores and two NUMA nodes,
control groups that tests may change, and a driver for RDMA in software. It shows behaviour, never
speed.

It boots Debian's kernel, sees this machine's files read-only, and has no network beyond its own
loopback. A shell in it reads scripts from the serial line, and answers there.
"""

import base64
import os
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from harness import CACHE

KERNEL = CACHE / "guest-kernel"
BUSYBOX = Path("/bin/busybox")
SEARCH_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
MODULES = ("virtio_pci", "9pnet_virtio", "9p", "dummy", "crc32_generic", "rdma_rxe", "rdma_ucm")
CPUS_OF_NUMA_NODES = ("0-3", "4-7")
MARK = b"@answer "

INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in /modules/*; do insmod $module; done
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=loose,ro host /host
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t cgroup2 cgroup /host/sys/fs/cgroup
mount -t devtmpfs dev /host/dev
mount -t tmpfs tmpfs /host/run
mkdir /host/dev/shm
ln -s /proc/self/fd /host/dev/fd
ip link set lo up
hostname guest
stty -echo -icanon -onlcr
cp /serve /host/run/serve
exec switch_root /host /bin/bash /run/serve
"""

SERVE = """export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/run TMPDIR=/run UCX_NET_DEVICES=lo
echo +cpu +memory >/sys/fs/cgroup/cgroup.subtree_control
echo "@answer 0"
while read -r seconds script; do
  cd "$(mktemp -d)"
  timeout -s KILL "$seconds" bash -ec "$(base64 -d <<<"$script")" </dev/null >/run/out 2>/run/err
  echo "@answer $? .$(base64 -w 0 /run/out) .$(base64 -w 0 /run/err)"
done
"""


def why_not():
    """Why the machine cannot run here, or None."""
    tools = ("qemu-system-x86_64", "cpio", "modprobe")
    if missing := [tool for tool in tools if not shutil.which(tool, path=SEARCH_PATH)]:
        return f"it needs {' and '.join(missing)}"
    if os.uname().machine != "x86_64" or not BUSYBOX.exists() or not KERNEL.exists():
        return "it needs x86-64, a static busybox, and the kernel that ./dev test guest fetches"
    return None


def _make_initrd(folder, version):
    root = folder / "root"
    for name in ("bin", "host", "modules"):
        (root / name).mkdir(parents=True)
    shutil.copy(BUSYBOX, root / "bin")
    modprobe = [shutil.which("modprobe", path=SEARCH_PATH), "-d", KERNEL, "-S", version]
    lines = subprocess.check_output([*modprobe, "-a", "--show-depends", *MODULES], text=True)
    paths = [line.split()[1] for line in lines.splitlines() if line.startswith("insmod ")]
    for order, path in enumerate(dict.fromkeys(paths)):
        shutil.copy(path, root / f"modules/{order:02}.ko")
    (root / "serve").write_text(SERVE)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    subprocess.run("find . | cpio -o -H newc --quiet >../initrd", shell=True, cwd=root, check=True)
    return folder / "initrd"


class Machine:
    def __init__(self, prefix):
        """Boots it. Scripts find the commands of the install tree `prefix`."""
        self._prefix = prefix
        self._scratch = tempfile.TemporaryDirectory(prefix="mpid-guest-")
        [version] = os.listdir(KERNEL / "lib/modules")
        command = shlex.split(
            "qemu-system-x86_64 -accel tcg -cpu max,vendor=GenuineIntel -m 2G"
            " -smp 8,sockets=2,cores=2,threads=2 -nic none -display none -serial stdio -no-reboot"
            " -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
            " -append 'console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off'"
        )
        for node, cpus in enumerate(CPUS_OF_NUMA_NODES):
            command += ["-object", f"memory-backend-ram,id=m{node},size=1G"]
            command += ["-numa", f"node,cpus={cpus},memdev=m{node}"]
        command += ["-kernel", KERNEL / f"boot/vmlinuz-{version}"]
        command += ["-initrd", _make_initrd(Path(self._scratch.name), version)]
        self._qemu = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._answer(seconds=150)

    def run(self, script, *, status=0, timeout=120):
        """Runs a bash script as root in an empty folder, up to the first command that fails."""
        __tracebackhide__ = True
        text = f"PATH={shlex.quote(str(self._prefix))}/bin:$PATH\n{script}"
        self._qemu.stdin.write(b"%d %s\n" % (timeout, base64.b64encode(text.encode())))
        code, *streams = self._answer(timeout + 30)
        stdout, stderr = (base64.b64decode(stream[1:]).decode() for stream in streams)
        assert int(code) == status, f"{script}\n--- stdout\n{stdout}\n--- stderr\n{stderr}"
        return subprocess.CompletedProcess(script, int(code), stdout, stderr)

    def close(self):
        with self._qemu:
            self._qemu.kill()
        self._scratch.cleanup()

    def _answer(self, seconds):
        deadline = time.monotonic() + seconds
        console = b""
        while b"\n" not in console.partition(MARK)[2]:
            left = max(0, deadline - time.monotonic())
            has_more = select.select([self._qemu.stdout], [], [], left)[0]
            if not (more := self._qemu.stdout.read(65536) if has_more else b""):
                self.close()
                raise RuntimeError(f"the emulated machine does not answer: {console[-2000:]}")
            console += more
        return console.partition(MARK)[2].partition(b"\n")[0].split()
