"""Model-checks the protocols in shm/ with Spin, and that each model can tell a broken one."""

import re
import shutil

import pytest

from harness import ROOT

FLAWS = {
    "doorbell": ["NO_FENCE", "NO_SECOND_LOOK", "DISARM_FIRST"],
    "inbox": ["NO_SECOND_LOOK", "NO_CLAIM"],
    "baton": ["NO_MARK", "NO_ADOPTION", "PARK_BLINDLY"],
}


def errors_in(mpid, model, *defines):
    shutil.copy(ROOT / f"shm/{model}.pml", mpid.folder)
    mpid.run("spin", *(f"-D{name}" for name in defines), "-a", f"{model}.pml")
    mpid.run("cc", "-w", "-DSAFETY", "-o", "pan", "pan.c")
    report = mpid.run("./pan", "-m100000", "-w20").stdout
    assert "max search depth too small" not in report
    return int(re.search(r"errors: (\d+)", report)[1])


@pytest.mark.parametrize("model", FLAWS)
def test_protocol_is_right_in_every_interleaving(mpid, model):
    assert errors_in(mpid, model) == 0


@pytest.mark.parametrize(("model", "flaw"), [(m, f) for m, flaws in FLAWS.items() for f in flaws])
def test_model_finds_a_flaw(mpid, model, flaw):
    assert errors_in(mpid, model, flaw) > 0
