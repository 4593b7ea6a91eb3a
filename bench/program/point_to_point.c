// Kernels that pass messages between two ranks.
#include <stdlib.h>

#include "kernel.h"

enum { kWindow = 64, kPostedReceives = 8192 };

// A message of `count` doubles that lie `stride` apart. Double i holds i, but the first and last
// hold the number of the trip, so that each trip can be checked without reading all of it.
typedef struct {
  double* data;
  size_t count, stride;
  int elements;
  MPI_Datatype type;
  double trip;
} Ball;

static void NeedTwoRanks(void) {
  if (world_size != 2) Fail("this kernel takes 2 ranks");
}

static Ball NewBall(size_t bytes, size_t stride) {
  NeedTwoRanks();
  const size_t count = bytes / sizeof(double);
  Ball ball = {NewDoubles(count * stride), count, stride, (int)count, MPI_DOUBLE, 0};
  for (size_t i = 0; world_rank == 0 && i < count; ++i) ball.data[i * stride] = (double)i;
  return ball;
}

static void CheckAndFreeBall(Ball* ball) {
  for (size_t i = 1; i + 1 < ball->count; ++i) CheckData(ball->data[i * ball->stride] == (double)i);
  free(ball->data);
}

static double* Last(const Ball* ball) { return &ball->data[(ball->count - 1) * ball->stride]; }

static void Stamp(Ball* ball) { *ball->data = *Last(ball) = ++ball->trip; }

static void CheckStamp(Ball* ball) {
  ++ball->trip;
  CheckData(*ball->data == ball->trip && *Last(ball) == ball->trip);
}

static void RoundTrip(void* state) {
  Ball* ball = state;
  const int peer = 1 - world_rank;
  for (int sender = 0; sender < 2; ++sender) {
    if (world_rank == sender) {
      Stamp(ball);
      MPI_Send(ball->data, ball->elements, ball->type, peer, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(ball->data, ball->elements, ball->type, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CheckStamp(ball);
    }
  }
}

// One way. Each rank sends back the buffer that it has just received.
static double PingPong(size_t bytes) {
  Ball ball = NewBall(bytes, 1);
  const double time = TimePerStep(RoundTrip, &ball) / 2;
  CheckAndFreeBall(&ball);
  return time;
}

// `bytes` travel, from every other double of a buffer twice as long.
static double StridedPingPong(size_t bytes) {
  Ball ball = NewBall(bytes, 2);
  MPI_Type_vector(ball.elements, 1, 2, MPI_DOUBLE, &ball.type);
  MPI_Type_commit(&ball.type);
  ball.elements = 1;
  const double time = TimePerStep(RoundTrip, &ball) / 2;
  MPI_Type_free(&ball.type);
  CheckAndFreeBall(&ball);
  return time;
}

static MPI_Request StartTransfer(void* state) {
  Ball* ball = state;
  MPI_Request request;
  if (world_rank == 0) {
    Stamp(ball);
    MPI_Isend(ball->data, ball->elements, ball->type, 1, 0, MPI_COMM_WORLD, &request);
  } else {
    MPI_Irecv(ball->data, ball->elements, ball->type, 0, 0, MPI_COMM_WORLD, &request);
  }
  return request;
}

static void CheckTransfer(void* state) {
  if (world_rank == 1) CheckStamp(state);
}

static double OverlappedSend(size_t bytes) {
  Ball ball = NewBall(bytes, 1);
  const double time = TimeLeftAfterSleep(StartTransfer, CheckTransfer, &ball);
  CheckAndFreeBall(&ball);
  return time;
}

// Many messages from rank 0 to rank 1, each of `count` doubles, the first of which numbers it.
typedef struct {
  double* data;
  MPI_Request* requests;
  int messages, count;
  double sent;
} Burst;

static double* Message(const Burst* burst, int i) { return burst->data + (size_t)i * burst->count; }

static void WaitAndCheck(Burst* burst) {
  MPI_Waitall(burst->messages, burst->requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < burst->messages; ++i) CheckData(*Message(burst, i) == burst->sent + i);
}

static void Window(void* state) {
  Burst* burst = state;
  burst->sent += burst->messages;
  for (int i = 0; i < burst->messages; ++i) {
    double* message = Message(burst, i);
    if (world_rank == 0) {
      *message = burst->sent + i;
      MPI_Isend(message, burst->count, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &burst->requests[i]);
    } else {
      MPI_Irecv(message, burst->count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &burst->requests[i]);
    }
  }
  if (world_rank == 0) {
    MPI_Waitall(burst->messages, burst->requests, MPI_STATUSES_IGNORE);
    MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    WaitAndCheck(burst);
    MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  }
}

static void LastToFirst(void* state) {
  Burst* burst = state;
  burst->sent += burst->messages;
  if (world_rank == 0) {
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = burst->messages - 1; i >= 0; --i) {
      *Message(burst, i) = burst->sent + i;
      MPI_Send(Message(burst, i), burst->count, MPI_DOUBLE, 1, i, MPI_COMM_WORLD);
    }
  } else {
    for (int i = 0; i < burst->messages; ++i) {
      MPI_Irecv(Message(burst, i), burst->count, MPI_DOUBLE, 0, i, MPI_COMM_WORLD,
                &burst->requests[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    WaitAndCheck(burst);
  }
}

static double TimePerMessage(void (*step)(void*), int messages, size_t bytes) {
  NeedTwoRanks();
  const size_t count = bytes / sizeof(double);
  Burst burst = {NewDoubles(messages * count), calloc(messages, sizeof(MPI_Request)), messages,
                 (int)count, 0};
  const double time = TimePerStep(step, &burst) / messages;
  free(burst.requests);
  free(burst.data);
  return time;
}

// For each message of a window, which the receiver acknowledges as a whole.
static double MessageRate(size_t bytes) { return TimePerMessage(Window, kWindow, bytes); }

// For each receive, the time to post it included.
static double Matching(size_t bytes) { return TimePerMessage(LastToFirst, kPostedReceives, bytes); }

const Kernel kPointToPointKernels[] = {
    {"pingpong", PingPong}, {"strided", StridedPingPong},     {"rate", MessageRate},
    {"matching", Matching}, {"overlap-send", OverlappedSend}, {NULL, NULL},
};
