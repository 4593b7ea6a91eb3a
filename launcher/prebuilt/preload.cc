// What `mpiexec --preload` gives the dynamic loader, as an auditor (see rtld-audit(7)): whenever a
// process asks for an MPI library that this installation has too, it gets this one, whatever its
// RPATH says.
//
// LD_PRELOAD would load one ABI into every process, before it is known which a program wants, and
// cannot name a folder with a space in it.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstring>

namespace {

const char* FileName(const char* path) {
  const char* slash = strrchr(path, '/');
  return slash == nullptr ? path : slash + 1;
}

// A name without a version, such as libmpi.so, says nothing of the ABI.
bool NamesMpiAbi(const char* file) {
  return strncmp(file, "libmpi", strlen("libmpi")) == 0 && strstr(file, ".so.") != nullptr;
}

// The loader holds its lock while it asks, and is done with the answer before it asks again.
char answer[PATH_MAX];
const char* own_path = "";

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] unsigned la_version(unsigned loaders_version) {
  Dl_info self{};
  if (dladdr(answer, &self) == 0) return 0;
  own_path = self.dli_fname;
  return loaders_version;
}

extern "C" [[gnu::visibility("default")]] char* la_objsearch(const char* name,
                                                             uintptr_t* /*cookie*/, unsigned step) {
  if (step == LA_SER_ORIG && NamesMpiAbi(FileName(name))) {
    const auto folder = static_cast<int>(FileName(own_path) - own_path);
    snprintf(answer, sizeof answer, "%.*s%s", folder, own_path, FileName(name));
    if (access(answer, F_OK) == 0) return answer;
  }
  return const_cast<char*>(name);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
