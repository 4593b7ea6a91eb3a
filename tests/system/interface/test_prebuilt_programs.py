"""Programs that were built for MPICH run unchanged, and those that load another MPI are told."""

import contextlib
import json
import re
import shutil
import sysconfig

import pytest

from harness import CACHE, ROOT, Mpid
from user_project import SOURCES, check_sum

PYTHON_PROGRAM = ROOT / "tests/system/programs/python_packages.py"
READ_BACK = """
import h5py, numpy
with h5py.File("data.h5") as file:
    print([numpy.array_equal(file[name], numpy.arange(60000).reshape(300, 200)) for name in file])
"""
ONE_THREAD = {"OPENBLAS_NUM_THREADS": 1, "OMP_NUM_THREADS": 1}
ONLY_SHARED_MEMORY = {"MPIR_CVAR_CH4_NETMOD": "ucx", "UCX_TLS": "self,sm"}
REBUILD = "; build the program with mpid's mpicc, or get a build of it for MPICH"


def fetched(name):
    if not (CACHE / name).is_dir():
        pytest.skip(f"{CACHE / name} is missing; ./dev test fetches it")
    return CACHE / name


@pytest.fixture(scope="module")
def conda():
    """conda-forge's MPICH, and packages that find it by their RPATH."""
    return fetched("conda-programs")


@pytest.fixture
def debian(mpid):
    """The folder of libraries of some unpacked packages, which programs then search."""
    folder = fetched("debian-programs") / "usr/lib" / sysconfig.get_config_var("MULTIARCH")
    mpid.env["LD_LIBRARY_PATH"] = str(folder)
    return folder


def build_for(mpid, conda, wrapper, compiler, *more):
    """Links every library that the wrapper names, with an RPATH, as conda-forge does."""
    flags = f"-Wl,--no-as-needed,--disable-new-dtags,-rpath,{conda}/lib"
    env = dict.fromkeys(("MPICH_CC", "MPICH_CXX"), compiler)
    mpid.run(conda / "bin" / wrapper, flags, SOURCES / "sum.c", *more, env=env)


def test_netpipe_passes_its_integrity_checks(mpid, progress, nodes):
    env = {"LD_LIBRARY_PATH": mpid.prefix / "lib"}

    result, job = mpid.run_counted("-n", 2, "NPmpich2", "-i", "-u", 1048576, env=env, timeout=150)

    assert result.stderr.count("Integrity check passed") == 36
    # It ran on our library, not on Debian's.
    for rank in job["ranks"]:
        assert rank["counters"]["matches_by_rank"] + rank["counters"]["matches_by_worker"] >= 36


# ScaLAPACK 2.2's testers that estimate condition numbers read a variable that nothing has set.
@pytest.mark.parametrize(("progress", "nodes"), [("daemon", 1), ("assisted", 2)], indirect=True)
def test_scalapack_passes_its_residual_checks(mpid, debian, progress, nodes):
    shutil.copy(debian.parents[1] / "share/scalapack/INV.dat", mpid.folder)
    command = debian / "scalapack/mpich-tests/xdinv"

    report = mpid.run("mpiexec", "-n", 4, command, env=ONE_THREAD, timeout=150).stdout

    counts = re.findall(r"(\d+) tests (?:completed and )?(\w+) (?:residual|because)", report)
    assert counts == [("320", "passed"), ("0", "failed"), ("0", "skipped")]


@pytest.fixture(scope="module")
def results_on_mpich(conda):
    with contextlib.closing(Mpid()) as shell:
        job = [conda / "bin/mpiexec", "-n", 4, conda / "bin/python", PYTHON_PROGRAM, "data.h5"]
        env = ONE_THREAD | ONLY_SHARED_MEMORY
        return json.loads(shell.run(*job, env=env, timeout=150).stdout)


@pytest.mark.parametrize(("progress", "nodes"), [("assisted", 1), ("daemon", 2)], indirect=True)
def test_mpi4py_h5py_and_petsc_agree_with_mpich(mpid, conda, results_on_mpich, progress, nodes):
    python = conda / "bin/python"

    job = mpid.run(
        "mpiexec", "--preload", "-n", 4, python, PYTHON_PROGRAM, "data.h5", env=ONE_THREAD
    )

    assert (results_on_mpich["mpi"], results_on_mpich["sum"]) == ("MPIC", 10)
    assert (json.loads(job.stdout), job.stderr) == (results_on_mpich | {"mpi": "mpid"}, "")
    assert mpid.run(python, "-c", READ_BACK).stdout == "[True, True]\n"


@pytest.mark.parametrize(
    ("wrapper", "compiler", "library"),
    [
        ("mpicxx", "g++", "libmpi.so.12"),
        ("mpicc_abi", "gcc", "libmpi_abi.so.1"),
    ],
)
def test_a_program_with_an_rpath_is_told_of_preload_which_mends_it(
    mpid, conda, nodes, wrapper, compiler, library
):
    build_for(mpid, conda, wrapper, compiler)

    # The wrapper would hide a mere failure.
    result = mpid.run("mpiexec", "-n", 4, "sh", "-c", "./a.out; true", status=1)

    assert result.stdout == ""
    told = f"mpiexec: rank [0-3] on \\S+ loaded another MPI, {re.escape(f'{conda}/lib/{library}')}"
    assert re.match(told + r"\S*; give mpiexec --preload,", result.stderr)
    check_sum(mpid, "./a.out", "--preload")


def test_preload_reaches_fortran_and_keeps_other_auditors(mpid):
    folder = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
    mpid.run("mpifort.mpich", SOURCES / "sum.f90", f"-Wl,--disable-new-dtags,-rpath,{folder}")

    check_sum(mpid, "./a.out", "--preload")

    ours = f"{mpid.prefix}/lib/libmpid-preload.so"
    result = mpid.run("mpiexec", "--preload", "-x", "LD_AUDIT=/other.so", "printenv", "LD_AUDIT")
    assert result.stdout == f"{ours}:/other.so\n"


def test_preload_suits_valgrind_and_libraries_with_much_thread_local_storage(mpid, conda):
    source = '__thread char big[4096] __attribute__((tls_model("initial-exec")));'
    source += "char* Big(void) { return big; }"
    mpid.run("cc", "-shared", "-fPIC", "-xc", "-", "-o", "libbig.so", input=source)
    build_for(mpid, conda, "mpicc", "gcc", "./libbig.so")

    result = mpid.run("mpiexec", "--preload", "valgrind", "-q", "./a.out")

    assert (result.stdout, result.stderr) == ("mpid 0\n", "")


def test_c_builds_against_a_petsc_that_was_built_for_mpich(mpid, conda):
    petsc = [f"-I{conda}/include", conda / "lib/libpetsc.so", f"-Wl,-rpath,{conda}/lib"]
    mpid.run(
        "mpicc",
        "--mpich",
        "-Wl,--no-as-needed",
        "-include",
        "petscsys.h",
        SOURCES / "sum.c",
        *petsc,
    )

    check_sum(mpid, "./a.out", "--preload")


def test_spawned_programs_get_preload_too_and_are_told_without_it(mpid, conda):
    build_for(mpid, conda, "mpicc", "gcc")
    source = """#include <mpi.h>
        int main(void) {
          MPI_Comm children;
          MPI_Init(0, 0);
          MPI_Comm_spawn("./a.out", 0, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &children,
                         MPI_ERRCODES_IGNORE);
          return MPI_Finalize();
        }"""
    mpid.run("mpicc", "-xc", "-", "-o", "parent", input=source)

    assert mpid.run("mpiexec", "--preload", "./parent").stdout == "mpid 1\n"
    assert "give mpiexec --preload" in mpid.run("mpiexec", "./parent", status=None).stderr


def test_cxx_that_links_mpichs_bindings_without_using_them_runs(mpid):
    mpid.run("mpicxx.mpich", "-Wl,--no-as-needed", SOURCES / "sum.c")

    assert "libmpichcxx.so.12" in mpid.run("ldd", "a.out").stdout
    check_sum(mpid, "./a.out", env={"LD_BIND_NOW": 1})


def test_a_program_for_open_mpi_is_told_to_rebuild(mpid, debian, nodes):
    source = 'int MPI_Init(), puts(); int main() { MPI_Init(0, 0); puts("alone"); }'
    mpid.run("cc", "-w", "-xc", "-", f"-L{debian}", "-l:libmpi.so.40", input=source)

    result = mpid.run("mpiexec", "--preload", "-n", 1, "true", ":", "./a.out", status=1)

    assert result.stdout == ""
    told = r"mpiexec: rank 1 on \S+ loaded another MPI, Open MPI, whose ABI mpid does not have"
    assert re.fullmatch(told + REBUILD, result.stderr.splitlines()[-1])


def test_a_static_mpich_is_told_to_rebuild(mpid):
    greeting = "echo cmd=init pmi_version=1 pmi_subversion=1 >&$((PMI_FD)); read <&$((PMI_FD))"

    result = mpid.run("mpiexec", "bash", "-c", greeting, status=1)

    assert result.stderr.endswith(f" has another MPI built in{REBUILD}\n")


def test_a_rank_can_still_run_programs_alone(mpid, conda):
    build_for(mpid, conda, "mpicc", "gcc")
    mpid.run("mpicc", SOURCES / "sum.c", "-o", "ours")
    script = "env -u MPID_ATTACH ./ours; env -u PMI_FD ./a.out"

    result = mpid.run("mpiexec", "sh", "-c", script, env=ONLY_SHARED_MEMORY)

    assert result.stdout == "mpid 0\nMPIC 0\n"
