"""mpid and mpictl: the table of jobs, virtual nodes, many ranks and jobs, and who may call."""

import json
import os
import signal
import socket
import sys
from pathlib import Path

import pytest

from harness import program, wait_until
from processes import open_files, state_of

LAUNCHED = program("launched")
HOST = os.uname().nodename
NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


def start_job(mpid, ranks, *steps):
    """Its ranks have initialized, and wait in MPI_Allreduce until rank 0 gets input."""
    steps = ["pid", "0=read", "sum", *steps, "finalize"]
    job = mpid.start("mpiexec", "-n", ranks, LAUNCHED, *steps)
    return job, {int(job.stdout.readline()) for _ in range(ranks)}


def sockets_of(pid, *tables):
    """The process's rows in those tables of /proc/net."""
    inodes = {name[8:-1] for name in open_files(pid) if name.startswith("socket:")}
    return [
        row
        for table in tables
        if (path := Path("/proc/net", table)).exists()
        for row in map(str.split, path.read_text(errors="replace").splitlines())
        if row[6 if table == "unix" else 9] in inodes
    ]


def test_with_no_daemon_there_are_no_jobs_and_none_is_started(mpid, processes):
    assert mpid.ps() == {"jobs": []}
    assert mpid.run("mpictl", "ps").stdout == "JOB  RANK  HOST  PID  STATE  CALL  COMMAND\n"
    assert not processes.running()


def test_ps_shows_jobs_ranks_hosts_pids_and_calls(mpid, progress, nodes):
    launcher, pids = start_job(mpid, 3)
    calls = [None, "MPI_Allreduce", "MPI_Allreduce"]
    wait_until(lambda: [rank["call"] for rank in mpid.ps()["jobs"][0]["ranks"]] == calls)
    [job] = mpid.ps()["jobs"]
    assert (job["size"], job["progress"], job["launcher_pid"]) == (3, progress, launcher.pid)
    assert {rank["pid"] for rank in job["ranks"]} == pids
    hosts = [HOST] * 3 if nodes == 1 else [f"{HOST}-v0", f"{HOST}-v0", f"{HOST}-v1"]
    rows = [line.split()[:7] for line in mpid.run("mpictl", "ps").stdout.splitlines()[1:]]
    assert rows == [
        [job["id"], str(number), host, str(rank["pid"]), "initialized", call or "-", str(LAUNCHED)]
        for number, (rank, host, call) in enumerate(zip(job["ranks"], hosts, calls, strict=True))
    ]
    mpid.finish(launcher)
    wait_until(lambda: mpid.ps() == {"jobs": []})


def test_ps_shows_a_command_as_text(mpid):
    word = '\033[2J\n"é\u009b\udcff'
    job = mpid.start("mpiexec", "sh", "-c", "echo; read line", word)
    job.stdout.readline()
    assert mpid.ps()["jobs"][0]["programs"][0]["command"][-1] == '\033[2J\n"é\u009b\ufffd'
    table = mpid.run("mpictl", "ps", text=False).stdout
    assert table.endswith(os.fsencode('\\x1b[2J\\x0a"é\\u009b\udcff\n'))


def test_ps_names_a_node_that_does_not_answer_and_shows_the_rest(mpid):
    mpid.use_nodes(2)
    launcher, _ = start_job(mpid, 2)
    worker = mpid.ps()["jobs"][0]["nodes"][1]["worker_pid"]
    os.kill(worker, signal.SIGSTOP)
    try:
        [job] = mpid.ps()["jobs"]
    finally:
        os.kill(worker, signal.SIGCONT)
    assert [node["error"] for node in job["nodes"]] == [None, "the job's worker does not answer"]
    assert [rank["rank"] for rank in job["ranks"]] == [0]
    mpid.finish(launcher)


def test_kill_ends_a_job_of_the_users_own_daemon(mpid, nodes):
    launcher, _ = start_job(mpid, 2)
    assert "is not a job's id" in mpid.run("mpictl", "kill", "12x", status=1).stderr
    assert "no job 00000000" in mpid.run("mpictl", "kill", "0", status=1).stderr
    assert "only a node that runs the service" in mpid.run("mpictl", "drain", status=1).stderr
    mpid.run("mpictl", "kill", mpid.ps()["jobs"][0]["id"])
    assert "the job was killed by" in mpid.finish(launcher, status=1).stderr


def test_final_counters_come_from_every_node(mpid):
    options = ["-n", 3, "--virtual-nodes", 3, "--counters", "counters.json"]
    mpid.run("mpiexec", *options, LAUNCHED, "sum", "finalize")
    job = json.loads((mpid.folder / "counters.json").read_text())
    assert [any(node["counters"].values()) for node in job["nodes"]] == [True] * 3
    assert [(rank["state"], bool(rank["counters"])) for rank in job["ranks"]] == [
        ("exited", True)
    ] * 3


@pytest.mark.parametrize(
    "ranks, count, blocks", [(7, 3, "0001122"), (2, 5, "01"), (10, 10, "0123456789")]
)
def test_virtual_nodes_have_their_own_names_and_even_blocks(mpid, ranks, count, blocks):
    options = ["-n", ranks, "--virtual-nodes", count]
    result = mpid.run("mpiexec", *options, LAUNCHED, "identify", "sum", "finalize")
    expected = [f"{rank} {ranks} 0 {HOST}-v{node}" for rank, node in enumerate(blocks)]
    assert (sorted(result.stdout.splitlines()), result.stderr) == (expected, "")


def test_virtual_nodes_are_daemons_that_share_no_memory_and_open_no_port(mpid):
    mpid.use_nodes(3)
    launcher, _ = start_job(mpid, 3)
    [job] = mpid.ps()["jobs"]
    daemons = {node["daemon_pid"] for node in job["nodes"]}
    assert [os.readlink(f"/proc/{pid}/exe") for pid in daemons] == [f"{mpid.prefix}/bin/mpid"] * 3
    assert [row for pid in daemons for row in sockets_of(pid, "tcp", "tcp6")] == []
    segments = [
        line.split()[4]
        for rank in job["ranks"]
        for line in Path(f"/proc/{rank['pid']}/maps").read_text().splitlines()
        if "memfd:" in line
    ]
    assert len(set(segments)) == len(segments) >= 3
    mpid.finish(launcher)


def test_a_job_on_one_node_opens_no_port(mpid, processes):
    launcher, _ = start_job(mpid, 2)
    mpid.ps()
    assert [row for pid in processes.running() for row in sockets_of(pid, "tcp", "tcp6")] == []
    mpid.finish(launcher)


def test_256_ranks_run_even_with_few_descriptors_at_first(mpid, progress):
    script = 'ulimit -Sn 256; exec mpiexec -n 256 "$0" identify sum finalize'
    result = mpid.run("sh", "-c", script, LAUNCHED)
    assert sorted(int(line.split()[0]) for line in result.stdout.splitlines()) == list(range(256))


def test_8_jobs_that_start_at_once_share_one_daemon(mpid, progress):
    steps = ["0=pid", "0=read", "sum", "finalize"]
    launchers = [mpid.start("mpiexec", "-n", 4, LAUNCHED, *steps) for _ in range(8)]
    for launcher in launchers:
        launcher.stdout.readline()
    jobs = wait_until(lambda: len(listed := mpid.ps()["jobs"]) == 8 and listed)
    assert {job["launcher_pid"] for job in jobs} == {launcher.pid for launcher in launchers}
    assert len({job["nodes"][0]["daemon_pid"] for job in jobs}) == 1
    assert [mpid.finish(launcher).stderr for launcher in launchers] == [""] * 8


@pytest.mark.parametrize("variable", ["MPID_INSTANCE", "SLURM_JOB_ID"])
def test_another_instance_or_allocation_has_another_daemon(mpid, variable):
    start_job(mpid, 1)
    other = {variable: f"{mpid.folder}"}
    assert json.loads(mpid.run("mpictl", "ps", "--json", env=other).stdout) == {"jobs": []}
    assert len(mpid.ps()["jobs"]) == 1


def test_the_daemon_keeps_nothing_of_its_starters_and_exits_after_the_last_job(mpid, processes):
    launcher = mpid.start("sh", "-c", "exec mpiexec sh -c 'echo; read line' 7>held")
    launcher.stdout.readline()
    daemon = mpid.ps()["jobs"][0]["nodes"][0]["daemon_pid"]
    files = {name for name in open_files(daemon) if name.startswith(("/", "pipe:"))}
    assert files <= {"/dev/null", "/dev/urandom"}
    assert (os.readlink(f"/proc/{daemon}/cwd"), os.getsid(daemon)) == ("/", daemon)
    mpid.finish(launcher, input="\n")
    processes.gone_within(1)


def test_a_job_outlives_its_daemons_and_new_ones_adopt_it(mpid, processes, nodes):
    launcher, pids = start_job(mpid, 2, "pid")

    def daemons():
        result = mpid.run("mpictl", "ps", "--json")
        return {
            node["daemon_pid"] for job in json.loads(result.stdout)["jobs"] for node in job["nodes"]
        }

    old = daemons()
    for pid in old:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(map(state_of, old)))
    wait_until(lambda: len(daemons() - old - {None}) == nodes)
    result = mpid.finish(launcher)
    assert (set(map(int, result.stdout.split())), result.stderr) == (pids, "")
    processes.gone_within(2)


def start_daemon(mpid):
    """Starts mpid by hand, and returns its socket's name too."""
    daemon = mpid.start("mpid")
    name = daemon.stderr.readline().split("listening on @")[1].strip()
    assert "ready" in daemon.stderr.readline()
    return daemon, name


def test_a_daemon_that_is_started_by_hand_serves_jobs(mpid):
    daemon, _ = start_daemon(mpid)
    result = mpid.run("mpiexec", "mpictl", "ps", "--json")
    assert json.loads(result.stdout)["jobs"][0]["nodes"][0]["daemon_pid"] == daemon.pid
    assert "is mpid running already?" in mpid.run("mpid", status=1).stderr


def test_nonsense_on_its_sockets_does_not_harm_the_daemon(mpid):
    daemon, name = start_daemon(mpid)
    for target in name, name + "/workers":
        for nonsense in b"", b"\xff" * 64, b"\0\0\0\3abc", b"\0\0\0\0":
            with socket.socket(socket.AF_UNIX) as caller:
                caller.connect("\0" + target)
                caller.sendall(nonsense)
    assert mpid.ps() == {"jobs": []}
    assert daemon.poll() is None


# Python is loaded first, since that user may not be able to read it.
AS_NOBODY = (
    f"import os, socket, sys; os.setuid({NOBODY}); s = lambda: socket.socket(socket.AF_UNIX);"
)


@as_root
def test_another_user_is_turned_away(mpid):
    daemon, name = start_daemon(mpid)
    script = AS_NOBODY + "c = s(); c.connect('\\0' + sys.argv[1]); print(c.recv(1))"
    for target in name, name + "/workers":
        assert mpid.run(sys.executable, "-c", script, target).stdout == "b''\n"
        assert f"refused a caller of user {NOBODY}" in daemon.stderr.readline()


@as_root
def test_a_socket_that_another_user_holds_is_not_trusted(mpid):
    daemon, name = start_daemon(mpid)
    daemon.terminate()
    daemon.wait(10)
    script = AS_NOBODY + (
        "held = {end: s() for end in ('', '/workers')}\n"
        "for end, one in held.items(): one.bind('\\0' + sys.argv[1] + end); one.listen(99)\n"
        "print(flush=True); input(); print([one.accept()[0].recv(1) for one in held.values()])"
    )
    holder = mpid.start(sys.executable, "-c", script, name)
    holder.stdout.readline()
    assert f"is held by user {NOBODY}" in mpid.run("mpictl", "ps", status=1).stderr
    launcher, _ = start_job(mpid, 2)
    assert "mpictl cannot see this job" in launcher.stderr.readline()
    mpid.finish(launcher)
    assert mpid.finish(holder, input="\n").stdout == "[b'', b'']\n"
