"""Programs that Debian built for MPICH run unchanged."""


def test_netpipe_passes_its_integrity_checks(mpid, progress, nodes):
    env = {"LD_LIBRARY_PATH": mpid.prefix / "lib"}

    result, job = mpid.run_counted("-n", 2, "NPmpich2", "-i", "-u", 1048576, env=env, timeout=150)

    assert result.stderr.count("Integrity check passed") == 36
    # It ran on our library, not on Debian's.
    for rank in job["ranks"]:
        assert rank["counters"]["matches_by_rank"] + rank["counters"]["matches_by_worker"] >= 36
