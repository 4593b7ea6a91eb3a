// Kernels for MPI-IO. The file is in the current folder, and stays in the page cache.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel.h"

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

static void WriteAloneStep(void* state) {
  Access* access = state;
  access->data[0] += 1;
  MPI_File_write_at(access->file, 0, access->data, access->count, MPI_DOUBLE, MPI_STATUS_IGNORE);
}

static void ReadStep(void* state) {
  Access* access = state;
  access->data[access->count - 1] = -1;
  MPI_File_read_at_all(access->file, 0, access->data, access->count, MPI_DOUBLE, MPI_STATUS_IGNORE);
  CheckData(access->data[access->count - 1] >= 0);
}

static MPI_File Open(void) {
  int pid = getpid();
  MPI_Bcast(&pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
  char name[64];
  snprintf(name, sizeof name, "mpibench-%d.dat", pid);
  MPI_File file;
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, name,
                MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                MPI_INFO_NULL, &file);
  return file;
}

// The ranks take turns in the file, with blocks of so many doubles.
static MPI_File OpenInTurns(int length) {
  MPI_File file = Open();
  MPI_Datatype block;
  MPI_Datatype tile;
  MPI_Type_contiguous(length, MPI_DOUBLE, &block);
  MPI_Type_create_resized(block, 0, sizeof(double) * length * world_size, &tile);
  MPI_Type_commit(&tile);
  MPI_File_set_view(file, sizeof(double) * length * world_rank, MPI_DOUBLE, tile, "native",
                    MPI_INFO_NULL);
  MPI_Type_free(&block);
  MPI_Type_free(&tile);
  return file;
}

// Each rank moves `bytes`, in blocks of `block_bytes`.
static double TimeAccess(void (*step)(void* state), size_t bytes, size_t block_bytes) {
  const size_t count = bytes / sizeof(double);
  Access access = {OpenInTurns((int)(block_bytes / sizeof(double))), NewDoubles(count), (int)count};
  for (size_t i = 0; i < count; ++i) access.data[i] = (double)(i * world_size + world_rank);
  WriteStep(&access);
  const double figure = TimePerStep(step, &access);

  double* found = NewDoubles(count);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_File_read_at(access.file, 0, found, access.count, MPI_DOUBLE, MPI_STATUS_IGNORE);
  CheckData(memcmp(found, access.data, bytes) == 0);
  MPI_File_close(&access.file);
  free(found);
  free(access.data);
  return figure;
}

static double CollectiveWrite(size_t bytes) { return TimeAccess(WriteStep, bytes, 512); }
static double StridedWrite(size_t bytes) { return TimeAccess(WriteAloneStep, bytes, 64); }
static double SlabWrite(size_t bytes) { return TimeAccess(WriteStep, bytes, bytes); }
static double SlabRead(size_t bytes) { return TimeAccess(ReadStep, bytes, bytes); }

typedef struct {
  Access access;
  MPI_Offset records;
} Log;

static void AppendStep(void* state) {
  Log* log = state;
  const Access* access = &log->access;
  access->data[0] += 1;
  MPI_File_write_shared(access->file, access->data, access->count, MPI_DOUBLE, MPI_STATUS_IGNORE);
  log->records += world_size;
}

// Each rank appends a record by the shared pointer.
static double SharedWrite(size_t bytes) {
  const size_t count = bytes / sizeof(double);
  Log log = {{Open(), NewDoubles(count), (int)count}, 0};
  const double figure = TimePerStep(AppendStep, &log);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Offset size = 0;
  MPI_File_get_size(log.access.file, &size);
  CheckData(size == log.records * (MPI_Offset)bytes);
  MPI_File_close(&log.access.file);
  free(log.access.data);
  return figure;
}

const Kernel kFileKernels[] = {
    {"collective-write", CollectiveWrite},
    {"strided-write", StridedWrite},
    {"shared-write", SharedWrite},
    {"slab-write", SlabWrite},
    {"slab-read", SlabRead},
    {NULL},
};
