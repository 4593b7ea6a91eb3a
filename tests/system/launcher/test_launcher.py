"""mpiexec as a unix tool: arguments, environment, input, output, signals and binding."""

import os
import pty
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import program, wait_until
from processes import open_files, state_of

LAUNCHED = program("launched")


def lines(result):
    return sorted(result.stdout.splitlines())


def test_arguments_arrive_intact(mpid, nodes):
    words = ["", "two words", "$HOME `id` *", "'\"\\", "a\tb", "-n", "--", "::", "é", "\udcff"]
    words.append("x" * 100_000)
    script = 'printf "%s\\0" "$@" >got.$PMI_RANK'
    mpid.run("mpiexec", "-n", 2, "sh", "-c", script, "sh", *words)
    for rank in range(2):
        got = (mpid.folder / f"got.{rank}").read_bytes()
        assert got.split(b"\0")[:-1] == [os.fsencode(word) for word in words]


def test_several_programs_share_one_world(mpid):
    steps = [LAUNCHED, "identify", "sum", "finalize"]
    result = mpid.run("mpirun", "-np", 2, *steps, ":", *steps, ":", "--n=1", "--", *steps)
    host = os.uname().nodename
    assert lines(result) == [f"{rank} 4 {app} {host}" for rank, app in enumerate([0, 0, 1, 2])]


def test_ranks_get_the_launchers_folder_environment_umask_and_limits(mpid, nodes):
    show = 'echo "$PWD|$GREETING|$(umask)|$(ulimit -Sn)|$LD_LIBRARY_PATH|$PMI_RANK/$PMI_SIZE"'
    script = 'umask 027; ulimit -Sn 200; exec mpiexec -n 2 sh -c "$0"'
    result = mpid.run("sh", "-c", script, show, env={"GREETING": "a b", "LD_LIBRARY_PATH": "/x"})
    same = f"{mpid.folder}|a b|0027|200|{mpid.prefix}/lib:/x"
    assert lines(result) == [f"{same}|0/2", f"{same}|1/2"]


def test_a_removed_folder_serves_the_first_node_and_is_named_on_others(mpid, nodes):
    script = "mkdir gone; cd gone; rmdir ../gone; exec mpiexec -n 2 true"
    result = mpid.run("sh", "-c", script, status=0 if nodes == 1 else 1)
    assert ("has it been removed?" in result.stderr) == (nodes == 2)


def test_ranks_get_no_descriptor_or_signal_mask_of_mpids(mpid, nodes):
    # PMI_FD is the socket that catches other MPIs, and 3 is the folder that ls reads.
    script = 'exec ls /proc/self/fd --ignore "${PMI_FD#+}"'
    result = mpid.run("mpiexec", "-n", 2, "sh", "-c", script)
    assert lines(result) == sorted("0123" * 2)
    result = mpid.run("mpiexec", "-n", 2, "grep", "SigBlk", "/proc/self/status")
    assert lines(result) == ["SigBlk:\t0000000000000000"] * 2


def test_the_shells_process_substitution_reaches_local_ranks(mpid):
    assert mpid.run("bash", "-c", "mpiexec cat <(echo hello)").stdout == "hello\n"


def test_a_program_is_found_in_the_current_folder_and_needs_no_first_line(mpid):
    (mpid.folder / "my-steps").write_text("echo ran\n")
    (mpid.folder / "my-steps").chmod(0o755)
    assert mpid.run("mpiexec", "my-steps").stdout == "ran\n"


@pytest.mark.parametrize(
    "words, variables, message",
    [
        ("", {}, "no program to run"),
        ("-n 2 true :", {}, "no program to run"),
        ("-n", {}, "-n needs a value"),
        ("-n 0 true", {}, "-n must be a whole number from 1 to 1048576, not '0'"),
        ("-np 2x true", {}, "not '2x'"),
        ("-n 1000000 true : -n 1000000 true", {}, "at most 1048576 ranks"),
        ("--frobnicate true", {}, "unknown option '--frobnicate'"),
        ("--bind-to moon true", {}, "not 'moon'"),
        ("--virtual-nodes -1 true", {}, "--virtual-nodes must be"),
        ("--counters no/file true", {}, "cannot write 'no/file'"),
        (
            "true",
            {"MPID_PROGRESS": "\033x"},
            r"MPID_PROGRESS must be 'assisted' or 'daemon', not '\x1bx'",
        ),
        ("true", {"MPID_PROGRESS_THREADS": "0"}, "MPID_PROGRESS_THREADS must be"),
        ("true", {"MPID_SEGMENT_MIB": "1G"}, "MPID_SEGMENT_MIB must be"),
        ("true", {"MPID_VIRTUAL_NODES": "257"}, "MPID_VIRTUAL_NODES must be"),
    ],
)
def test_misuse_is_named(mpid, words, variables, message):
    assert message in mpid.run("mpiexec", *words.split(), env=variables, status=2).stderr


def test_the_manual_has_every_option_and_variable_that_help_has(mpid, request):
    docs = request.config.rootpath / "docs"
    manual = (docs / "running.md").read_text() + (docs / "settings.md").read_text()
    entries = [
        line.replace("=", " ").replace(",", " ").split()[0]
        for line in mpid.run("mpiexec", "--help").stdout.splitlines()
        if line.startswith(("  -", "  MPID_"))
    ]
    assert {"-n", "MPID_PROGRESS"} < set(entries)
    assert [entry for entry in entries if f"`{entry}" not in manual] == []


def test_more_ranks_than_descriptors_allow_are_refused(mpid):
    result = mpid.run("sh", "-c", "ulimit -n 100; exec mpiexec -n 50 touch ran", status=1)
    assert "the hard limit is 100" in result.stderr
    assert not (mpid.folder / "ran").exists()


def test_input_reaches_rank_0_alone_byte_for_byte(mpid, nodes):
    data = random.Random(1).randbytes(20 << 20)
    assert mpid.run("mpiexec", "-n", 3, "cat", input=data, text=False).stdout == data


def test_input_that_rank_0_leaves_is_still_there(mpid):
    script = "while read word; do mpiexec echo $word; done"
    assert mpid.run("sh", "-c", script, input="a\nb\nc\n").stdout == "a\nb\nc\n"


def test_closed_standard_descriptors_do_no_harm(mpid):
    mpid.run("sh", "-c", "exec mpiexec -n 2 sh -c 'cat && echo a && echo b >&2' <&- >&- 2>&-")


WRITER = """
import os, random
rank = int(os.environ["PMI_RANK"])
cuts = random.Random(rank)
for fd in 1, 2:
    text = b"".join(b"%d %d %d %s\\n" % (rank, fd, n, b"x" * (n**3 % 70001)) for n in range(60))
    at = 0
    while at < len(text):
        at += os.write(fd, text[at : at + cuts.choice([1, 100, 30000])])
"""


def test_output_comes_in_whole_lines_in_each_ranks_order(mpid, nodes):
    result = mpid.run("mpiexec", "-n", 4, sys.executable, "-c", WRITER)
    for fd, text in (1, result.stdout), (2, result.stderr):
        by_rank = sorted(text.splitlines(), key=lambda line: line[0])
        expected = [f"{r} {fd} {n} {'x' * (n**3 % 70001)}" for r in range(4) for n in range(60)]
        assert by_rank == expected


def test_last_lines_with_no_newline_stay_apart_and_one_alone_stays_as_it_is(mpid):
    assert mpid.run("mpiexec", "-n", 3, "printf", "end").stdout == "end\nend\nend"
    assert mpid.run("mpiexec", "printf", "end", ":", "true").stdout == "end"


def test_output_with_no_newline_at_all_passes_whole(mpid):
    size = 20 << 20
    result = mpid.run("mpiexec", "head", "-c", size, "/dev/zero", ":", "true", text=False)
    assert result.stdout == bytes(size)


def test_output_of_what_a_rank_leaves_running_is_waited_for(mpid):
    assert mpid.run("mpiexec", "sh", "-c", "(sleep 0.1; echo late) &").stdout == "late\n"


def test_a_prompt_shows_on_a_terminal_and_is_answered_there(mpid):
    keyboard, terminal = pty.openpty()
    script = 'if [ $PMI_RANK = 0 ]; then printf "name? "; read name; echo "hi $name"; fi'
    job = mpid.start(
        *("setsid", "--ctty", "--wait", "timeout", "--foreground", 30),
        *("mpiexec", "-n", 2, "sh", "-c", script),
        stdin=terminal,
        stdout=terminal,
    )
    os.close(terminal)
    with open(keyboard, "r+b", buffering=0) as screen:
        assert screen.read(100) == b"name? "
        screen.write(b"you\n")
        assert [screen.readline(), screen.readline()] == [b"you\r\n", b"hi you\r\n"]
        mpid.finish(job)


def test_a_closed_pipe_ends_the_job_quietly(mpid, nodes):
    result = mpid.run("bash", "-o", "pipefail", "-c", "mpiexec -n 4 yes | head -1", status=141)
    assert (result.stdout, result.stderr) == ("y\n", "")


def test_a_full_disk_is_reported(mpid):
    result = mpid.run("sh", "-c", "exec mpiexec -n 2 yes >/dev/full", status=1)
    assert result.stderr == "mpiexec: cannot write the job's output: No space left on device\n"


def test_a_reader_that_stalls_holds_back_the_ranks_but_not_a_signal(mpid, nodes):
    job = mpid.start("mpiexec", "-n", 2, "yes")
    [listed] = wait_until(lambda: [j for j in mpid.ps()["jobs"] if len(j["ranks"]) == 2])
    pids = [rank["pid"] for rank in listed["ranks"]]

    def written():
        return [Path(f"/proc/{pid}/io").read_text() for pid in pids]

    # Listing the job takes long enough for a rank that can still write to do so.
    wait_until(lambda: (written(), mpid.ps())[0] == written())
    for node in listed["nodes"]:
        status = Path(f"/proc/{node['worker_pid']}/status").read_text()
        assert int(status.split("RssAnon:")[1].split()[0]) < 100 << 10
    job.terminate()
    assert job.wait(10) == 128 + signal.SIGTERM
    wait_until(lambda: not any(map(state_of, pids)), 3)


def start_ready(mpid, script, ranks=2, **options):
    """Starts shells that each print a line when they are ready, and returns those lines too."""
    job = mpid.start("mpiexec", "-n", ranks, "sh", "-c", script, **options)
    return job, [job.stdout.readline().strip() for _ in range(ranks)]


@pytest.mark.parametrize("name", ["HUP", "INT", "QUIT", "TERM", "USR1", "USR2"])
def test_signals_reach_every_rank(mpid, name):
    mpid.use_nodes(2)
    number = signal.Signals["SIG" + name]
    script = f"sleep 60 >&- 2>&- & trap 'echo {name}; exit 0' {name}; echo ready; wait"
    job, _ = start_ready(mpid, script, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    job.send_signal(number)
    assert lines(mpid.finish(job)) == [name, name]


def test_a_forwarded_signal_that_kills_gives_its_status(mpid):
    job, _ = start_ready(mpid, "echo ready; exec sleep 60")
    job.terminate()
    assert "SIGTERM" in mpid.finish(job, status=143).stderr


def test_a_repeated_signal_kills_ranks_that_ignore_it(mpid):
    job, pids = start_ready(mpid, "trap '' TERM; echo $$; exec sleep 60")
    wait_until(lambda: job.terminate() or job.poll())
    assert job.returncode == 143
    wait_until(lambda: not any(map(state_of, pids)), 3)


def test_the_job_stops_and_continues_with_mpiexec(mpid, nodes):
    job, pids = start_ready(
        mpid,
        "echo $$; exec sleep 60",
        preexec_fn=lambda: signal.signal(signal.SIGTSTP, signal.SIG_DFL),
    )
    for number, state in (signal.SIGTSTP, "T"), (signal.SIGCONT, "S"):
        job.send_signal(number)
        wait_until(lambda state=state: {state_of(pid) for pid in [job.pid, *pids]} == {state})


def test_the_launchers_sockets_do_not_grow_with_the_nodes(mpid):
    mpid.use_nodes(11)  # The last two are below another than the first.
    job, ranks = start_ready(mpid, "echo $PMI_RANK; exec sleep 60", ranks=11)
    assert sorted(map(int, ranks)) == list(range(11))
    assert sum(name.startswith("socket:") for name in open_files(job.pid)) == 1
    job.terminate()
    mpid.finish(job, status=143)


SHOW_CPUS = "grep Cpus_allowed_list /proc/self/status | cut -f2"


@pytest.fixture
def alone():
    """A command prefix. Cores are claimed in the network namespace, so it makes a new one."""
    prefix = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*prefix, "true"], capture_output=True, timeout=60).returncode != 0:
        pytest.skip("cannot make a network namespace")
    cores = {
        Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings").read_text(): cpu
        for cpu in sorted(os.sched_getaffinity(0))
    }
    if len(cores) < 2:
        pytest.skip("needs two cores")
    return [*prefix, "taskset", "-c", ",".join(map(str, list(cores.values())[:2]))]


def test_ranks_are_bound_only_when_they_fit(mpid, alone):
    [both] = lines(mpid.run(*alone, "sh", "-c", SHOW_CPUS))

    def cpus(*options):
        return lines(mpid.run(*alone, "mpiexec", *options, "sh", "-c", SHOW_CPUS))

    assert cpus("-n", 2) == sorted(alone[-1].split(","))
    assert cpus("-n", 1) == [both]
    assert cpus("-n", 3) == [both] * 3
    for variable in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK"):
        assert cpus("-n", 2, "-x", f"{variable}=1") == cpus("-n", 2)
        assert cpus("-n", 2, "-x", f"{variable}=2") == [both] * 2
        assert cpus("-n", 2, "-x", f"{variable}=2", "--bind-to", "core") == cpus("-n", 2)
    assert cpus("-n", 2, "--bind-to", "none") == [both] * 2


def test_two_jobs_are_not_bound_to_the_same_core(mpid, alone):
    [both] = lines(mpid.run(*alone, "sh", "-c", SHOW_CPUS))
    # The first job lasts until its input ends.
    script = """mpiexec --bind-to core sh -c "$0; cat" | {
        read first; echo $first; mpiexec --bind-to core sh -c "$0"; mpiexec -n 2 sh -c "$0"; }"""
    job = mpid.start(*alone, "sh", "-c", script, SHOW_CPUS)
    first, second, *crowded = (job.stdout.readline().strip() for _ in range(4))
    assert {first, second} == set(alone[-1].split(","))
    assert crowded == [both] * 2
    mpid.finish(job)
