"""The one table of settings, as variables, as control variables and as a page."""

import re

from harness import BUILT, ROOT, program

PAGE = (ROOT / "docs/settings.md").read_text()


def control_variables(mpid, *launcher, **options):
    lines = mpid.run(*launcher, program("traced"), "settings", **options).stdout.splitlines()
    return dict(line.split("=", 1) for line in lines)


def test_page_is_current(mpid):
    made = mpid.run(BUILT / "proto/settings_page").stdout

    assert made == PAGE, "run: bazel run //proto:settings_page >docs/settings.md"


def test_every_setting_is_a_control_variable_and_in_the_help(mpid):
    names = re.findall(r"^\| `(MPID_\w+)`", PAGE, re.M)

    assert [name for name in control_variables(mpid) if name.isupper()] == names
    assert re.findall(r"^  (MPID_\w+)=", mpid.run("mpiexec", "--help").stdout, re.M) == names


def test_control_variables_have_the_values_of_the_job(mpid):
    launcher = ("mpiexec", "--ports", "50000-50100", "-genv", "MPID_PROGRESS", "daemon", "-envnone")
    env = {"MPID_PORTS": "1-2", "MPID_PROGRESS_THREADS": " 2 ", "MPID_SUSPECT_AFTER": ""}

    values = control_variables(mpid, *launcher, env=env)

    assert values["MPID_PORTS"] == "50000-50100"
    assert values["MPID_PROGRESS"] == "1"
    assert values["MPID_PROGRESS_THREADS"] == "2"
    assert values["MPID_SUSPECT_AFTER"] == "60"
