// Loads the parts of the worker that a job on one node does without, since they take long to load.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace mpid::os {

// `file` is in the installation's folder of libraries, and is never closed. Throws
// std::runtime_error, which says that the job `needs` something.
template <typename Function>
Function* FunctionInPlugIn(const std::string& file, const char* name, const std::string& needs) {
  void* plug_in = dlopen(("$ORIGIN/../lib/" + file).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = plug_in != nullptr ? dlsym(plug_in, name) : nullptr;
  if (entry == nullptr) {
    throw std::runtime_error("a job on several nodes needs " + needs + ": " + dlerror());
  }
  return reinterpret_cast<Function*>(entry);
}

}  // namespace mpid::os
