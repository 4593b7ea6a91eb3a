// Messages of doubles, in one run, a stride apart or as the face of a grid. A send may wait for its
// receiver to wait, once it is more than a pipe's room ahead.
#include <string.h>

#include "bare.h"
#include "pipes.h"

enum { kMostTypes = 4, kMostReceives = 64 };

// Rows of `length` doubles. A face fits into one piece.
typedef struct {
  MPI_Datatype type;
  ptrdiff_t start, planes, plane_stride, rows, row_stride, length;
} Shape;

typedef struct {
  void* buffer;
  int count;
  const Shape* shape;
  Pipe* pipe;
} Receive;

static Shape shapes[kMostTypes];
static int shape_count;
static Receive receives[kMostReceives];
static int receive_count;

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

int MPI_Type_vector(int count, int blocklength, int stride, MPI_Datatype oldtype,
                    MPI_Datatype* newtype) {
  PMPI_Type_vector(count, blocklength, stride, oldtype, newtype);
  shapes[shape_count++] = (Shape){*newtype, 0, 1, 0, count, stride, blocklength};
  return MPI_SUCCESS;
}

// Null for plain doubles.
static const Shape* ShapeOf(MPI_Datatype type) {
  for (int i = 0; i < shape_count; ++i) {
    if (shapes[i].type == type) return &shapes[i];
  }
  return NULL;
}

static size_t PackedBytes(const Shape* shape) {
  return shape->planes * shape->rows * shape->length * sizeof(double);
}

static inline void Move(const Shape* shape, double* buffer, double* packed, int packs) {
  for (ptrdiff_t plane = 0; plane < shape->planes; ++plane) {
    double* row = buffer + shape->start + plane * shape->plane_stride;
    for (ptrdiff_t i = 0; i < shape->rows; ++i, row += shape->row_stride, packed += shape->length) {
      if (shape->length == 1) {
        *(packs ? packed : row) = *(packs ? row : packed);
      } else {
        memcpy(packs ? packed : row, packs ? row : packed, shape->length * sizeof(double));
      }
    }
  }
}

static void PutRun(Pipe* pipe, const char* data, int count) {
  size_t left = count * sizeof(double);
  do {
    const size_t piece = PieceOf(left);
    Put(pipe, data, piece);
    data += piece;
    left -= piece;
  } while (left != 0);
}

static void TakeRun(Pipe* pipe, char* into, int count) {
  size_t left = count * sizeof(double);
  do {
    const size_t piece = PieceOf(left);
    Take(pipe, into, piece);
    into += piece;
    left -= piece;
  } while (left != 0);
}

// Of single doubles, which fill whole pieces.
static inline void MoveVector(Pipe* pipe, const Shape* shape, double* typed, int packs) {
  enum { kInPiece = kSharedPiece / sizeof(double), kInLine = kLine / sizeof(double), kAhead = 128 };
  const ptrdiff_t stride = shape->row_stride;
  for (ptrdiff_t done = 0; done < shape->rows; done += kInPiece) {
    double* packed = packs ? RoomFor(pipe, kSharedPiece) : (double*)Peek(pipe, NULL, 0);
    for (const double* end = packed + kInPiece; packed < end;) {
      __builtin_prefetch(packed + kAhead);
#pragma GCC unroll 8
      for (int i = 0; i < kInLine; ++i, ++packed, typed += stride) {
        *(packs ? packed : typed) = *(packs ? typed : packed);
      }
    }
    packs ? Push(pipe) : Pop(pipe);
  }
}

int MPI_Send(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm) {
  (void)comm;
  const Shape* shape = ShapeOf(datatype);
  Pipe* pipe = PipeTo(dest, tag);
  shape != NULL ? MoveVector(pipe, shape, (double*)buf, 1) : PutRun(pipe, buf, count);
  AwaitTaken();
  return MPI_SUCCESS;
}

int MPI_Recv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status* status) {
  (void)comm, (void)status;
  const Shape* shape = ShapeOf(datatype);
  Pipe* pipe = PipeFrom(source, tag);
  shape != NULL ? MoveVector(pipe, shape, buf, 0) : TakeRun(pipe, buf, count);
  return MPI_SUCCESS;
}

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  (void)comm;
  *request = MPI_REQUEST_NULL;
  if (dest == MPI_PROC_NULL) return MPI_SUCCESS;
  Pipe* pipe = PipeTo(dest, tag);
  const Shape* shape = ShapeOf(datatype);
  if (shape == NULL) {
    PutRun(pipe, buf, count);
  } else {
    Move(shape, (double*)buf, RoomFor(pipe, PackedBytes(shape)), 1);
    Push(pipe);
  }
  return MPI_SUCCESS;
}

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request* request) {
  (void)comm;
  *request = MPI_REQUEST_NULL;
  if (source == MPI_PROC_NULL) return MPI_SUCCESS;
  receives[receive_count++] = (Receive){buf, count, ShapeOf(datatype), PipeFrom(source, tag)};
  return MPI_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the standard's signature.
int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status* array_of_statuses) {
  (void)count, (void)array_of_requests, (void)array_of_statuses;
  for (const Receive* receive = receives; receive_count > 0; ++receive, --receive_count) {
    if (receive->shape == NULL) {
      TakeRun(receive->pipe, receive->buffer, receive->count);
    } else {
      Move(receive->shape, receive->buffer, (double*)Peek(receive->pipe, NULL, 0), 0);
      Pop(receive->pipe);
    }
  }
  AwaitTaken();
  return MPI_SUCCESS;
}
