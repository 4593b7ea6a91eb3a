"""The manual pages and bash's completion know what the commands' help knows."""

import re
import shlex

import pytest

from harness import program, wait_until


@pytest.mark.parametrize(
    ("page", "command"),
    [
        ("mpirun", "mpiexec --help"),
        ("mpif90", "mpicc -showme:help"),
        ("mpid", "mpid --help"),
        ("mpictl", "mpictl drain --help"),
    ],
)
def test_page_renders_without_warnings_and_has_every_word_of_the_help(mpid, page, command):
    env = {"MANPATH": mpid.prefix / "share/man", "MANWIDTH": 2000, "LC_ALL": "C"}

    manual = mpid.run("man", "--warnings", page, env=env)

    assert manual.stderr == ""
    text = re.sub(r"^(Usage:|\S.*:$)", "", mpid.run(*command.split()).stdout, flags=re.M)
    assert set(text.split()) - set(manual.stdout.split()) == set()


def complete(mpid, line):
    """What bash would offer at the end of the line."""
    words = line.split(" ")
    script = f"""
        . {shlex.quote(str(mpid.prefix))}/share/bash-completion/completions/{words[0]}
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        read -ra specification < <(complete -p "$1")
        "${{specification[-2]}}" "$1" "${{@: -1}}" "${{@: -2:1}}"
        echo "${{COMPREPLY[@]}}"
    """
    return set(mpid.run("bash", "-c", script, "bash", *words).stdout.split())


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("mpirun --host", "--host --hostfile"),
        ("mpiexec -n 2 -machi", "-machinefile"),
        ("mpiexec --bind-to n", "none numa"),
        ("mpiexec --map-by ", "slot node socket numa"),
        ("mpiexec -n 2 mpict", "mpictl"),
        ("mpiexec --wdir mpict", ""),
        ("mpictl dr", "drain"),
        ("mpictl drain --r", "--reason"),
        ("mpid --c", "--config --check"),
    ],
)
def test_completion_offers_flags_values_and_commands(mpid, line, offers):
    assert complete(mpid, line) == set(offers.split())


def test_completion_offers_running_jobs(mpid):
    mpid.start("mpiexec", "-n", 2, program("launched"), "hang")
    (job,) = wait_until(lambda: mpid.ps()["jobs"])

    assert complete(mpid, "mpictl kill ") == {job["id"]}
