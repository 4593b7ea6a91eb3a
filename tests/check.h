// Checks for MPI test programs, in C or C++. One that fails says where and why, and ends the rank
// with status 1, which ends the job.
#pragma once

#include <mpi.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// Fails with a message in the manner of printf.
#define FAIL(...) CheckFailed(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
// For integers and handles.
#define CHECK_EQ(actual, expected) \
  CheckEqual(__FILE__, __LINE__, #actual, (long long)(actual), (long long)(expected))
#define CHECK_OK(call) CheckEqual(__FILE__, __LINE__, #call, (call), MPI_SUCCESS)
// The call returns an error of this class. It needs MPI_ERRORS_RETURN.
#define CHECK_CLASS(call, error_class) \
  CheckEqual(__FILE__, __LINE__, "the class of " #call, ErrorClass(call), (error_class))

__attribute__((noreturn, format(printf, 3, 4))) static inline void CheckFailed(const char* file,
                                                                               int line,
                                                                               const char* format,
                                                                               ...) {
  const char* rank = getenv("PMI_RANK");
  fprintf(stderr, "%s:%d: rank %s: ", file, line, rank ? rank : "0");
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  fflush(stdout);
  _Exit(1);
}

static inline void CheckEqual(const char* file, int line, const char* text, long long actual,
                              long long expected) {
  if (actual != expected) CheckFailed(file, line, "%s is %lld, not %lld", text, actual, expected);
}

static inline int ErrorClass(int code) {
  int error_class = MPI_SUCCESS;
  CHECK_OK(MPI_Error_class(code, &error_class));
  return error_class;
}

static inline int RankIn(MPI_Comm comm) {
  int rank = -1;
  CHECK_OK(MPI_Comm_rank(comm, &rank));
  return rank;
}

static inline int SizeOf(MPI_Comm comm) {
  int size = -1;
  CHECK_OK(MPI_Comm_size(comm, &size));
  return size;
}

// A number below `bound`. Ranks that start from the same `*seed` draw the same numbers.
static inline uint32_t RandomBelow(uint64_t* seed, uint32_t bound) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)((*seed >> 32) * bound >> 32);
}
