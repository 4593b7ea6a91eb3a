"""What the standard says of particular functions in Fortran, and the function table does not."""

import re

from clientlib.generator.table import Function, Parameter

_ONLY_IN_C = re.compile(
    r"MPI_T_.*|.*_(c2f|f2c|c2f08|f082c|toint|fromint|enqueue)|MPIL_Request_get_name"
)

# MPI-1's functions. They are not in mpi_f08, and their addresses and attributes are plain INTEGERs.
_OF_MPI_1 = re.compile(
    r"MPI_(Attr_.*|Keyval_.*|Address|Errhandler_(create|get|set)"
    r"|Type_(hvector|hindexed|struct|extent|lb|ub))"
)

# A parameter's name is a keyword in Fortran. These are the functions, the table's name and the
# standard's, where those differ.
_KEYWORDS = [
    (".*", "indx", "index"),
    (".*", "assertions", "assert"),
    ("MPI_Comm_.*", "copy_fn", "comm_copy_attr_fn"),
    ("MPI_Comm_.*", "delete_fn", "comm_delete_attr_fn"),
    ("MPI_Comm_.*", "keyval", "comm_keyval"),
    ("MPI_Win_.*", "copy_fn", "win_copy_attr_fn"),
    ("MPI_Win_.*", "delete_fn", "win_delete_attr_fn"),
    ("MPI_Win_.*", "keyval", "win_keyval"),
    ("MPI_.*some", "count", "incount"),
    ("MPI_Precv_init", "dest", "source"),
]


def has_binding(function: Function) -> bool:
    return function.name.startswith("MPI") and not _ONLY_IN_C.fullmatch(function.name)


def is_of_mpi_1(function: Function) -> bool:
    return bool(_OF_MPI_1.fullmatch(function.name))


def keyword(function: Function, parameter: Parameter) -> str:
    for functions, name, standard in _KEYWORDS:
        if name == parameter.name and re.fullmatch(functions, function.name.removesuffix("_c")):
            return standard
    return parameter.name
