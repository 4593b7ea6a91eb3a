// Finds the job's shared memory from outside libmpi.
#pragma once

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/check.h"

enum { kPage = 4096, kPagesSeen = 4096 };

static inline uint64_t* FindSegment(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[512];
  do {
    CHECK(fgets(line, sizeof line, maps) != NULL);
  } while (strstr(line, "mpid-segment") == NULL);
  fclose(maps);
  return (uint64_t*)strtoull(line, NULL, 16);
}

// Marks which of its first pages any process has touched, and returns their number.
static inline int FindPagesInUse(unsigned char in_use[kPagesSeen]) {
  CHECK_EQ(mincore(FindSegment(), (size_t)kPagesSeen * kPage, in_use), 0);
  int count = 0;
  for (int page = 0; page < kPagesSeen; ++page) count += in_use[page];
  return count;
}

// The memory that the engine's part takes.
static inline long SegmentBytes(void) {
  for (int fd = 3; fd < 100; ++fd) {
    char path[32];
    char name[64] = {0};
    struct stat status;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    if (readlink(path, name, sizeof name - 1) < 0 || !strstr(name, "mpid-segment")) continue;
    CHECK_EQ(fstat(fd, &status), 0);
    return status.st_blocks * 512;
  }
  FAIL("no descriptor is the segment");
}
