"""Jobs between hosts that have nothing but verbs, on a software RoCE card."""

import json
import re
from collections import Counter

import pytest

from harness import NEWER_UCX, PROGRESS_MODES, mpi_test, program

pytestmark = pytest.mark.timeout(600)

NETWORK = program("network").resolve()
LAUNCHED = program("launched").resolve()
ORDEAL = program("ordeal").resolve()
RANDOM = mpi_test("random_program").resolve()
TWO_HOSTS = "-H 10.9.0.2:2,10.9.0.3:2"

# The hosts are this machine under other names.
CARD = r"""
ip link add eth0 type dummy
ip address add 10.9.0.1/24 dev eth0
ip link set eth0 up
rdma link add rxe0 type rxe netdev eth0
cat >/run/enter <<'END'
while [[ $1 != 10.9.0.* ]]; do shift; done
[[ $1 != "$NO_CARD" ]] || hide='mount -t tmpfs none /dev/infiniband;'
exec unshare --uts --mount sh -c "hostname $1; $hide ${*:2}"
END
mount -t tracefs none /sys/kernel/tracing
echo p:registration rxe_reg_user_mr >/sys/kernel/tracing/kprobe_events
echo 1 >/sys/kernel/tracing/events/kprobes/enable
"""
# UCX finds no route on that card without the last two.
VERBS = """
ulimit -l unlimited
export MPID_SSH='bash /run/enter' UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES=rxe0:1
export UCX_IB_GID_INDEX=1 UCX_UD_ETH_DGID_CHECK=n
"""
REGISTRATIONS = "awk '{print $2}' /sys/kernel/tracing/kprobe_profile"


class Hosts:
    def __init__(self, guest, setup):
        self._guest = guest
        self._setup = VERBS + setup

    def run(self, script, **options):
        return self._guest.run(f"{self._setup}\n{script}", timeout=120, **options)

    def count(self, command):
        """Runs a job. Returns its nodes' counters summed, and the kernel's of registrations."""
        job = f"mpiexec --counters job.json {TWO_HOSTS} {command}; cat job.json"
        result = self.run(f"{REGISTRATIONS}; {job}; {REGISTRATIONS}")
        assert result.stderr == ""
        before, *record, after = result.stdout.splitlines()
        totals = Counter()
        for node in json.loads("".join(record))["nodes"]:
            totals.update(node["counters"])
        return dict(totals) | {"seen_by_kernel": int(after) - int(before)}


@pytest.fixture(scope="module")
def card(guest):
    guest.run(CARD)
    return guest


@pytest.fixture
def hosts(card):
    return Hosts(card, "")


@pytest.fixture
def hosts_with_newer_ucx(card):
    if not NEWER_UCX.exists():
        pytest.skip("./dev test fetches conda-forge's UCX if it finds micromamba")
    return Hosts(card, f"export LD_LIBRARY_PATH={NEWER_UCX}")


@pytest.mark.parametrize("mode", PROGRESS_MODES)
def test_messages_collectives_and_accesses_go_over_verbs(hosts, mode):
    result = hosts.run(f"MPID_PROGRESS={mode} mpiexec --report-links {TWO_HOSTS} {RANDOM} 1 8")

    links = result.stderr.splitlines()
    assert len(links) == 2
    assert all(re.search(r"by rc_verbs/rxe0:1(, ud_verbs/rxe0:1)?$", link) for link in links)


def test_long_messages_go_by_rendezvous_and_none_is_registered(hosts):
    few, many = (hosts.count(f"{NETWORK} exchanges {rounds}") for rounds in (2, 20))

    assert many["network_rendezvous"] >= 4 * 20
    assert many["network_registrations"] == few["network_registrations"] == 4 + 2
    # UCX may grow a pool of its own.
    assert 0 < many["seen_by_kernel"] <= few["seen_by_kernel"] + 4


def test_long_accesses_reach_a_window_with_any_ucx(hosts):
    assert hosts.count(f"{NETWORK} long-accesses 600000")["network_rendezvous"] > 0


def test_the_card_serves_long_accesses_with_a_newer_ucx(hosts_with_newer_ucx):
    counts = hosts_with_newer_ucx.count(f"{NETWORK} long-accesses 600000")

    assert counts["network_rdma_accesses"] >= 4 * 5 * 2
    assert counts["network_registrations"] == 4 + 2 + 4


def test_encrypted_data_goes_by_rendezvous_and_never_by_the_card_alone(hosts_with_newer_ucx):
    counts = hosts_with_newer_ucx.count(f"--encrypt {NETWORK} long-accesses 600000")

    assert counts["network_rendezvous"] > 0 == counts["network_rdma_accesses"]
    assert hosts_with_newer_ucx.run(f"mpiexec --encrypt {TWO_HOSTS} {RANDOM} 2 4").stderr == ""


def links_and_ports(hosts, setup):
    """Of a job for which UCX may choose: what its links use, and its workers' TCP ports."""
    result = hosts.run(f"""
        unset UCX_TLS
        {setup}
        hosts=10.9.0.2,10.9.0.3
        coproc JOB {{ mpiexec --report-links -H $hosts {LAUNCHED} sum pid 0=read finalize; }}
        job=$JOB_PID
        read -r -u ${{JOB[0]}}; read -r -u ${{JOB[0]}}
        ss -Htln | wc -l
        echo >&${{JOB[1]}}
        wait $job""")
    return set(re.findall(r"(\w+)/", result.stderr)), int(result.stdout)


@pytest.mark.parametrize("fixture", ["hosts", "hosts_with_newer_ucx"])
def test_no_tcp_port_is_open_where_rdma_carries_the_job(request, fixture):
    transports, ports = links_and_ports(request.getfixturevalue(fixture), "unset UCX_NET_DEVICES")

    assert "rc_verbs" in transports and "tcp" not in transports
    assert ports == 0


def test_tcp_joins_a_host_that_has_no_card(hosts):
    setup = "export UCX_NET_DEVICES=rxe0:1,eth0 NO_CARD=10.9.0.3"

    assert links_and_ports(hosts, setup) == ({"tcp"}, 2)


def test_survivors_go_on_after_the_loss_of_a_node(hosts):
    result = hosts.run(f"""
        coproc JOB {{ mpiexec --survive -H 10.9.0.2,10.9.0.3,10.9.0.4 {ORDEAL} 1 .; }}
        job=$JOB_PID
        exec 3<&${{JOB[0]}}
        for _ in 0 1 2; do read -r -u 3 _ rank _ worker; workers[rank]=$worker; done
        kill -KILL ${{workers[1]}}
        echo 2 >survivors
        cat <&3
        wait $job""")

    assert sorted(line.split()[1] for line in result.stdout.splitlines()) == ["0", "2"]
    assert re.fullmatch(r".*lost the job's worker on 10.9.0.3.*; the others go on\n", result.stderr)


def as_user(limit):
    """Root may lock any amount."""
    return f"prlimit --memlock={limit} setpriv --bounding-set -ipc_lock"


def test_a_soft_limit_on_locked_memory_is_raised(hosts):
    job = f"mpiexec {TWO_HOSTS} {NETWORK} exchanges 2"

    assert hosts.run(f"{as_user('65536:unlimited')} {job}").stderr == ""


@pytest.mark.parametrize("kib", [64, 8192, 16384])
def test_a_hard_limit_on_locked_memory_ends_the_job_with_advice(hosts, kib):
    result = hosts.run(f"""
        {as_user(kib << 10)} mpiexec {TWO_HOSTS} {NETWORK} exchanges 2 || echo $?
        timeout 20 sh -c 'while pgrep -x mpid-worker; do sleep 0.2; done' >/dev/null""")

    assert result.stdout == "1\n"
    assert f"only {kib} KiB may be locked here, so raise the hard limit" in result.stderr
