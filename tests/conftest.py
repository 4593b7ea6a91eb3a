"""The fixtures of the whole-system tests, and the build of what the selected tests need."""

import contextlib
import signal
import subprocess

import pytest

from cluster import Cluster, why_not
from harness import NODE_COUNTS, PROGRESS_MODES, ROOT, SANITIZER, Mpid
from processes import Processes
from service import Service


def pytest_configure():
    # A shell has what it starts in the background ignore these, and jobs would inherit that. They
    # do not inherit a handler.
    for number in signal.SIGINT, signal.SIGQUIT:
        signal.signal(number, signal.default_int_handler)


def pytest_collection_finish(session):
    if session.config.option.collectonly or not session.items:
        return
    targets = {getattr(item, "target", "//tests/system/programs:all") for item in session.items}
    flags = [f"--config={SANITIZER}"] if SANITIZER else []
    if subprocess.call(["bazel", "build", *flags, "//:install", *sorted(targets)], cwd=ROOT) != 0:
        pytest.exit("the build failed", returncode=1)


def pytest_runtest_setup(item):
    if SANITIZER and item.get_closest_marker("unsanitized"):
        pytest.skip("it needs the plain build")


@pytest.fixture
def mpid():
    with contextlib.closing(Mpid()) as shell:
        yield shell


@pytest.fixture(params=PROGRESS_MODES)
def progress(request, mpid):
    """Runs the test in each progress mode."""
    mpid.env["MPID_PROGRESS"] = request.param
    return request.param


@pytest.fixture(params=NODE_COUNTS, ids="nodes{}".format)
def nodes(request, mpid):
    """Runs the test on one node and on two virtual nodes."""
    mpid.use_nodes(request.param)
    return request.param


@pytest.fixture
def processes(mpid):
    with contextlib.closing(Processes()) as started:
        yield started
        mpid.close()  # It waits for its own commands, so it goes first.


@pytest.fixture
def cluster():
    """Three bare hosts, on which nothing runs yet."""
    if reason := why_not():
        pytest.skip(reason)
    with contextlib.closing(Cluster()) as hosts:
        yield hosts


@pytest.fixture
def service(cluster):
    """A cluster with certificates, on which `service.start()` starts mpid."""
    return Service(cluster)
