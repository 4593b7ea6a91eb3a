// What `mpiexec --preload` gives the dynamic loader, as an auditor (see rtld-audit(7)): whenever a
// process asks for an MPI library that this installation has too, it gets this one, whatever its
// RPATH says. LD_PRELOAD would load one ABI into every process, before it is known which a program
// wants, and cannot name a folder with a space in it.
//
// It uses no C library. An auditor would get a second copy, which valgrind takes for the first.
#define _GNU_SOURCE
#include <link.h>
#include <linux/limits.h>
#include <stddef.h>

static const char kLibraries[][24] = {
    "libmpi.so.12",    "libmpich.so.12",    "libmpifort.so.12", "libmpichfort.so.12",
    "libmpicxx.so.12", "libmpichcxx.so.12", "libmpi_abi.so.1",
};

// This file's folder, and then the latest name. The loader holds its lock while it asks, and is
// done with the answer before it asks again.
static char answer[PATH_MAX + sizeof kLibraries[0]];
static size_t folder_length;

// What follows `prefix` in `text`, or null if that does not start with it.
static const char* After(const char* text, const char* prefix) {
  for (; *prefix != '\0'; ++prefix, ++text) {
    if (*text != *prefix) return NULL;
  }
  return text;
}

// `auditors` is a list of paths, between colons.
static void FindOwnFolderIn(const char* auditors) {
  size_t length = 0;
  for (const char* at = auditors; *at != '\0' && length < PATH_MAX; ++at) {
    answer[length] = *at;
    length = *at == ':' ? 0 : length + 1;
    if (After(at, "/libmpid-preload.so") != NULL) {
      folder_length = length;
      return;
    }
  }
}

// glibc gives constructors the arguments of main.
__attribute__((constructor)) static void FindOwnFolder(int argc, char** argv, char** environment) {
  (void)argc;
  (void)argv;
  for (; *environment != NULL && folder_length == 0; ++environment) {
    const char* auditors = After(*environment, "LD_AUDIT=");
    if (auditors != NULL) FindOwnFolderIn(auditors);
  }
}

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter)
__attribute__((visibility("default"))) unsigned la_version(unsigned version) { return version; }

__attribute__((visibility("default"))) char* la_objsearch(const char* name, uintptr_t* cookie,
                                                          unsigned flag) {
  (void)cookie;
  if (flag != LA_SER_ORIG || folder_length == 0) return (char*)name;
  const char* file = name;
  for (const char* at = name; *at != '\0'; ++at) {
    if (*at == '/') file = at + 1;
  }
  for (size_t index = 0; index < sizeof kLibraries / sizeof kLibraries[0]; ++index) {
    // A longer name is one release of it, as libmpi.so.12.6.1 is.
    const char* rest = After(file, kLibraries[index]);
    if (rest == NULL || (*rest != '\0' && *rest != '.')) continue;
    for (size_t at = 0; at < sizeof kLibraries[index]; ++at) {
      answer[folder_length + at] = kLibraries[index][at];
    }
    return answer;
  }
  return (char*)name;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
