"""mpid installs from its .deb, its tarball and a clone, and then needs no checkout."""

import contextlib
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from cluster import SYSTEM_PATH, why_not
from harness import BUILT, ROOT, Mpid
from user_project import check_cmake_project, check_sum

MULTIARCH = sysconfig.get_config_var("MULTIARCH")

# What dpkg changes goes to a tmpfs, and it finds no systemd in /run.
OVERLAYS = """
mount -t tmpfs none /run
for folder in $(realpath /etc /lib /usr /var | grep -v '^/usr/'); do
  mkdir -p /run/$folder/{upper,work}
  layers=lowerdir=$folder,upperdir=/run/$folder/upper,workdir=/run/$folder/work
  mount -t overlay -o $layers none $folder
done
rm -f /var/lib/man-db/auto-update  # Indexing all of the manual would take long.
for hidden; do mount -t tmpfs none "$hidden"; done
echo ready
read -r _
"""


def output_base():
    return BUILT.resolve().parents[4]


class PrivateSystem(Mpid):
    """Root's shell on a copy of this system that has no checkout, and that nothing else sees."""

    def __init__(self):
        super().__init__()
        self.env["PATH"] = SYSTEM_PATH
        command = ["unshare", "--mount", "bash", "-ec", OVERLAYS, "bash", output_base(), ROOT]
        self._keeper = super().start(*command)
        if self._keeper.stdout.readline() != "ready\n":
            refusal = self._keeper.stderr.read()
            self.close()
            pytest.skip(f"cannot mount overlays: {refusal}")

    def start(self, *command, **options):
        enter = ["nsenter", f"--target={self._keeper.pid}", "--mount", f"--wdns={self.folder}"]
        return super().start(*enter, *command, **options)


@pytest.fixture
def system():
    if reason := why_not():
        pytest.skip(reason)
    with contextlib.closing(PrivateSystem()) as shell:
        yield shell


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([ROOT / "dev", "package", "for users"], cwd=folder, check=True)
    return folder / "for users"


def test_deb_becomes_the_systems_mpi_and_gives_that_up_again(system, packages):
    def choices():
        listing = system.run("update-alternatives", "--get-selections").stdout
        return {line.split()[0]: line.split()[-1] for line in listing.splitlines()}

    before, machines_own = choices(), Path("/usr/bin/mpiexec").resolve()

    assert "warning" not in system.run("dpkg", "--install", *packages.glob("*.deb")).stderr

    assert choices() == before | {
        "mpi": "/usr/bin/mpicc.mpid",
        "mpirun": "/usr/bin/mpirun.mpid",
        f"mpi-{MULTIARCH}": "/usr/lib/mpid/include",
    }
    assert Path("/usr/bin/mpiexec").resolve() == machines_own
    files = system.run("dpkg", "--listfiles", "mpid").stdout.splitlines()
    system.run("stat", "--dereference", *files)
    check_cmake_project(system, "/usr/lib/mpid")
    for flags in ("$(pkg-config --cflags --libs mpi-c)", f"-I/usr/include/{MULTIARCH}/mpi -lmpi"):
        system.run("sh", "-c", f"cc sum.c {flags}")
        assert system.run("./a.out").stdout == "mpid 0\n"
    pages = system.run("man", "--where", "mpirun", "mpif90", "mpictl", "mpid").stdout.split()
    assert len(pages) == 4 and all("mpid" in page or "mpictl" in page for page in pages)
    system.run("test", "-f", "/usr/share/bash-completion/completions/mpiexec")
    units = [name for name in files if name.startswith("/lib/systemd/system/")]
    assert len(units) == 4
    system.run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", *units)
    system.run("mpid", "--config", "/etc/mpid/mpid.toml", "--check")

    system.run("dpkg", "--purge", "mpid")

    assert choices() == before
    system.run("sh", "-c", "! test -e /usr/lib/mpid && ! test -e /etc/mpid/mpid.toml")


def test_tarball_works_where_it_is_unpacked_with_its_own_libraries(mpid, packages):
    place = mpid.folder / "my tools"
    place.mkdir()
    mpid.run("tar", "xf", *packages.glob("*.tar.gz"), cwd=place)
    (prefix,) = place.iterdir()
    mpid.env["PATH"] = f"{prefix}/bin:{SYSTEM_PATH}"

    check_cmake_project(mpid, prefix, ("C", "CXX", "Fortran"))

    programs = [prefix / "bin/mpid", prefix / "bin/mpictl", *prefix.glob("libexec/*")]
    for line in mpid.run("ldd", *programs).stdout.splitlines():
        if any(name in line for name in ("grpc", "absl", "protobuf", "hwloc", "uring")):
            assert f"=> {prefix}/" in line
    assert mpid.ps() == {"jobs": []}


def test_a_clone_installs_and_can_then_be_deleted(mpid, tmp_path):
    # The origin has the files as they are now, so that what has been built from them serves.
    origin, clone, built = tmp_path / "mpid.git", tmp_path / "clone", tmp_path / "built"
    git = ["git", f"--git-dir={origin}", f"--work-tree={ROOT}"]
    mpid.run("git", "init", "--bare", origin)
    mpid.run(*git, "add", "--all", cwd=ROOT)
    mpid.run(*git, "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-m", "All")
    mpid.run("git", "clone", f"file://{origin}", clone)
    products = BUILT.resolve().relative_to(output_base())
    copy = ["cp", "--archive", "--parents", "action_cache", products, built]
    built.mkdir()
    mpid.run(*copy, cwd=output_base())
    shutil.rmtree(built / products / "install")
    own_options = ROOT / "user.bazelrc"
    (clone / "user.bazelrc").write_text(
        (own_options.read_text() if own_options.exists() else "")
        + f"\nstartup --batch --output_base={built}\n"
    )
    prefix = tmp_path / "prefix"

    mpid.run("./dev", "install", prefix, cwd=clone, env=os.environ, timeout=170)
    mpid.run("chmod", "-R", "u+w", built)
    mpid.run("rm", "-r", "-f", origin, clone, built)

    mpid.env["PATH"] = f"{prefix}/bin:{SYSTEM_PATH}"
    check_cmake_project(mpid, prefix)
    mpid.run("mpicc_abi", "sum.c")
    check_sum(mpid, "./a.out")
