// Poisson's equation on a square, by conjugate gradients on strips of rows. A step is a whole
// solution; each of its iterations exchanges two rows and sums two numbers.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "applications.h"
#include "kernel.h"

enum { kEdge = 256, kRow = kEdge + 2, kSolutions = 5, kMostIterations = 2000 };

// Vectors have a border of one cell, which is zero but where a neighbour's row is copied.
typedef struct {
  int rows;
  size_t cells;
  double *exact, *load, *solution, *residual, *direction, *image;
} Strip;

static double Sum(double own) {
  EndOwnWork();
  MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  BeginOwnWork();
  return own;
}

// out = A in. Returns in · out.
static double Multiply(const Strip* strip, double* restrict in, double* restrict out) {
  const int above = world_rank > 0 ? world_rank - 1 : MPI_PROC_NULL;
  const int below = world_rank + 1 < world_size ? world_rank + 1 : MPI_PROC_NULL;
  double* last = in + (size_t)strip->rows * kRow;
  MPI_Request requests[4];
  EndOwnWork();
  MPI_Irecv(in, kRow, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(last + kRow, kRow, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(in + kRow, kRow, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &requests[2]);
  MPI_Isend(last, kRow, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &requests[3]);
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  BeginOwnWork();
  double product = 0;
  for (int row = 1; row <= strip->rows; ++row) {
    for (int i = row * kRow + 1; i <= row * kRow + kEdge; ++i) {
      out[i] = 4 * in[i] - in[i - 1] - in[i + 1] - in[i - kRow] - in[i + kRow];
      product += in[i] * out[i];
    }
  }
  return Sum(product);
}

static void Solve(void* state) {
  const Strip* strip = state;
  BeginOwnWork();
  const size_t end = strip->cells - kRow;
  double* restrict solution = memset(strip->solution, 0, strip->cells * sizeof(double));
  double* restrict residual = memcpy(strip->residual, strip->load, strip->cells * sizeof(double));
  double* direction = memcpy(strip->direction, strip->load, strip->cells * sizeof(double));
  double square = 0;
  for (size_t i = kRow; i < end; ++i) square += residual[i] * residual[i];
  square = Sum(square);
  const double enough = 1e-20 * square;
  for (int iteration = 0; iteration < kMostIterations && square > enough; ++iteration) {
    const double length = square / Multiply(strip, direction, strip->image);
    const double before = square;
    square = 0;
    for (size_t i = kRow; i < end; ++i) {
      solution[i] += length * direction[i];
      residual[i] -= length * strip->image[i];
      square += residual[i] * residual[i];
    }
    square = Sum(square);
    const double kept = square / before;
    for (size_t i = kRow; i < end; ++i) direction[i] = residual[i] + kept * direction[i];
  }
  EndOwnWork();
}

double ConjugateGradients(size_t unused __attribute__((unused))) {
  if (kEdge % world_size != 0) Fail("the ranks do not divide the square");
  const int rows = kEdge / world_size;
  const size_t cells = (size_t)(rows + 2) * kRow;
  double* all = NewDoubles(6 * cells);
  Strip strip = {
      rows,           cells, all, all + cells, all + 2 * cells, all + 3 * cells, all + 4 * cells,
      all + 5 * cells};
  for (int row = 1; row <= rows; ++row) {
    for (int column = 1; column <= kEdge; ++column) {
      strip.exact[row * kRow + column] = cos(1e-3 * (world_rank * rows + row) * column);
    }
  }
  Multiply(&strip, strip.exact, strip.load);
  const double time = TimeWatchedSteps(Solve, &strip, kSolutions, 1);
  for (size_t i = kRow; i < cells - kRow; ++i) {
    CheckData(fabs(strip.solution[i] - strip.exact[i]) < 1e-6);
  }
  free(all);
  return time;
}
