"""mpi.h and mpi_abi.h against MPICH's headers for the same ABIs, and under strict compilers."""

import re

import pytest

from interface import COMPILERS, HEADERS, header, mpich5_include, prototypes

LAYOUT = [
    *(f"sizeof(MPI_{name})" for name in ("Aint", "Count", "Offset", "Status", "File", "Comm")),
    *(f"offsetof(MPI_Status, MPI_{name})" for name in ("SOURCE", "TAG", "ERROR")),
]


@pytest.fixture(params=["debian", "mpich", "standard"])
def other(request, mpid):
    """An ABI, and the flags with which <mpi.h> is MPICH's header for it."""
    if request.param == "debian":
        words = mpid.run("mpicc.mpich", "-show").stdout.split()
        return "mpich", [word for word in words if word.startswith("-I")]
    return request.param, [mpich5_include(), *["-DMPI_ABI"] * (request.param == "standard")]


def test_constants_and_layouts_are_those_of_mpich(mpid, other):
    abi, theirs = other
    source = mpid.run("cc", *theirs, "-E", "-dD", "-", input="#include <mpi.h>").stdout
    known = set(re.findall(r"\w+", source))
    names = re.findall(r"^#define (MPIX?_\w+) ", header(mpid, abi), re.M)
    unlike = re.compile(r"MPI_(SUB)?VERSION" + "|.*DUP_FN" * (abi == "mpich"))
    names = [name for name in names if name in known and not unlike.fullmatch(name)]
    assert len(names) > 300
    prints = "".join(f'printf("{each} %ld\\n", (long)({each}));\n' for each in names + LAYOUT)
    (mpid.folder / "values.c").write_text(
        f"#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\nint main(void) {{{prints}}}"
    )

    def values(*compiler):
        mpid.run(*compiler, "values.c", "-o", "values")
        return dict(line.rsplit(" ", 1) for line in mpid.run("./values").stdout.splitlines())

    ours, expected = values(COMPILERS[abi]), values("cc", *theirs)
    # A build of MPICH defines the optional datatypes that it lacks as null.
    lacking = [name for name, value in expected.items() if value == expected["MPI_DATATYPE_NULL"]]
    for name in set(lacking) - {"MPI_DATATYPE_NULL"}:
        del ours[name], expected[name]
    assert ours == expected


def test_prototypes_agree_with_those_of_mpich(mpid, other):
    abi, theirs = other
    source = mpid.run("cc", *theirs, "-E", "-", input="#include <mpi.h>").stdout
    declared = set(re.findall(r"\b(MPIX?_\w+)\(", source))
    # MPICH's differ only by leaving out `const`.
    declared -= {"MPI_Type_hindexed", "MPI_Type_struct", "MPI_Pready_list"}
    shared = [
        f"{result} ({name})({parameters});"
        for result, name, parameters in prototypes(mpid, abi)
        if name in declared
    ]
    assert len(shared) > 400
    mpid.run(
        "cc", *theirs, "-fsyntax-only", "-xc", "-", input="\n".join(["#include <mpi.h>", *shared])
    )


@pytest.mark.parametrize("abi", HEADERS)
@pytest.mark.parametrize("standard", ["c89", "c99", "c17", "c++98", "c++11", "c++20"])
def test_header_and_its_constants_are_clean(mpid, abi, standard):
    language = "c++" if "+" in standard else "c"
    flags = f"-x{language} -std={standard} -Wall -Wextra -pedantic -Werror -fsyntax-only".split()
    names = re.findall(r"^#define (\w+) ", header(mpid, abi), re.M)
    uses = "".join(f"(void)({name});\n" for name in names)
    program = f"#include <mpi-ext.h>\nint main(void) {{ {uses} return MPI_Finalize(); }}\n"
    mpid.run(COMPILERS[abi], *flags, "-", input=program)
