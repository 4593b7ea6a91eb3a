// Heat in a periodic cube, by a 7-point stencil on a 3-D grid of ranks. A rank updates its inner
// cells while its six faces travel, and then the outer ones.
#include <math.h>
#include <stdlib.h>

#include "applications.h"
#include "kernel.h"

enum { kEdge = 64, kBatches = 25, kSteps = 60, kAxes = 3, kFaces = 2 * kAxes };
static const double kDiffusion = 0.125;

typedef struct {
  int low[kAxes], high[kAxes];
} Box;

// A rank's cells are numbered from 1, inside a layer of ghost cells.
typedef struct {
  MPI_Comm grid;
  int cells[kAxes], origin[kAxes], neighbours[kFaces];
  ptrdiff_t strides[kAxes];
  MPI_Datatype faces[kAxes];
  double *now, *next;
  int steps;
} Block;

static void Update(const Block* block, Box box) {
  const ptrdiff_t plane = block->strides[0];
  const ptrdiff_t row = block->strides[1];
  for (int x = box.low[0]; x <= box.high[0]; ++x) {
    for (int y = box.low[1]; y <= box.high[1]; ++y) {
      const double* restrict u = block->now + x * plane + y * row;
      double* restrict out = block->next + x * plane + y * row;
      for (int z = box.low[2]; z <= box.high[2]; ++z) {
        const double around =
            u[z - plane] + u[z + plane] + u[z - row] + u[z + row] + u[z - 1] + u[z + 1];
        out[z] = u[z] + kDiffusion * (around - kFaces * u[z]);
      }
    }
  }
}

static void Step(void* state) {
  Block* block = state;
  MPI_Request requests[2 * kFaces];
  for (int face = 0; face < kFaces; ++face) {
    const int axis = face / 2;
    const int outermost = face % 2 == 0 ? 1 : block->cells[axis];
    const int ghost = face % 2 == 0 ? 0 : outermost + 1;
    MPI_Irecv(block->now + ghost * block->strides[axis], 1, block->faces[axis],
              block->neighbours[face], face ^ 1, block->grid, &requests[face]);
    MPI_Isend(block->now + outermost * block->strides[axis], 1, block->faces[axis],
              block->neighbours[face], face, block->grid, &requests[kFaces + face]);
  }
  const int* cells = block->cells;
  BeginOwnWork();
  Update(block, (Box){{2, 2, 2}, {cells[0] - 1, cells[1] - 1, cells[2] - 1}});
  EndOwnWork();
  MPI_Waitall(2 * kFaces, requests, MPI_STATUSES_IGNORE);

  BeginOwnWork();
  Box rest = {{1, 1, 1}, {cells[0], cells[1], cells[2]}};
  for (int axis = 0; axis < kAxes; ++axis) {
    Box first = rest;
    Box last = rest;
    first.high[axis] = rest.low[axis]++;
    last.low[axis] = rest.high[axis]--;
    Update(block, first);
    Update(block, last);
  }
  double* const old = block->now;
  block->now = block->next;
  block->next = old;
  ++block->steps;
  EndOwnWork();
}

static Block NewBlock(void) {
  Block block = {.steps = 0};
  int ranks[kAxes] = {0};
  int periodic[kAxes] = {1, 1, 1};
  int place[kAxes];
  int padded[kAxes];
  MPI_Dims_create(world_size, kAxes, ranks);
  MPI_Cart_create(MPI_COMM_WORLD, kAxes, ranks, periodic, 0, &block.grid);
  MPI_Cart_get(block.grid, kAxes, ranks, periodic, place);
  ptrdiff_t stride = 1;
  for (int axis = kAxes - 1; axis >= 0; --axis) {
    if (kEdge % ranks[axis] != 0) Fail("the ranks do not divide the cube");
    block.cells[axis] = kEdge / ranks[axis];
    block.origin[axis] = place[axis] * block.cells[axis];
    block.strides[axis] = stride;
    padded[axis] = block.cells[axis] + 2;
    stride *= padded[axis];
    int* sides = block.neighbours + (ptrdiff_t)2 * axis;
    MPI_Cart_shift(block.grid, axis, 1, &sides[0], &sides[1]);
  }
  for (int axis = 0; axis < kAxes; ++axis) {
    int sizes[kAxes] = {block.cells[0], block.cells[1], block.cells[2]};
    int starts[kAxes] = {1, 1, 1};
    sizes[axis] = 1;
    starts[axis] = 0;
    MPI_Type_create_subarray(kAxes, padded, sizes, starts, MPI_ORDER_C, MPI_DOUBLE,
                             &block.faces[axis]);
    MPI_Type_commit(&block.faces[axis]);
  }
  block.now = NewDoubles(stride);
  block.next = NewDoubles(stride);
  return block;
}

// A plane wave keeps its shape, and shrinks by the same factor in each step.
static void SetOrCheckWave(const Block* block) {
  const double angle = 2 * M_PI / kEdge;
  const double height = pow(1 - kDiffusion * kFaces * (1 - cos(angle)), block->steps);
  const int shift = block->origin[0] + block->origin[1] + block->origin[2];
  for (int x = 1; x <= block->cells[0]; ++x) {
    for (int y = 1; y <= block->cells[1]; ++y) {
      double* row = block->now + x * block->strides[0] + y * block->strides[1];
      for (int z = 1; z <= block->cells[2]; ++z) {
        const double exact = height * sin(angle * (shift + x + y + z));
        if (block->steps == 0) row[z] = exact;
        CheckData(fabs(row[z] - exact) < 1e-9 * height);
      }
    }
  }
}

double Stencil(size_t unused __attribute__((unused))) {
  Block block = NewBlock();
  SetOrCheckWave(&block);
  const double time = TimeWatchedSteps(Step, &block, kBatches, kSteps);
  SetOrCheckWave(&block);
  for (int axis = 0; axis < kAxes; ++axis) MPI_Type_free(&block.faces[axis]);
  MPI_Comm_free(&block.grid);
  free(block.now);
  free(block.next);
  return time;
}
