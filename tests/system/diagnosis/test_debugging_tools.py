"""valgrind, AddressSanitizer, gdb and profilers work on ranks as they do on any program."""

import itertools
import re

import pytest

from harness import PROGRESS_MODES, ROOT, program, wait_until
from interface import COMPILERS, prototypes, symbols


@pytest.mark.parametrize(("mode", "count"), [("assisted", 1), ("assisted", 2), ("daemon", 1)])
def test_valgrind_knows_of_memory_that_others_wrote(mpid, mode, count):
    mpid.use_nodes(count)
    command = ["valgrind", "-q", "--leak-check=full", program("fresh_memory")]

    assert mpid.run("mpiexec", "-n", 2, *command, env={"MPID_PROGRESS": mode}).stderr == ""


def test_valgrind_still_finds_the_programs_own_mistakes(mpid, progress):
    mistaken = [program("fresh_memory"), "mistakes"]

    report = mpid.run("mpiexec", "-n", 1, "valgrind", "-q", *mistaken, ":", "-n", 1, *mistaken)

    for finding in (
        r"uninitialised.*?12 bytes inside a block of size 16",
        r"uninitialised.*? 4 bytes inside a block of size 12",
        r"Unaddressable.*? 0 bytes after a block of size 12",
    ):
        assert re.search(finding, report.stderr, re.S)


def test_address_sanitizer_reports_only_the_programs_mistakes(mpid):
    source = ROOT / "tests/system/programs/fresh_memory.c"
    mpid.run("mpicc", "-fsanitize=address", f"-I{ROOT}", source, "-o", "checked")

    for mode in PROGRESS_MODES:
        assert mpid.run("mpiexec", "-n", 2, "./checked", env={"MPID_PROGRESS": mode}).stderr == ""
    assert mpid.run("mpiexec", "--preload", "-n", 2, "./checked").stderr == ""
    assert "heap-use-after-free" in (
        mpid.run("mpiexec", "-n", 2, "./checked", "freed", status=1).stderr
    )


def test_gdb_may_hold_a_rank_that_is_in_a_call(mpid, progress):
    steps = ["1=pid", "flush", "0=read", "sum", "sum", "finalize"]
    job = mpid.start("mpiexec", "-n", 2, program("launched"), *steps)
    pid = int(job.stdout.readline())
    wait_until(lambda: "MPI_Allreduce" in mpid.run("mpictl", "ps", "--json").stdout)
    commands = ["backtrace", "shell echo holding; read line", "detach"]
    gdb = mpid.start("gdb", "-nx", "-batch", "-p", pid, *(f"-ex={each}" for each in commands))
    stack = "".join(itertools.takewhile(lambda line: line != "holding\n", gdb.stdout))

    # Rank 0 goes on, and then waits for the one that is held.
    job.stdin.write("\n")
    job.stdin.flush()
    wait_until(lambda: mpid.run("mpictl", "ps", "--json").stdout.count("MPI_Allreduce") == 2)
    mpid.finish(gdb, input="\n")

    assert "MPI_Allreduce" in stack
    assert mpid.finish(job).stderr == ""


def profiler(functions):
    """Wraps them all. Each wrapper prints its name, after a > for each call that it is inside."""
    lines = ["#include <mpi.h>", "#include <stdio.h>", "static int depth;"]
    for result, name, parameters in functions:
        names = re.findall(r"(\w+)(?:\[\d*\])*(?:,|$)", parameters.removesuffix("void"))
        lines.append(
            f'{result} {name}({parameters}) {{ printf("%.*s{name}\\n", depth++, ">>>>");'
            f" {result} answer = P{name}({', '.join(names)}); --depth; return answer; }}"
        )
    return "\n".join(lines)


@pytest.mark.parametrize("abi", COMPILERS)
def test_profiling_wrappers_see_each_call_once(mpid, abi):
    def build(*arguments, **options):
        mpid.run(COMPILERS[abi], f"-I{ROOT}", *arguments, **options)

    build("-fPIC", "-c", "-o", "wrappers.o", "-xc", "-", input=profiler(prototypes(mpid, abi)))
    build("wrappers.o", ROOT / "tests/system/programs/launched.c", "-o", "linked")
    build("wrappers.o", "-shared", "-o", "wrappers.so")
    build(ROOT / "tests/mpi/large_count_forms.c", "-o", "broad")

    calls = mpid.run("mpiexec", "-n", 1, "./linked", "sum", "finalize").stdout.split()
    assert calls == ["MPI_Init", "MPI_Comm_rank", "MPI_Comm_size", "MPI_Allreduce", "MPI_Finalize"]
    calls = mpid.run("mpiexec", "-n", 2, "-x", "LD_PRELOAD=./wrappers.so", "./broad").stdout.split()
    used = symbols(mpid, "--undefined-only", "broad")
    assert set(calls) == {name for name in used if name.startswith("MPI_")}
