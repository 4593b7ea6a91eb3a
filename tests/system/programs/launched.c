// A rank for the launcher's tests. Its arguments are steps, which it takes in order. "RANK=STEP" is
// for that rank alone.
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/check.h"

static int rank;

static void Identify(void) {
  char name[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  CHECK_OK(MPI_Get_processor_name(name, &length));
  int* app_number = NULL;
  int found = 0;
  CHECK_OK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app_number, &found));
  CHECK(found);
  printf("%d %d %d %s\n", rank, SizeOf(MPI_COMM_WORLD), *app_number, name);
}

static void Sum(void) {
  const int size = SizeOf(MPI_COMM_WORLD);
  int sum = 0;
  CHECK_OK(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
  CHECK_EQ(sum, size * (size - 1) / 2);
}

// Passes a message of repeated words to the next rank.
static void Ring(int bytes) {
  static const char kWords[] = "words of a message";
  char* out = malloc(2 * (size_t)bytes);
  char* in = out + bytes;
  for (int at = 0; at < bytes; ++at) out[at] = kWords[at % sizeof kWords];
  const int size = SizeOf(MPI_COMM_WORLD);
  CHECK_OK(MPI_Sendrecv(out, bytes, MPI_CHAR, (rank + 1) % size, 1, in, bytes, MPI_CHAR,
                        (rank + size - 1) % size, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  CHECK(memcmp(in, out, bytes) == 0);
  free(out);
}

static void Take(const char* step) {
  int number = 0;
  if (strcmp(step, "identify") == 0) {
    Identify();
  } else if (strcmp(step, "sum") == 0) {
    Sum();
  } else if (strcmp(step, "pid") == 0) {
    printf("%d\n", getpid());  // With no flush: the library sees to that.
  } else if (strcmp(step, "flush") == 0) {
    fflush(stdout);
  } else if (strcmp(step, "read") == 0) {
    getchar();
  } else if (strcmp(step, "hang") == 0) {
    MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    FAIL("received what nobody sent");
  } else if (strcmp(step, "stubborn") == 0) {
    signal(SIGTERM, SIG_IGN);
  } else if (strcmp(step, "childless") == 0) {
    CHECK(wait(NULL) < 0 && errno == ECHILD);
  } else if (strcmp(step, "finalize") == 0) {
    CHECK_OK(MPI_Finalize());
  } else if (strncmp(step, "ring:", 5) == 0) {
    Ring(atoi(step + 5));
  } else if (strncmp(step, "exit:", 5) == 0) {
    exit(atoi(step + 5));
  } else if (strncmp(step, "raise:", 6) == 0) {
    raise(atoi(step + 6));
  } else if (strncmp(step, "abort:", 6) == 0) {
    MPI_Abort(MPI_COMM_WORLD, atoi(step + 6));
  } else {
    FAIL("no step is called %s", step);
  }
}

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  rank = RankIn(MPI_COMM_WORLD);
  for (int index = 1; index < argc; ++index) {
    const char* equals = strchr(argv[index], '=');
    if (equals == NULL) {
      Take(argv[index]);
    } else if (atoi(argv[index]) == rank) {
      Take(equals + 1);
    }
  }
  return 0;
}
