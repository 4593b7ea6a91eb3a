#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include "pipes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bare.h"

enum { kSlots = 64, kRoom = 8 * kSharedPiece };

typedef struct {
  _Alignas(kLine) atomic_long number;
  const char* address;  // In the writer, or null.
  ptrdiff_t offset;     // Otherwise, from the pipe.
  char data[40];
} Slot;

struct Pipe {
  // The writer's.
  _Alignas(kLine) long written;
  long known_read;
  size_t stride, next_room;
  // The reader's, which the writer looks at only when it must.
  _Alignas(kLine) long taken;
  pid_t writer;
  _Alignas(kLine) atomic_long read;
  Slot slots[kSlots];
  char room[kRoom];
};

static Pipe (*pipes)[kMostRanks][kTags];
static int by_kernel;
static Pipe* untaken[kSlots];
static int untaken_count;

void StartPipes(void) {
  pipes = NewShared(rank_count * sizeof *pipes);
  for (int rank = 0; rank < rank_count; ++rank) {
    for (int tag = 0; tag < kTags; ++tag) PipeTo(rank, tag)->writer = getpid();
  }
  const char* copy = getenv("BARE_COPY");
  by_kernel = copy != NULL && strcmp(copy, "kernel") == 0;
}

Pipe* PipeTo(int rank, int tag) { return &pipes[own_rank][rank][tag]; }
Pipe* PipeFrom(int rank, int tag) { return &pipes[rank][own_rank][tag]; }

size_t PieceOf(size_t left) { return by_kernel || left < kSharedPiece ? left : kSharedPiece; }

// Waits until fewer than so many pieces are under way.
static Slot* NextSlot(Pipe* pipe, long most) {
  const long needed = pipe->written - most + 1;
  if (pipe->known_read < needed) pipe->known_read = AwaitCount(&pipe->read, needed);
  return &pipe->slots[pipe->written % kSlots];
}

void* RoomFor(Pipe* pipe, size_t bytes) {
  const size_t stride = (bytes + kLine - 1) / kLine * kLine;
  if (stride != pipe->stride) {
    NextSlot(pipe, 1);
    pipe->stride = stride;
    pipe->next_room = 0;
  }
  Slot* slot = NextSlot(pipe, stride > kRoom / kSlots ? (long)(kRoom / stride) : kSlots);
  char* room = slot->data;
  if (bytes > sizeof slot->data) {
    // The start of the room is likeliest to be in a cache.
    const int is_empty = stride > kRoom / kSlots && AwaitCount(&pipe->read, 0) == pipe->written;
    if (is_empty || pipe->next_room + stride > kRoom) pipe->next_room = 0;
    room = pipe->room + pipe->next_room;
    pipe->next_room += stride;
  }
  slot->address = NULL;
  slot->offset = room - (char*)pipe;
  return room;
}

void Push(Pipe* pipe) {
  Publish(&pipe->slots[pipe->written % kSlots].number, pipe->written + 1);
  ++pipe->written;
}

void Put(Pipe* pipe, const void* data, size_t bytes) {
  if (by_kernel && bytes != 0) {
    NextSlot(pipe, kSlots)->address = data;
    untaken[untaken_count++] = pipe;
  } else {
    void* room = RoomFor(pipe, bytes);
    if (bytes != 0) memcpy(room, data, bytes);
  }
  Push(pipe);
}

void AwaitTaken(void) {
  while (untaken_count > 0) NextSlot(untaken[--untaken_count], 1);
}

const void* Peek(Pipe* pipe, void* room, size_t bytes) {
  const Slot* slot = &pipe->slots[pipe->taken % kSlots];
  AwaitCount(&slot->number, pipe->taken + 1);
  if (slot->address == NULL) return (const char*)pipe + slot->offset;
  const struct iovec own = {room, bytes};
  const struct iovec theirs = {(char*)slot->address, bytes};
  process_vm_readv(pipe->writer, &own, 1, &theirs, 1, 0);
  return room;
}

void Pop(Pipe* pipe) { Publish(&pipe->read, ++pipe->taken); }

void Take(Pipe* pipe, void* into, size_t bytes) {
  const void* piece = Peek(pipe, into, bytes);
  if (piece != into && bytes != 0) memcpy(into, piece, bytes);
  Pop(pipe);
}
