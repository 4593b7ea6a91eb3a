// Halo exchanges of doubles. Each pair of ranks has two boxes for each tag, and uses them in turn:
// neighbours are never more than one exchange apart.
#include <string.h>

#include "bare.h"

enum { kTags = 6, kMostDoubles = 4096, kMostTypes = 4 };

typedef struct {
  Counter number;
  double data[kMostDoubles];
} Box;

// Rows of `length` doubles.
typedef struct {
  MPI_Datatype type;
  ptrdiff_t start, planes, plane_stride, rows, row_stride, length;
} Shape;

typedef struct {
  double* buffer;
  Shape shape;
  const Box* box;
  long number;
} Receive;

static Box (*boxes)[kMostRanks][kTags][2];
static long sent[kMostRanks][kTags];
static long posted[kMostRanks][kTags];
static Shape shapes[kMostTypes];
static int shape_count;
static Receive receives[kTags];
static int receive_count;

void StartMessages(void) { boxes = NewShared(rank_count * sizeof *boxes); }

int MPI_Type_create_subarray(int ndims, const int sizes[], const int subsizes[], const int starts[],
                             int order, MPI_Datatype oldtype, MPI_Datatype* newtype) {
  PMPI_Type_create_subarray(ndims, sizes, subsizes, starts, order, oldtype, newtype);
  const ptrdiff_t row = sizes[2];
  const ptrdiff_t plane = row * sizes[1];
  const ptrdiff_t start = starts[0] * plane + starts[1] * row + starts[2];
  shapes[shape_count++] =
      (Shape){*newtype, start, subsizes[0], plane, subsizes[1], row, subsizes[2]};
  return MPI_SUCCESS;
}

static Shape ShapeOf(int count, MPI_Datatype type) {
  for (int i = 0; i < shape_count; ++i) {
    if (shapes[i].type == type) return shapes[i];
  }
  return (Shape){.planes = 1, .rows = 1, .length = count};
}

static inline void Move(Shape shape, double* buffer, double* packed, int packs) {
  for (ptrdiff_t plane = 0; plane < shape.planes; ++plane) {
    double* row = buffer + shape.start + plane * shape.plane_stride;
    for (ptrdiff_t i = 0; i < shape.rows; ++i, row += shape.row_stride, packed += shape.length) {
      if (shape.length == 1) {
        *(packs ? packed : row) = *(packs ? row : packed);
      } else {
        memcpy(packs ? packed : row, packs ? row : packed, shape.length * sizeof(double));
      }
    }
  }
}

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  (void)comm;
  *request = MPI_REQUEST_NULL;
  if (dest == MPI_PROC_NULL) return MPI_SUCCESS;
  const long number = ++sent[dest][tag];
  Box* box = &boxes[own_rank][dest][tag][number % 2];
  Move(ShapeOf(count, datatype), (double*)buf, box->data, 1);
  Publish(&box->number.value, number);
  return MPI_SUCCESS;
}

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request* request) {
  (void)comm;
  *request = MPI_REQUEST_NULL;
  if (source == MPI_PROC_NULL) return MPI_SUCCESS;
  const long number = ++posted[source][tag];
  receives[receive_count++] =
      (Receive){buf, ShapeOf(count, datatype), &boxes[source][own_rank][tag][number % 2], number};
  return MPI_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the standard's signature.
int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status* array_of_statuses) {
  (void)count, (void)array_of_requests, (void)array_of_statuses;
  for (const Receive* receive = receives; receive_count > 0; ++receive, --receive_count) {
    AwaitCount(&receive->box->number.value, receive->number);
    Move(receive->shape, receive->buffer, (double*)receive->box->data, 0);
  }
  return MPI_SUCCESS;
}
