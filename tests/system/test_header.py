"""mpi.h against MPICH's, whose ABI it has, and under strict compilers."""

import re

import pytest

# Debian's MPICH. A newer one has more to compare, and may be named in MPID_TEST_MPICC.
MPICH = "${MPID_TEST_MPICC:-mpicc.mpich}"

LAYOUT = [
    *(f"sizeof(MPI_{name})" for name in ("Aint", "Count", "Offset", "Fint", "Status", "File")),
    *(f"offsetof(MPI_Status, MPI_{name})" for name in ("SOURCE", "TAG", "ERROR")),
]


def our_header(mpid):
    return (mpid.prefix / "include/mpi.h").read_text()


def mpich_include(mpid):
    words = mpid.run("sh", "-c", f"{MPICH} -show").stdout.split()
    return next(word for word in words if word.startswith("-I"))


def test_constants_and_layouts_are_those_of_mpich(mpid):
    theirs = mpich_include(mpid)
    source = mpid.run("cc", theirs, "-E", "-dD", "-", input="#include <mpi.h>").stdout
    known = set(re.findall(r"\w+", source))
    names = re.findall(r"^#define (MPIX?_\w+) ", our_header(mpid), re.M)
    unlike = re.compile(r".*(VERSION|DUP_FN)$")
    names = [name for name in names if name in known and not unlike.match(name)]
    assert len(names) > 300
    prints = "".join(f'printf("{each} %ld\\n", (long)({each}));\n' for each in names + LAYOUT)
    (mpid.folder / "values.c").write_text(
        f"#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {{{prints}}}"
    )

    def values(include):
        mpid.run("cc", include, "values.c", "-o", "values")
        return dict(line.rsplit(" ", 1) for line in mpid.run("./values").stdout.splitlines())

    ours, expected = values(f"-I{mpid.prefix}/include"), values(theirs)
    # A build of MPICH defines the optional datatypes that it lacks as null.
    lacking = [name for name, value in expected.items() if value == expected["MPI_DATATYPE_NULL"]]
    for name in set(lacking) - {"MPI_DATATYPE_NULL"}:
        del ours[name], expected[name]
    assert ours == expected


def test_prototypes_agree_with_those_of_mpich(mpid):
    theirs = mpich_include(mpid)
    source = mpid.run("cc", theirs, "-E", "-", input="#include <mpi.h>").stdout
    declared = set(re.findall(r"\b(MPI_\w+)\(", source))
    # MPICH's differ only by leaving out `const`.
    declared -= {"MPI_Type_hindexed", "MPI_Type_struct", "MPI_Pready_list"}
    prototypes = re.findall(r"^(\w+) (MPI_\w+)(\(.*\));$", our_header(mpid), re.M)
    shared = [f"{result} ({name}){rest};" for result, name, rest in prototypes if name in declared]
    assert len(shared) > 150
    mpid.run(
        "cc", theirs, "-fsyntax-only", "-xc", "-", input="\n".join(["#include <mpi.h>", *shared])
    )


@pytest.mark.parametrize("standard", ["c89", "c17", "c++98", "c++20"])
def test_header_is_clean(mpid, standard):
    language = "c++" if "+" in standard else "c"
    flags = f"-x{language} -std={standard} -Wall -Wextra -pedantic -Werror -fsyntax-only".split()
    program = "#include <mpi-ext.h>\nint main(void) { return MPI_Barrier(MPI_COMM_WORLD); }\n"
    mpid.run("cc", f"-I{mpid.prefix}/include", *flags, "-", input=program)
