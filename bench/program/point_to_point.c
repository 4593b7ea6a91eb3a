// Kernels that pass messages within pairs of ranks, all pairs at once. An odd rank out only waits.
#include <pthread.h>
#include <stdlib.h>

#include "kernel.h"

enum { kWindow = 64, kPostedReceives = 8192, kThreads = 8, kWindowsPerThread = 256 };
static const size_t kMostInWindow = 16 << 20;

static int IsFirst(void) { return world_rank % 2 == 0; }
static int Peer(void) { return world_rank ^ 1; }
static int HasPeer(void) { return Peer() < world_size; }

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
  const size_t count = bytes / sizeof(double);
  Ball ball = {NewDoubles(count * stride), count, stride, (int)count, MPI_DOUBLE, 0};
  for (size_t i = 0; IsFirst() && i < count; ++i) ball.data[i * stride] = (double)i;
  return ball;
}

static void CheckAndFreeBall(Ball* ball) {
  for (size_t i = 1; i + 1 < ball->count; ++i) CheckData(ball->data[i * ball->stride] == (double)i);
  free(ball->data);
}

static double* Last(const Ball* ball) {
  return ball->count == 0 ? ball->data : &ball->data[(ball->count - 1) * ball->stride];
}

static void Stamp(Ball* ball) { *ball->data = *Last(ball) = ++ball->trip; }

static void CheckStamp(Ball* ball) {
  ++ball->trip;
  CheckData(ball->count == 0 || (*ball->data == ball->trip && *Last(ball) == ball->trip));
}

static void RoundTrip(void* state) {
  Ball* ball = state;
  const int peer = Peer();
  for (int sender = 0; sender < 2 && HasPeer(); ++sender) {
    if (world_rank % 2 == sender) {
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
  NeedTwoRanks();
  Ball ball = NewBall(bytes, 1);
  const double time = TimeLeftAfterSleep(StartTransfer, CheckTransfer, &ball);
  CheckAndFreeBall(&ball);
  return time;
}

// Many messages to the second rank, each of `count` doubles, the first of which numbers it.
typedef struct {
  double* data;
  MPI_Request* requests;
  int messages, count;
  double sent;
  MPI_Comm comm;
} Burst;

static Burst NewBurst(int messages, size_t bytes, MPI_Comm comm) {
  const size_t count = bytes / sizeof(double);
  return (Burst){NewDoubles(messages * count),
                 calloc(messages, sizeof(MPI_Request)),
                 messages,
                 (int)count,
                 0,
                 comm};
}

static void FreeBurst(Burst* burst) {
  free(burst->requests);
  free(burst->data);
}

static double* Message(const Burst* burst, int i) { return burst->data + (size_t)i * burst->count; }

static void WaitAndCheck(Burst* burst) {
  MPI_Waitall(burst->messages, burst->requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < burst->messages && burst->count != 0; ++i) {
    CheckData(*Message(burst, i) == burst->sent + i);
  }
}

static void Window(void* state) {
  if (!HasPeer()) return;
  Burst* burst = state;
  const int peer = Peer();
  burst->sent += burst->messages;
  if (IsFirst()) {
    for (int i = 0; i < burst->messages; ++i) {
      *Message(burst, i) = burst->sent + i;
      MPI_Isend(Message(burst, i), burst->count, MPI_DOUBLE, peer, 0, burst->comm,
                &burst->requests[i]);
    }
    MPI_Waitall(burst->messages, burst->requests, MPI_STATUSES_IGNORE);
    MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, burst->comm, MPI_STATUS_IGNORE);
  } else {
    for (int i = 0; i < burst->messages; ++i) {
      MPI_Irecv(Message(burst, i), burst->count, MPI_DOUBLE, peer, 0, burst->comm,
                &burst->requests[i]);
    }
    WaitAndCheck(burst);
    MPI_Send(NULL, 0, MPI_BYTE, peer, 0, burst->comm);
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
  Burst burst = NewBurst(messages, bytes, MPI_COMM_WORLD);
  const double time = TimePerStep(step, &burst) / messages;
  FreeBurst(&burst);
  return time;
}

// For each message of a window, which the receiver acknowledges as a whole. Large messages have
// shorter windows.
static double MessageRate(size_t bytes) {
  int messages = kWindow;
  while (messages > 1 && messages * bytes > kMostInWindow) messages /= 2;
  return TimePerMessage(Window, messages, bytes);
}

// For each receive, the time to post it included.
static double Matching(size_t bytes) {
  NeedTwoRanks();
  return TimePerMessage(LastToFirst, kPostedReceives, bytes);
}

enum { kPending = 1000 };

static void TestInVain(void* requests) {
  int count = -1;
  int indices[kPending];
  MPI_Testsome(kPending, requests, &count, indices, MPI_STATUSES_IGNORE);
  CheckData(count == 0);
}

// A test of many receives, for none of which a message comes.
static double Testsome(size_t bytes) {
  (void)bytes;
  MPI_Request requests[kPending];
  for (int i = 0; i < kPending; ++i) {
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, i, MPI_COMM_SELF, &requests[i]);
  }
  const double figure = TimePerStep(TestInVain, requests);
  for (int i = 0; i < kPending; ++i) {
    MPI_Cancel(&requests[i]);
    MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  }
  return figure;
}

static void* RunWindows(void* burst) {
  for (int i = 0; i < kWindowsPerThread; ++i) Window(burst);
  return NULL;
}

static void RunThreads(void* state) {
  Burst* bursts = state;
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) {
    if (pthread_create(&threads[i], NULL, RunWindows, &bursts[i]) != 0) Fail("no more threads");
  }
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
}

// For each message, when each of 8 threads sends windows on a communicator of its own.
static double ThreadRate(size_t bytes) {
  Burst bursts[kThreads];
  for (int i = 0; i < kThreads; ++i) {
    bursts[i] = NewBurst(kWindow, bytes, MPI_COMM_NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &bursts[i].comm);
  }
  const double time = TimePerStep(RunThreads, bursts) / (kThreads * kWindowsPerThread * kWindow);
  for (int i = 0; i < kThreads; ++i) {
    MPI_Comm_free(&bursts[i].comm);
    FreeBurst(&bursts[i]);
  }
  return time;
}

const Kernel kPointToPointKernels[] = {
    {"pingpong", PingPong},         {"strided", StridedPingPong},
    {"rate", MessageRate},          {"matching", Matching},
    {"testsome", Testsome},         {"overlap-send", OverlappedSend},
    {"thread-rate", ThreadRate, 1}, {NULL},
};
