"""mpif.h, the mpi and mpi_f08 modules, and programs that were built against MPICH's."""

import contextlib
import functools
import re
from pathlib import Path

import pytest

from harness import ROOT, Mpid

SOURCES = Path(__file__).with_name("fortran")
MPICH = "mpif90.mpich"
ONLY_IN_C = r"MPI_T_\w+|\w+_(c2f|f2c|c2f08|f082c|toint|fromint|enqueue)|MPIL_Request_get_name"
OF_MPI_1 = r"MPI_(Attr_\w+|Keyval_\w+|Address|Errhandler_(create|get|set))"
OF_MPI_1 += r"|MPI_Type_(hvector|hindexed|struct|extent|lb|ub)"
# Their counts are of the same kind as the plain forms' addresses.
SAME_AS_PLAIN = r"MPI_(File_get_type_extent|Type_(create_resized|get_extent|get_true_extent))_c"


@pytest.fixture(scope="module")
def built():
    """Gives the program made of the files `stem`.*, which is compiled once."""

    @functools.cache
    def build(stem, compiler="mpifort"):
        program = shell.folder / f"{stem}-{compiler}"
        sources = [*SOURCES.glob(f"{stem}.*"), SOURCES / "check.f90"]
        shell.run(compiler, "-O1", "-w", f"-I{ROOT}", *sources, "-o", program)
        return program

    with contextlib.closing(Mpid()) as shell:
        yield build


@pytest.mark.parametrize("stem", ["include_file", "mpi_module", "f08_module", "sections", "mixed"])
def test_program_passes_its_checks(mpid, built, stem, progress, nodes):
    assert mpid.run("mpiexec", "-n", 3, built(stem)).stderr == ""


@pytest.mark.parametrize("stem", ["include_file", "mpi_module", "f08_module"])
def test_program_built_against_mpich_passes_them_too(mpid, built, stem):
    program = built(stem, MPICH)
    env = {"LD_LIBRARY_PATH": mpid.prefix / "lib"}

    assert f"libmpichfort.so.12 => {mpid.prefix}/lib" in mpid.run("ldd", program, env=env).stdout
    assert mpid.run("mpiexec", "-n", 2, program, env=env).stderr == ""


def test_spawn_passes_commands_and_arguments(mpid, built, progress, nodes):
    assert mpid.run("mpiexec", "-n", 2, built("spawn")).stderr == ""


def test_every_function_has_its_procedures(mpid):
    header = (mpid.prefix / "include/mpi.h").read_text()
    functions = re.findall(r"^\w[\w *]*?\b(MPI[XL]?_\w+)\(.*\);$", header, re.M)
    functions = [f for f in functions if "_function" not in f and not re.fullmatch(ONLY_IN_C, f)]
    listing = mpid.run("nm", "-D", "--defined-only", mpid.prefix / "lib/libmpifort.so.12").stdout
    symbols = set(listing.replace("_f08ts_", "_f08_").split())

    wanted = [f"{f}_" for f in functions if not f.endswith("_c")]
    wanted += [f"{f}_f08_" for f in functions if not re.fullmatch(f"{OF_MPI_1}|{SAME_AS_PLAIN}", f)]
    assert len(wanted) > 900
    assert {prefix + name.lower() for name in wanted for prefix in ("", "p")} - symbols == set()


def test_constants_are_those_of_mpich(mpid):
    def constants(text):
        found = re.findall(r"^ +PARAMETER *\((MPI_\w+)=\(?(-?\d+)\)?(-1)?\)$", text, re.M)
        return {name: int(value) + int(less or 0) for name, value, less in found}

    folder = next(w[2:] for w in mpid.run(MPICH, "-show").stdout.split() if w.startswith("-I"))
    theirs = constants(Path(folder, "mpif.h").read_text())
    ours = constants((mpid.prefix / "include/mpif.h").read_text())

    shared = (ours.keys() & theirs.keys()) - {"MPI_VERSION", "MPI_SUBVERSION"}
    assert len(shared) > 200
    assert {name: ours[name] for name in shared} == {name: theirs[name] for name in shared}


@pytest.mark.parametrize(
    ("flags", "binding"),
    [
        ("-std=f95 -ffixed-form", "include 'mpif.h'"),
        ("-std=f2008 -ffree-form", "include 'mpif.h'"),
        ("-std=f95 -ffree-form", "use mpi"),
        ("-std=f2018 -ffree-form -Wextra", "use mpi_f08"),
    ],
)
def test_binding_is_clean_under_strict_flags(mpid, flags, binding):
    lines = [binding, "integer i", "call MPI_Send(1.0, 1, MPI_REAL, 0, 0, MPI_COMM_SELF, i)", "end"]
    (mpid.folder / "strict.f90").write_text("".join(f"      {line}\n" for line in lines))

    command = ["gfortran", f"-I{mpid.prefix}/include", "-Wall", "-Werror", "-fsyntax-only"]
    assert mpid.run(*command, *flags.split(), "strict.f90").stderr == ""


def test_library_needs_no_run_time_but_that_of_c(mpid):
    listing = mpid.run("readelf", "-d", mpid.prefix / "lib/libmpifort.so.12").stdout

    needed = set(re.findall(r"NEEDED.*\[lib(\w+)", listing))
    assert "mpi" in needed and needed <= {"mpi", "c", "m", "gcc_s"}
