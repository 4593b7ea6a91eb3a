// Solves the heat equation on a square plate whose edges are held at zero, by explicit steps. Each
// rank owns a block of the grid and trades its borders with four neighbours in every step.
//
//   mpicc -O2 heat.c -o heat -lm && mpiexec -n 4 ./heat
//
// The plate starts as the sum of two sine waves. A step only shrinks each wave by a known factor,
// so the exact answer is known, and the program exits with 1 if it is not what came out.
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kPoints = 256, kSteps = 1000 };  // Inner points along a side; steps in time.
static const double kRate = 0.2;        // Diffusivity * dt / dx^2, which is stable up to 0.25.
static const double kTolerance = 1e-11;

// A rank's share of one axis of the grid.
typedef struct {
  int first, count;
  int before, after;  // The neighbours' ranks.
} Span;

typedef struct {
  Span rows, columns;
  int stride;  // A row has a halo point at each end, and there is a halo row above and below.
  MPI_Datatype column;
} Block;

static Span Split(int rank, int position, int parts, int rank_distance) {
  Span span;
  span.first = kPoints * position / parts;
  span.count = kPoints * (position + 1) / parts - span.first;
  span.before = position > 0 ? rank - rank_distance : MPI_PROC_NULL;
  span.after = position < parts - 1 ? rank + rank_distance : MPI_PROC_NULL;
  return span;
}

static Block MakeBlock(int rank, int size) {
  int across = (int)sqrt(size);
  while (size % across != 0) --across;
  Block block;
  block.rows = Split(rank, rank / across, size / across, across);
  block.columns = Split(rank, rank % across, across, 1);
  block.stride = block.columns.count + 2;
  MPI_Type_vector(block.rows.count, 1, block.stride, MPI_DOUBLE, &block.column);
  MPI_Type_commit(&block.column);
  return block;
}

static double Wave(int down, int across, int row, int column, int steps) {
  const double angle = acos(-1) / (kPoints + 1);
  const double factor = 1 - 2 * kRate * (2 - cos(down * angle) - cos(across * angle));
  return pow(factor, steps) * sin(down * angle * row) * sin(across * angle * column);
}

// The temperature at the block's point (i, j), counted from 1, after `steps` steps.
static double Exact(const Block* block, int i, int j, int steps) {
  const int row = block->rows.first + i;
  const int column = block->columns.first + j;
  return Wave(1, 1, row, column, steps) + 0.5 * Wave(2, 5, row, column, steps);
}

// Trades the first and last slices along one axis, which start `distance` doubles apart.
static void Exchange(const Span* span, double* first, int distance, int count, MPI_Datatype type) {
  double* last = first + (span->count - 1) * distance;
  MPI_Request requests[4];
  MPI_Irecv(first - distance, count, type, span->before, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(last + distance, count, type, span->after, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(first, count, type, span->before, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(last, count, type, span->after, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Status statuses[4];
  MPI_Waitall(4, requests, statuses);
}

static void Step(const Block* block, double* now, double* next) {
  const int stride = block->stride;
  Exchange(&block->rows, now + stride + 1, stride, block->columns.count, MPI_DOUBLE);
  Exchange(&block->columns, now + stride + 1, 1, 1, block->column);
  for (int i = 1; i <= block->rows.count; ++i) {
    for (int j = 1; j <= block->columns.count; ++j) {
      const double* at = now + i * stride + j;
      next[i * stride + j] = *at + kRate * (at[-stride] + at[stride] + at[-1] + at[1] - 4 * *at);
    }
  }
}

// Returns the largest error in the block.
static double Solve(const Block* block) {
  const size_t points = (size_t)(block->rows.count + 2) * block->stride;
  double* grids[2] = {calloc(points, sizeof(double)), calloc(points, sizeof(double))};
  for (int i = 1; i <= block->rows.count; ++i) {
    for (int j = 1; j <= block->columns.count; ++j) {
      grids[0][i * block->stride + j] = Exact(block, i, j, 0);
    }
  }
  for (int step = 0; step < kSteps; ++step) Step(block, grids[step % 2], grids[1 - step % 2]);
  double error = 0;
  for (int i = 1; i <= block->rows.count; ++i) {
    for (int j = 1; j <= block->columns.count; ++j) {
      const double miss = grids[kSteps % 2][i * block->stride + j] - Exact(block, i, j, kSteps);
      error = isnan(miss) ? INFINITY : fmax(error, fabs(miss));
    }
  }
  free(grids[0]);
  free(grids[1]);
  return error;
}

int main(int argc, char** argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > kPoints) {
    if (rank == 0) fprintf(stderr, "heat: the grid has room for %d ranks\n", kPoints);
    MPI_Finalize();
    return 1;
  }

  Block block = MakeBlock(rank, size);
  const double start = MPI_Wtime();
  double error = Solve(&block);
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (rank == 0) {
    printf("%d x %d points, %d steps, %d ranks: %.3f s\n", kPoints, kPoints, kSteps, size,
           MPI_Wtime() - start);
    printf("largest error %.1e: %s\n", error, error < kTolerance ? "correct" : "WRONG");
  }
  MPI_Type_free(&block.column);
  MPI_Finalize();
  return error < kTolerance ? 0 : 1;
}
