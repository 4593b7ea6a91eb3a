// Kernels that build and pack datatypes, and send nothing.
#include <stdlib.h>

#include "kernel.h"

typedef struct {
  int blocks;
  int* lengths;
  int* starts;
} Index;

static void BuildStep(void* state) {
  const Index* index = state;
  MPI_Datatype type;
  MPI_Type_indexed(index->blocks, index->lengths, index->starts, MPI_DOUBLE, &type);
  MPI_Type_commit(&type);
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(type, &lower, &extent);
  const int last = index->blocks - 1;
  CheckData(extent == (MPI_Aint)sizeof(double) * (index->starts[last] + index->lengths[last]));
  MPI_Type_free(&type);
}

// Builds, commits and frees a type with an irregular block for each 8 of `bytes`.
static double IndexedType(size_t bytes) {
  const size_t blocks = bytes / sizeof(double) + (bytes == 0);
  Index index = {(int)blocks, calloc(blocks, sizeof(int)), calloc(blocks, sizeof(int))};
  if (index.lengths == NULL || index.starts == NULL) Fail("out of memory");
  unsigned seed = 1;
  for (int i = 0, start = 0; i < index.blocks; ++i) {
    index.starts[i] = start;
    index.lengths[i] = 1 + rand_r(&seed) % 4;
    start += index.lengths[i] + 1 + rand_r(&seed) % 3;
  }
  const double figure = TimePerStep(BuildStep, &index);
  free(index.lengths);
  free(index.starts);
  return figure;
}

typedef struct {
  int count;
  double* native;
  double* external;
  double* back;
} Conversion;

static void ConvertStep(void* state) {
  const Conversion* it = state;
  const MPI_Aint bytes = (MPI_Aint)sizeof(double) * it->count;
  it->native[it->count - 1] += 1;
  MPI_Aint position = 0;
  MPI_Pack_external("external32", it->native, it->count, MPI_DOUBLE, it->external, bytes,
                    &position);
  position = 0;
  MPI_Unpack_external("external32", it->external, bytes, &position, it->back, it->count,
                      MPI_DOUBLE);
  CheckData(it->back[it->count - 1] == it->native[it->count - 1]);
}

static double External32(size_t bytes) {
  const size_t count = bytes / sizeof(double) + (bytes == 0);
  Conversion it = {(int)count, NewDoubles(count), NewDoubles(count), NewDoubles(count)};
  const double figure = TimePerStep(ConvertStep, &it);
  free(it.native);
  free(it.external);
  free(it.back);
  return figure;
}

const Kernel kDatatypeKernels[] = {
    {"indexed-type", IndexedType},
    {"external32", External32},
    {NULL},
};
