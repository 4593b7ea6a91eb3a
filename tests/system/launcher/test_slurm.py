"""Jobs under a real Slurm: srun with and without PMI, and mpiexec inside an allocation."""

import contextlib
import json
import os
import shutil
import stat

import pytest

from cluster import HOSTS, PREFIX, PROGRAMS, Cluster, why_not
from harness import ROOT, wait_until

LAUNCHED = PROGRAMS / "launched"
OF_A_JOB = ("mpiexec", "mpid-worker", "mpid", "launched", "srun", "slurmstepd")
SRUN = ("srun", "--mpi=pmi2")
SLURM_CONF = """
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
SlurmctldLogFile=/run/slurmctld.log
SlurmdLogFile=/run/slurmd.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait=2
NodeName=node[1-3] CPUs=4
PartitionName=all Nodes=ALL Default=YES
"""


@contextlib.contextmanager
def slurm_cluster(more_settings=""):
    if reason := why_not():
        pytest.skip(reason)
    with contextlib.closing(Cluster()) as cluster:
        etc = cluster.path("node1", "/etc")
        shutil.rmtree(etc / "slurm", ignore_errors=True)
        shutil.copytree(ROOT / "deploy/slurm", etc / "slurm")
        (etc / "slurm/slurm.conf").write_text(SLURM_CONF + more_settings)
        # No cgroup is used, but without this slurmd insists on finding some.
        (etc / "slurm/cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (etc / "slurm/key").touch(0o600)
        (etc / "slurm/key").write_bytes(os.urandom(128))
        munged = """
            mkdir /run/munge /run/slurmctld /run/slurmd
            munged --key-file=/etc/slurm/key --log-file=/run/munge/log --seed-file=/run/munge/seed
        """
        for host in HOSTS:
            cluster.shell(host).run("sh", "-ec", munged)
        # The test programs look for the library beside the place where they were built.
        cluster.shell("node1", "alice").env["LD_LIBRARY_PATH"] = f"{PREFIX}/lib"
        root = cluster.shell("node1")
        root.run("slurmctld", "-i")
        for host in HOSTS:
            cluster.shell(host).run("sh", "-c", "slurmd || ! cat /run/slurmd.log")
        wait_until(lambda: root.run("sinfo", "-h", "-o", "%t %D").stdout == "idle 3\n")
        yield cluster


@pytest.fixture(scope="module")
def hosts():
    with slurm_cluster() as cluster:
        yield cluster


@pytest.fixture
def alice(hosts):
    shell = hosts.shell("node1", "alice")
    yield shell
    try:
        hosts.wait_until_none(*OF_A_JOB)
    finally:
        shell.run("scancel", "--user=alice")


def lines(text):
    return sorted(text.splitlines())


def submit(shell, *words):
    """Starts a batch job, which writes to the file that this returns with its number."""
    number = shell.run("sbatch", "--parsable", *words).stdout.strip()
    return number, shell.folder / f"slurm-{number}.out"


def await_lines(output, count):
    wait_until(lambda: output.exists() and output.read_text().count("\n") >= count)
    return lines(output.read_text())


@pytest.mark.parametrize(
    "words, progress, nodes",
    [
        ("-N3 -n6", "assisted", "111123"),
        ("-N3 --ntasks-per-node=2 -m cyclic", "daemon", "123123"),
        ("-w node2 -N1 -n3", "assisted", "222"),
    ],
)
def test_srun_with_pmi_makes_one_job(alice, words, progress, nodes):
    steps = [LAUNCHED, "identify", "sum", "childless", "finalize"]
    result = alice.run(*SRUN, *words.split(), *steps, env={"MPID_PROGRESS": progress})
    assert lines(result.stdout) == [f"{r} {len(nodes)} 0 node{n}" for r, n in enumerate(nodes)]
    assert result.stderr == ""


def test_a_task_stays_for_as_long_as_other_nodes_may_need_its_worker(hosts, alice):
    job = alice.start(*SRUN, "-w", "node[1-2]", LAUNCHED, "finalize", "pid", "0=read")
    pids = {int(job.stdout.readline()) for _ in range(2)}
    allocation = {"SLURM_JOB_ID": alice.run("squeue", "-h", "-tR", "-o%i").stdout.strip()}

    def states():
        listing = hosts.shell("node2", "alice").run("mpictl", "ps", "--json", env=allocation)
        jobs = json.loads(listing.stdout)["jobs"]
        return {rank["rank"]: rank["state"] for job in jobs for rank in job["ranks"]}

    wait_until(lambda: states().get(1) == "exited", 20)
    assert pids <= set(hosts.running())
    alice.finish(job, input="")


@pytest.mark.parametrize(
    "step, cause",
    [
        ("3=abort:7", "rank 3 on node2 aborted the job with code 7"),
        ("2=exit:0", "rank 2 on node2 exited without calling MPI_Finalize"),
    ],
)
def test_a_failing_task_ends_the_others(alice, step, cause):
    result = alice.run(
        *SRUN, "-w", "node[1-2]", "--ntasks-per-node=2", LAUNCHED, "sum", step, "hang", status=None
    )
    assert result.returncode != 0
    assert result.stderr.count(f"mpid: {cause}\n") == 1


def test_srun_without_pmi_fails_with_advice(alice):
    result = alice.run("srun", "--mpi=none", "-N2", LAUNCHED, "identify", "finalize", status=None)
    assert result.returncode != 0
    assert result.stdout == ""
    assert "use 'srun --mpi=pmi2', or mpiexec" in result.stderr
    one = alice.run("srun", "--mpi=none", "-w", "node3", LAUNCHED, "identify", "finalize")
    assert one.stdout == "0 1 0 node3\n"


def test_mpiexec_in_a_batch_script_uses_the_allocation(alice):
    script = f"""
        mpiexec {LAUNCHED} identify sum finalize
        mpiexec -ppn 1 sh -c 'echo "$SLURMD_NODENAME is $(hostname)"'
        echo "status $?"
    """
    _, output = submit(alice, "-w", "node[2-3]", "--ntasks-per-node=2", "--wrap", script)
    ranks = [f"{rank} 4 0 node{2 + rank // 2}" for rank in range(4)]
    assert await_lines(output, 7) == [*ranks, "node2 is node2", "node3 is node3", "status 0"]


@pytest.mark.parametrize("name", ["SRUN_CPUS_PER_TASK", "SLURM_EXACT", "SLURM_NTASKS_PER_GPU"])
def test_what_is_set_for_each_task_leaves_a_worker_its_whole_node(alice, name):
    words = ["mpiexec", "-ppn", 1, "sh", "-c", f"echo $SLURM_CPUS_ON_NODE ${name}"]
    allocate = ["salloc", "-Q", "-w", "node[2-3]", "--ntasks-per-node=4"]
    assert alice.run(*allocate, "env", f"{name}=1", *words).stdout == "4 1\n4 1\n"


def test_mpiexec_on_a_login_node_uses_the_allocation(alice):
    words = ["mpiexec", "sh", "-c", 'echo "$(hostname) $(cat)"']
    result = alice.run("salloc", "-Q", "-w", "node[2-3]", *words, input="hello")
    assert lines(result.stdout) == ["node2 hello", "node3 "]


@pytest.mark.parametrize("launcher", ["mpiexec", "srun --mpi=pmi2"])
def test_scancel_leaves_nothing(hosts, alice, launcher):
    script = f"{launcher} {LAUNCHED} stubborn sum pid hang"
    number, output = submit(alice, "-N3", "-n6", "--wrap", script)
    assert {int(pid) for pid in await_lines(output, 6)} <= set(hosts.running())
    alice.run("scancel", number)
    hosts.wait_until_none(*OF_A_JOB, timeout=30)
    assert [list(hosts.path(host, "/dev/shm").iterdir()) for host in HOSTS] == [[]] * 3


def test_the_prolog_starts_the_service_and_the_last_epilog_stops_it():
    with slurm_cluster("Prolog=/etc/slurm/prolog\nEpilog=/etc/slurm/epilog\n") as cluster:
        etc = cluster.path("node1", "/etc")
        (etc / "default/mpid").write_text(f"PATH={PREFIX}/bin:$PATH\n")
        (etc / "mpid").mkdir()
        (etc / "mpid/mpid.toml").write_text("")
        cluster.path("node2", "/run/mpid").mkdir()
        os.mknod(cluster.path("node2", "/run/mpid/api.sock"), stat.S_IFSOCK)  # Of a dead service.
        alice, bob = cluster.shell("node1", "alice"), cluster.shell("node1", "bob")
        root = cluster.shell("node3")
        job = alice.start(*SRUN, "-N3", LAUNCHED, "sum", "pid", "0=read", "sum", "finalize")
        assert all(job.stdout.readline() for _ in HOSTS)
        (listed,) = wait_until(lambda: root.ps()["jobs"])
        assert [rank["host"] for rank in listed["ranks"]] == list(HOSTS)
        services = {pid for pid, name in cluster.running().items() if name == "mpid"}
        assert len(services) == 3

        bob.run("salloc", "-N3", "mpiexec", LAUNCHED, "sum", "finalize", timeout=30)
        wait_until(lambda: bob.run("squeue", "-h", "--user=bob").stdout == "")
        assert services <= set(cluster.running())
        alice.finish(job, input="")
        cluster.wait_until_none(*OF_A_JOB, timeout=30)


@pytest.mark.parametrize(
    "start, nodes",
    [([*SRUN, "-N2", "-n2"], "12"), (["salloc", "-Q", "-N3", "-n3", "mpiexec", "-n", 1], "23")],
    ids=["srun", "allocation"],
)
def test_spawned_ranks_use_the_nodes_of_the_step_or_the_allocation(alice, start, nodes):
    steps = ["spawn=2", "work", "disconnect", "--", "work", "identify", "disconnect"]
    result = alice.run(*start, PROGRAMS / "meet", *steps)
    assert lines(result.stdout) == [f"{r} of program 0 on node{n}" for r, n in enumerate(nodes)]
    assert result.stderr == ""
