// Pieces pass in order from one rank to another, who both know their sizes. They go through shared
// memory, or with BARE_COPY=kernel straight from the sender's buffer.
#pragma once

#include <stddef.h>

enum { kTags = 6, kSharedPiece = 32 << 10 };

typedef struct Pipe Pipe;

void StartPipes(void);
Pipe* PipeTo(int rank, int tag);
Pipe* PipeFrom(int rank, int tag);

// The size of the next piece, with so many bytes left.
size_t PieceOf(size_t left);

// The writer's. The data must stay until AwaitTaken.
void Put(Pipe* pipe, const void* data, size_t bytes);
void AwaitTaken(void);
// The same through shared memory, in two steps.
void* RoomFor(Pipe* pipe, size_t bytes);
void Push(Pipe* pipe);

// The reader's. Peek returns where the next piece is, which may be `room`.
const void* Peek(Pipe* pipe, void* room, size_t bytes);
void Pop(Pipe* pipe);
void Take(Pipe* pipe, void* into, size_t bytes);
