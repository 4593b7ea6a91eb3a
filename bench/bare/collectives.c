// Collectives of doubles among all ranks. Each block goes straight to where it is needed, a piece
// at a time, and every reduction is a sum.
#include <string.h>

#include "bare.h"
#include "pipes.h"

enum { kEveryone = -1, kNobody = -2, kSummedPiece = 256 << 10 };

// One rank's part. A side names one rank, everyone or nobody, and its blocks lie `stride` apart.
typedef struct {
  int to, from;
  const char* in;
  char* out;
  size_t in_stride, out_stride;
  int keeps_own, sums;
} Part;

static int Names(int side, int rank) { return side == kEveryone || side == rank; }
static size_t Bytes(int count) { return count * sizeof(double); }

static size_t SummedPieceOf(size_t left) {
  return PieceOf(left < kSummedPiece ? left : kSummedPiece);
}

static void TakeAndAdd(int from, const char* operand, char* sum, size_t bytes) {
  typedef double Pair __attribute__((vector_size(16), aligned(8)));
  static _Alignas(kLine) char room[kSummedPiece];
  const char* piece = Peek(PipeFrom(from, 0), operand == sum ? room : sum, bytes);
  size_t at = 0;
#pragma GCC unroll 4
  for (; at + sizeof(Pair) <= bytes; at += sizeof(Pair)) {
    *(Pair*)(sum + at) = *(const Pair*)(piece + at) + *(const Pair*)(operand + at);
  }
  if (at < bytes) *(double*)(sum + at) = *(const double*)(piece + at) + *(double*)(operand + at);
  Pop(PipeFrom(from, 0));
}

// The own block is copied in halves, while each of the two signals travels.
static void ExchangePiece(const Part* part, size_t at, size_t bytes) {
  for (int ahead = 1; ahead < rank_count; ++ahead) {
    const int to = (own_rank + ahead) % rank_count;
    if (Names(part->to, to)) Put(PipeTo(to, 0), part->in + to * part->in_stride + at, bytes);
  }
  const char* own_in = part->in + own_rank * part->in_stride + at;
  char* own_out = part->out + own_rank * part->out_stride + at;
  if (part->keeps_own) memcpy(own_out, own_in, bytes / 2);
  for (int back = 1; back < rank_count; ++back) {
    const int from = (own_rank + rank_count - back) % rank_count;
    if (!Names(part->from, from)) continue;
    if (part->sums) {
      TakeAndAdd(from, back == 1 ? own_in : own_out, own_out, bytes);
    } else {
      Take(PipeFrom(from, 0), part->out + from * part->out_stride + at, bytes);
    }
  }
  if (part->keeps_own) memcpy(own_out + bytes / 2, own_in + bytes / 2, bytes / 2);
  AwaitTaken();
}

static int Exchange(Part part, int count) {
  for (size_t at = 0, piece = 0; at < Bytes(count); at += piece) {
    piece = part.sums ? SummedPieceOf(Bytes(count) - at) : PieceOf(Bytes(count) - at);
    ExchangePiece(&part, at, piece);
  }
  return MPI_SUCCESS;
}

static Part FromRoot(int root, const void* in, void* out) {
  return own_rank == root ? (Part){kEveryone, kNobody, in, out} : (Part){kNobody, root, in, out};
}

static Part ToRoot(int root, const void* in, void* out) {
  return own_rank == root ? (Part){kNobody, kEveryone, in, out} : (Part){root, kNobody, in, out};
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm) {
  (void)datatype, (void)comm;
  return Exchange(FromRoot(root, buffer, buffer), count);
}

int MPI_Scatter(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  (void)sendtype, (void)recvcount, (void)recvtype, (void)comm;
  Part part = FromRoot(root, sendbuf, recvbuf);
  part.in_stride = Bytes(sendcount);
  part.keeps_own = own_rank == root;
  return Exchange(part, sendcount);
}

int MPI_Gather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
               int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm) {
  (void)sendtype, (void)recvcount, (void)recvtype, (void)comm;
  Part part = ToRoot(root, sendbuf, recvbuf);
  part.out_stride = Bytes(sendcount);
  part.keeps_own = own_rank == root;
  return Exchange(part, sendcount);
}

int MPI_Allgather(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  (void)sendtype, (void)recvcount, (void)recvtype, (void)comm;
  const size_t block = Bytes(sendcount);
  return Exchange((Part){kEveryone, kEveryone, sendbuf, recvbuf, 0, block, 1}, sendcount);
}

int MPI_Alltoall(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
                 int recvcount, MPI_Datatype recvtype, MPI_Comm comm) {
  (void)sendtype, (void)recvcount, (void)recvtype, (void)comm;
  const size_t block = Bytes(sendcount);
  return Exchange((Part){kEveryone, kEveryone, sendbuf, recvbuf, block, block, 1}, sendcount);
}

int MPI_Reduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
               int root, MPI_Comm comm) {
  (void)datatype, (void)op, (void)comm;
  Part part = ToRoot(root, sendbuf, recvbuf);
  part.sums = 1;
  return Exchange(part, count);
}

int MPI_Allreduce(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
  (void)datatype, (void)comm;
  if (count != 1) return Exchange((Part){kEveryone, kEveryone, sendbuf, recvbuf, .sums = 1}, count);
  *(double*)recvbuf = Meet(*(const double*)(sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf), op);
  return MPI_SUCCESS;
}

int MPI_Reduce_scatter_block(const void* sendbuf, void* recvbuf, int recvcount,
                             MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  (void)datatype, (void)op, (void)comm;
  const size_t block = Bytes(recvcount);
  return Exchange((Part){kEveryone, kEveryone, sendbuf, recvbuf, block, .sums = 1}, recvcount);
}

// Down a chain.
int MPI_Scan(const void* sendbuf, void* recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
             MPI_Comm comm) {
  (void)datatype, (void)op, (void)comm;
  for (size_t at = 0, piece = 0; at < Bytes(count); at += piece) {
    piece = SummedPieceOf(Bytes(count) - at);
    const char* in = (const char*)sendbuf + at;
    char* out = (char*)recvbuf + at;
    if (own_rank != 0) TakeAndAdd(own_rank - 1, in, out, piece);
    if (own_rank + 1 < rank_count) Put(PipeTo(own_rank + 1, 0), own_rank == 0 ? in : out, piece);
    if (own_rank == 0) memcpy(out, in, piece);
    AwaitTaken();
  }
  return MPI_SUCCESS;
}
