"""python_packages.py FILE: uses mpi4py, h5py and PETSc on 4 ranks, and prints what they found."""

import json
import sys

import h5py
import numpy as np
from mpi4py import MPI
from petsc4py import PETSc

WORLD = MPI.COMM_WORLD
SIDE = 12  # MPICH spins, so each step takes it a time slice where ranks outnumber cores.


def exchange():
    right, left = (WORLD.rank + 1) % WORLD.size, (WORLD.rank - 1) % WORLD.size
    assert WORLD.sendrecv({"from": [WORLD.rank] * 50_000}, right, source=left) == {
        "from": [left] * 50_000
    }
    window = MPI.Win.Allocate(8, comm=WORLD)
    total = np.frombuffer(window.tomemory(), np.int64)
    total[0] = 0
    window.Fence()
    window.Accumulate(np.array([WORLD.rank + 1]), 0)
    window.Fence()
    found = int(total[0])
    window.Free()
    return found


def write(path):
    """Each rank writes every fourth column, to a plain dataset and to a compressed one."""
    whole = np.arange(300 * 200).reshape(300, 200)
    own = np.s_[:, WORLD.rank :: WORLD.size]
    with h5py.File(path, "w", driver="mpio", comm=WORLD) as file:
        for name, options in {"plain": {}, "packed": {"compression": "gzip"}}.items():
            dataset = file.create_dataset(name, whole.shape, whole.dtype, **options)
            with dataset.collective:
                dataset[own] = whole[own]


def solve():
    """Poisson's equation on a square, whose solution is all ones."""
    matrix = PETSc.Mat().createAIJ(SIDE * SIDE, nnz=5)
    for row in range(*matrix.getOwnershipRange()):
        y, x = divmod(row, SIDE)
        matrix[row, row] = 4
        for v, u in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if 0 <= v < SIDE and 0 <= u < SIDE:
                matrix[row, v * SIDE + u] = -1
    matrix.assemble()
    solution, right_side = matrix.createVecs()
    solution.set(1)
    matrix.mult(solution, right_side)
    iterations = {}
    for method, preconditioner in (("cg", "jacobi"), ("gmres", "asm")):
        solver = PETSc.KSP().create()
        solver.setOperators(matrix)
        solver.setType(method)
        solver.getPC().setType(preconditioner)
        solver.setTolerances(rtol=1e-9)
        solver.solve(right_side, solution)
        assert np.allclose(solution.array, 1, atol=1e-6)
        iterations[preconditioner] = solver.getIterationNumber()
    return iterations


write(sys.argv[1])
results = {"mpi": MPI.Get_library_version()[:4], "sum": exchange(), "iterations": solve()}
if WORLD.rank == 0:
    print(json.dumps(results))
