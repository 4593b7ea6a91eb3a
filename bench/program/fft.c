// A 2-D Fourier transform on strips of rows: transform the rows, transpose with an all-to-all, and
// transform the rows again. Four transforms bring the data back to where it began.
#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "applications.h"
#include "kernel.h"

enum { kBits = 8, kEdge = 1 << kBits, kBatches = 25, kTransforms = 16 };

typedef double complex Number;

typedef struct {
  size_t rows;
  Number *data, *sent, *received;
  Number roots[kEdge / 2];
  int reversed[kEdge];
} Strip;

// Without the checks for infinities that C's own product makes.
static Number Times(Number a, Number b) {
  return __builtin_complex(creal(a) * creal(b) - cimag(a) * cimag(b),
                           creal(a) * cimag(b) + cimag(a) * creal(b));
}

// In place; the result is in bit-reversed order.
static void TransformRow(const Strip* strip, Number* row) {
  for (size_t half = kEdge / 2, step = 1; half > 0; half /= 2, step *= 2) {
    for (Number* low = row; low < row + kEdge; low += 2 * half) {
      for (size_t i = 0; i < half; ++i) {
        const Number difference = low[i] - low[half + i];
        low[i] += low[half + i];
        low[half + i] = Times(difference, strip->roots[i * step]);
      }
    }
  }
}

static void Transform(void* state) {
  const Strip* strip = state;
  const size_t rows = strip->rows;
  BeginOwnWork();
  for (size_t row = 0; row < rows; ++row) {
    Number* line = strip->data + row * kEdge;
    TransformRow(strip, line);
    for (size_t peer = 0; peer < (size_t)world_size; ++peer) {
      Number* out = strip->sent + (peer * rows + row) * rows;
      for (size_t i = 0; i < rows; ++i) out[i] = line[strip->reversed[peer * rows + i]];
    }
  }
  EndOwnWork();
  const int doubles = (int)(2 * rows * rows);
  MPI_Alltoall(strip->sent, doubles, MPI_DOUBLE, strip->received, doubles, MPI_DOUBLE,
               MPI_COMM_WORLD);
  BeginOwnWork();
  for (size_t row = 0; row < rows; ++row) {
    Number line[kEdge];
    for (size_t i = 0; i < kEdge; ++i) line[i] = strip->received[i * rows + row];
    TransformRow(strip, line);
    for (size_t i = 0; i < kEdge; ++i)
      strip->data[row * kEdge + i] = line[strip->reversed[i]] / kEdge;
  }
  EndOwnWork();
}

static Number Original(const Strip* strip, size_t index) {
  const double place = (double)(world_rank * strip->rows * kEdge + index);
  return __builtin_complex(sin(place), cos(3 * place));
}

double Fft(size_t unused __attribute__((unused))) {
  if (kEdge % world_size != 0) Fail("the ranks do not divide the square");
  const size_t rows = kEdge / world_size;
  const size_t cells = rows * kEdge;
  Number* all = (Number*)NewDoubles(3 * 2 * cells);
  Strip strip = {rows, all, all + cells, all + 2 * cells};
  for (int i = 0; i < kEdge; ++i) {
    if (i < kEdge / 2) strip.roots[i] = cexp(-2 * M_PI * I * i / kEdge);
    strip.reversed[i] = strip.reversed[i / 2] / 2 + i % 2 * kEdge / 2;
  }
  for (size_t i = 0; i < cells; ++i) strip.data[i] = Original(&strip, i);
  const double time = TimeWatchedSteps(Transform, &strip, kBatches, kTransforms);
  for (size_t i = 0; i < cells; ++i) CheckData(cabs(strip.data[i] - Original(&strip, i)) < 1e-9);
  free(all);
  return time;
}
