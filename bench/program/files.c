// Kernels for MPI-IO. The file is in the current folder, and stays in the page cache.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"

enum { kBlock = 512 / sizeof(double) };

typedef struct {
  MPI_File file;
  double* data;
  int count;
} Access;

static void WriteStep(void* state) {
  Access* access = state;
  access->data[0] += 1;
  MPI_File_write_at_all(access->file, 0, access->data, access->count, MPI_DOUBLE,
                        MPI_STATUS_IGNORE);
}

static MPI_File OpenInterleaved(void) {
  int pid = getpid();
  MPI_Bcast(&pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
  char name[64];
  snprintf(name, sizeof name, "mpibench-%d.dat", pid);
  MPI_File file;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, name,
                MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                MPI_INFO_NULL, &file);
  MPI_Datatype block;
  MPI_Datatype tile;
  MPI_Type_contiguous(kBlock, MPI_DOUBLE, &block);
  MPI_Type_create_resized(block, 0, sizeof(double) * kBlock * world_size, &tile);
  MPI_Type_commit(&tile);
  MPI_File_set_view(file, sizeof(double) * kBlock * world_rank, MPI_DOUBLE, tile, "native",
                    MPI_INFO_NULL);
  MPI_Type_free(&block);
  MPI_Type_free(&tile);
  return file;
}

// Each rank writes `bytes`, in blocks of 512 that take turns with those of the others.
static double CollectiveWrite(size_t bytes) {
  const size_t count = bytes / sizeof(double);
  Access access = {OpenInterleaved(), NewDoubles(count), (int)count};
  for (size_t i = 0; i < count; ++i) access.data[i] = (double)(i * world_size + world_rank);
  const double figure = TimePerStep(WriteStep, &access);

  double* found = NewDoubles(count);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_read_at(access.file, 0, found, access.count, MPI_DOUBLE, MPI_STATUS_IGNORE);
  CheckData(memcmp(found, access.data, bytes) == 0);
  MPI_File_close(&access.file);
  free(found);
  free(access.data);
  return figure;
}

const Kernel kFileKernels[] = {
    {"collective-write", CollectiveWrite},
    {NULL},
};
