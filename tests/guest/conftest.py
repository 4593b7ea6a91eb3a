"""The tests here share one boot of the emulated machine."""

import contextlib

import pytest

from guest.machine import Machine, why_not
from harness import BUILT, SANITIZER


@pytest.fixture(scope="session")
def guest():
    if reason := "it needs the plain build" if SANITIZER else why_not():
        pytest.skip(f"no emulated machine: {reason}")
    with contextlib.closing(Machine((BUILT / "install").resolve())) as machine:
        yield machine
