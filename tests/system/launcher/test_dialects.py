"""mpiexec's options in Open MPI's spelling and in MPICH's, and host files as people save them."""

import os
import random
import re

import pytest

from harness import program

LAUNCHED = program("launched")
HERE = os.uname().nodename
WHERE = ["sh", "-c", 'echo "$PMI_RANK $MPI_LOCALRANKID"']


@pytest.fixture
def placed(mpid):
    """The host of each rank, without a connection to any: the files' names show the plan."""

    def run(*words, **variables):
        for old in mpid.folder.glob("on *"):
            old.unlink()
        pattern = ["-outfile-pattern", "on %r %h"]
        env = {"MPID_SSH": "false", "MPID_INTERFACE": "lo"} | variables
        result = mpid.run("mpiexec", *pattern, *words, env=env, status=None)
        assert result.returncode != 2, result.stderr
        files = sorted(
            (int(f.name.split()[1]), f.name.split()[2]) for f in mpid.folder.glob("on *")
        )
        assert [rank for rank, _ in files] == list(range(len(files)))
        return " ".join(host.removesuffix(".invalid") for _, host in files)

    return run


def invalid(text):
    return re.sub(r"\b([abc])\b", r"\1.invalid", text)


@pytest.mark.parametrize(
    "words, hosts",
    [
        ("-H a:2,b true", "a a b"),
        ("--host a,b,a true", "a a b"),
        ("-hosts a,b -n 5 true", "a b a b a"),
        ("-host a:2 -host b -np 4 true", "a a b a"),
        ("-H a,b -N 2 true", "a a b b"),
        ("-hosts a:5,b -ppn 2 -n 3 true", "a a b"),
        ("-H a,b --map-by ppr:2:node true", "a a b b"),
        ("-H a:3,b:1,c:2 --map-by node true", "a b c a c a"),
        ("-H a:2,b:2 -map-by NODE:OVERSUBSCRIBE -n 5 true", "a b a b a"),
        ("-H a:2,b:2 -n 1 true : -n 2 true", "a a b"),
        ("-host b true : -host a -n 2 true : true", "b a a a"),
        ("-H a,localhost:2,127.0.0.1 true", f"a {HERE} {HERE} {HERE}"),
    ],
)
def test_ranks_are_dealt_to_hosts(placed, words, hosts):
    assert placed(*invalid(words).split()) == hosts


@pytest.mark.parametrize(
    "text",
    [
        "a slots=2 max_slots=4\nb\n",
        "a:2\nb:1",
        "a cpu=2\nb\n",
        "a\nb\na\n",
        "\ufeff# rack 1\r\n\r\n a\tslots = 2  # new\r\n\tb\r\n\r\n",
        "a max-slots=2\rb\r",
        "A.INVALID SLOTS=2\nB.Invalid\n",
    ],
)
def test_a_host_file_is_read_however_it_was_saved(mpid, placed, text):
    (mpid.folder / "hosts").write_bytes(invalid(text).encode())
    for flag in ("--hostfile", "-f", "-machinefile"):
        assert placed(flag, "hosts", "true") == "a a b"


@pytest.mark.parametrize(
    "text, message",
    [
        (b"a\r\nb slot=2\r\n", "hosts, line 2: expected slots=N, max_slots=N or cpu=N after b"),
        (b"a 4\n", "line 1: expected slots=N"),
        (b"a:two\n", "line 1: the slots of a must be a whole number"),
        (b"a:2 slots=3\n", "given twice"),
        (b"a slots=3 max_slots=2\n", "more slots than max_slots"),
        (b"a,b\n", "'a,b' is not a host's name"),
        (b"-oProxyCommand=x\n", "is not a host's name"),
        (b"a\x1b[0m\n", r"'a\x1b[0m' is not a host's name"),
        (b"# nothing\n", "'hosts' names no host"),
        ("a\n".encode("utf-16"), "save it as UTF-8"),
        (b"localhost max_slots=2\n", "max_slots leaves room for only 2 of 3 ranks"),
    ],
)
def test_a_bad_host_file_is_named(mpid, text, message):
    (mpid.folder / "hosts").write_bytes(text)
    result = mpid.run(
        "mpiexec", "-f", "hosts", "-n", 3, "true", env={"MPID_SSH": "false"}, status=2
    )
    assert message in result.stderr


def test_max_slots_holds_when_slots_are_exceeded_and_a_list_selects_from_a_file(mpid, placed):
    (mpid.folder / "hosts").write_text(invalid("a slots=2 max_slots=3\nb\nc slots=2\n"))
    assert placed("-f", "hosts", "-n", 9, "true") == "a a b c c a b c c"
    assert placed("-f", "hosts", "-H", invalid("c,a:1"), "true") == "c c a"


def test_a_batch_system_gives_the_hosts(mpid, placed):
    (mpid.folder / "nodes").write_text(invalid("b\nb\na\n"))
    assert placed("true", PBS_NODEFILE="nodes") == "b b a"
    assert placed("-n", 2, "true", LSB_DJOB_HOSTFILE="nodes") == "b b"
    slurm = {
        "SLURM_JOB_NODELIST": "n[09-10,7].invalid,r[1-2]x[3].invalid",
        "SLURM_TASKS_PER_NODE": "2(x2),1(x3)",
    }
    by_ssh = ["--launcher", "ssh"]
    assert placed(*by_ssh, "true", **slurm) == "n09 n09 n10 n10 n7 r1x3 r2x3"
    assert placed(*by_ssh, "-H", "N10.invalid", "true", **slurm) == "n10 n10"
    result = mpid.run("mpiexec", "-H", "a.invalid", "true", env=slurm, status=2)
    assert "a.invalid is not in this Slurm allocation" in result.stderr


@pytest.mark.parametrize(
    "words, message",
    [
        ("-f nowhere true", "cannot read 'nowhere': No such file"),
        ("-H localhost --virtual-nodes 2 true", "cannot be used with a list of hosts"),
        ("--map-by ppr:2:moon true", "not 'ppr:2:moon'"),
        ("--stdin 2 -n 2 true", "--stdin names rank 2, but the last is 1"),
        ("--timeout soon true", "--timeout must be a whole number of seconds"),
        ("--ports 9-8 true", "--ports must be a range of ports"),
        ("-genv NAME", "-genv needs a value"),
        ("-outfile-pattern %q true", "may hold only %r, %h and %%"),
        ("-outfile-pattern no/%r true", "cannot write 'no/0'"),
    ],
)
def test_a_bad_option_is_named(mpid, words, message):
    assert message in mpid.run("mpiexec", *words.split(), status=2).stderr


def test_ranks_dealt_in_turn_communicate(mpid, progress):
    words = ["--virtual-nodes", 2, "--map-by", "node", "-n", 5]
    result = mpid.run("mpiexec", *words, LAUNCHED, "identify", "sum", "finalize")
    assert sorted(result.stdout.splitlines()) == [f"{r} 5 0 {HERE}-v{r % 2}" for r in range(5)]
    result = mpid.run("mpiexec", *words, *WHERE)
    assert sorted(result.stdout.splitlines()) == [f"{r} {r // 2}" for r in range(5)]


def test_variables_are_set_and_withheld(mpid, nodes):
    show = ["sh", "-c", 'echo "$PMI_RANK ${A--} ${B--} ${C--} ${D--} $LD_LIBRARY_PATH"']
    result = mpid.run(
        *("mpiexec", "--mca", "btl", "self", "-genv", "A", "a b", "-env", "B=", *show),
        *(":", "-x", "B=x=y", "-x", "LD_LIBRARY_PATH=/more", "-envlist", "D,E", *show),
        *(":", "-envnone", "-x", "C", *show),
        env={"C": "c", "D": "d"},
    )
    lib = mpid.prefix / "lib"
    expected = [f"0 a b  c d {lib}", f"1 a b x=y - d {lib}:/more", f"2 a b x=y c - {lib}:/more"]
    assert sorted(result.stdout.splitlines()) == expected
    result = mpid.run("mpiexec", "-genvlist", "C", *show, ":", "-envall", *show, env={"D": "d"})
    assert sorted(result.stdout.splitlines()) == [f"0 - - - - {lib}", f"1 - - - d {lib}"]
    _, job = mpid.run_counted("-genvall", "-x", "MPID_PROGRESS=daemon", "true")
    assert job["progress"] == "daemon"


def test_each_program_has_its_folder_and_path(mpid, nodes):
    (mpid.folder / "sub").mkdir()
    tool = mpid.folder / "sub/tool"
    tool.write_text('#!/bin/sh\necho "$PMI_RANK $(pwd -P)"\n')
    tool.chmod(0o755)
    result = mpid.run("mpiexec", "-wdir", "sub", "./tool", ":", "--path", tool.parent, "tool")
    assert sorted(result.stdout.splitlines()) == [f"0 {mpid.folder}/sub", f"1 {mpid.folder}"]
    assert "cannot enter '/no" in mpid.run("mpiexec", "--wdir", "/no/such", "true", status=1).stderr


@pytest.mark.parametrize("flag", ["--app", "-configfile"])
def test_programs_come_from_a_file(mpid, flag):
    text = "# two\r\n-n 2 echo 'a  b' c#d $HOME # note\r\n\r\n-np\t1 echo \"it's\""
    (mpid.folder / "apps").write_bytes(text.encode())
    result = mpid.run("mpiexec", "-l", flag, "apps")
    expected = ["[0] a  b c#d $HOME", "[1] a  b c#d $HOME", "[2] it's"]
    assert sorted(result.stdout.splitlines()) == expected
    (mpid.folder / "apps").write_text("true\n--frobnicate true\n")
    assert "apps, line 2: unknown option" in mpid.run("mpiexec", flag, "apps", status=2).stderr


def test_output_is_labelled_or_goes_to_files(mpid):
    talk = ["sh", "-c", 'printf "a\\n\\nb$PMI_RANK"; echo e >&2']
    result = mpid.run("mpiexec", "--tag-output", *talk)
    assert result.stdout == "[1,0]<stdout>: a\n[1,0]<stdout>: \n[1,0]<stdout>: b0"
    assert result.stderr == "[1,0]<stderr>: e\n"
    (mpid.folder / "out.1%").write_text("old")
    result = mpid.run(
        "mpiexec", "-n", 2, "-outfile-pattern", "out.%r%%", "-errfile-pattern", "all", *talk
    )
    assert result.stdout + result.stderr == ""
    assert (mpid.folder / "out.1%").read_text() == "a\n\nb1"
    assert (mpid.folder / "all").read_text() == "e\ne\n"
    assert mpid.run("mpiexec", "-prepend-rank", "echo", "x").stdout == "[0] x\n"


def test_input_reaches_the_chosen_rank_on_any_node(mpid):
    data = random.Random(1).randbytes(5 << 20)
    keep = ["-n", 11, "--virtual-nodes", 11, "sh", "-c", "cat >in.$PMI_RANK"]
    mpid.run("mpiexec", "--stdin", 10, *keep, input=data, text=False)
    got = [(mpid.folder / f"in.{rank}").read_bytes() for rank in range(11)]
    assert got == [b""] * 10 + [data]
    assert mpid.run("mpiexec", "--stdin", "none", "cat", input="unread").stdout == ""


def test_endless_input_for_a_rank_that_stops_reading_does_not_hold_the_job(mpid):
    script = "yes | mpiexec -n 2 --virtual-nodes 2 --stdin 1 head -n 2"
    assert mpid.run("sh", "-c", script).stdout == "y\ny\n"


@pytest.mark.parametrize("words, env", [(["--timeout", 1], {}), ([], {"MPIEXEC_TIMEOUT": 1})])
def test_a_job_ends_at_its_time_limit(mpid, processes, words, env):
    result = mpid.run("mpiexec", *words, "-n", 2, LAUNCHED, "hang", env=env, status=124)
    assert result.stderr == "mpiexec: the job was ended at its time limit of 1 s\n"
    processes.gone_within(5)


def test_bindings_are_reported_as_they_are(mpid):
    show = [program("launched"), "finalize"]
    for words in (["--bind-to", "none"], ["--bind-to", "socket"], ["--map-by", "numa:PE=2"], []):
        result, job = mpid.run_counted("--report-bindings", *words, *show)
        cpus = ",".join(map(str, job["ranks"][0]["cpus"]))
        state = f"bound to CPUs {cpus}" if cpus else "not bound"
        assert result.stderr == f"mpiexec: rank 0 on {HERE} is {state}\n"


def test_the_version_is_the_librarys(mpid):
    version = re.search(r'MPID_VERSION "(.*)"', (mpid.prefix / "include/mpi.h").read_text())[1]
    assert mpid.run("mpirun", "--version").stdout == f"mpiexec (mpid) {version}\n"
