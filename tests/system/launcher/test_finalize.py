"""A job whose ranks all reach MPI_Finalize ends, and loses no message that has a receive."""

from harness import program

UNMATCHED = (
    "freed-send",
    "freed-synchronous-send",
    "buffered-sends",
    "probed-only",
    "freed-exchange",
    "collectives",
    "partitions",
    "collective-write",
    "spawned",
    "open-session",
)
MATCHED = ("late-receive", "both-freed", "send-not-awaited")


def test_a_job_ends_whatever_is_left_unmatched(mpid, progress, nodes):
    for scene in UNMATCHED:
        result = mpid.run("mpiexec", "--on-deadlock=abort", "-n", 3, program("leftovers"), scene)
        assert result.stderr == "", scene


def test_a_message_with_a_receive_arrives_by_the_end(mpid, progress, nodes):
    for scene in MATCHED:
        result = mpid.run("mpiexec", "--on-deadlock=abort", "-n", 3, program("leftovers"), scene)
        assert result.stderr == "", scene
