#include "clientlib/env/inquiry.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <ctime>
#include <string>

#include "clientlib/core/error.h"
#include "clientlib/core/read_file.h"
#include "clientlib/env/lam_attributes.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

double Seconds(const timespec& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

}  // namespace

[[gnu::hot]] double Wtime() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return Seconds(now);
}

double Wtick() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC, &resolution);
  return Seconds(resolution);
}

std::optional<int> PredefinedAttribute(NamedKeyval key) {
  switch (key) {
    case NamedKeyval::kTagUb:
      return kLargestTag;
    case NamedKeyval::kHost:
      return kProcNull;
    case NamedKeyval::kIo:
      return kAnySource;
    case NamedKeyval::kWtimeIsGlobal:
      return 0;
    case NamedKeyval::kUniverseSize:
      return Job().universe_size();
    case NamedKeyval::kAppnum:
      return Job().app_number();
    default:
      return LamAttribute(key);
  }
}

void DescribeProcess(Info& info) {
  const auto set = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) info.Set(key, value.substr(0, Info::kLongestValue));
  };
  std::string words = ReadFile("/proc/self/cmdline");
  if (words.ends_with('\0')) words.pop_back();
  const size_t command_size = std::strlen(words.c_str());
  std::replace(words.begin(), words.end(), '\0', ' ');
  set("command", words.substr(0, command_size));
  set("argv", words.erase(0, command_size + 1));
  if (std::array<char, PATH_MAX> folder; getcwd(folder.data(), folder.size()) != nullptr) {
    set("wdir", folder.data());
  }
  if (utsname system{}; uname(&system) == 0) set("arch", system.machine);
  set("mpi_initial_errhandler", "mpi_errors_are_fatal");
  set(kMemoryKindsKey, kMemoryKinds);
}

std::string_view NameOf(ThreadLevel level) {
  static constexpr char kNames[][24] = {"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED",
                                        "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"};
  return kNames[static_cast<size_t>(level)];
}

RefPtr<Info> AbiGetFortranInfo() {
  RefPtr<Info> info = MakeRef<Info>();
  for (const char* key : {"mpi_logical_size", "mpi_integer_size", "mpi_real_size"}) {
    info->Set(key, "4");
  }
  info->Set("mpi_double_precision_size", "8");
  const auto support = [&](const std::string& type, int smallest, int largest) {
    for (int size = smallest; size <= largest; size *= 2) {
      info->Set("mpi_" + type + std::to_string(size) + "_supported", "true");
    }
  };
  support("logical", 1, 16);
  support("integer", 1, 16);
  support("real", 2, 16);
  support("complex", 4, 32);
  info->Set("mpi_double_complex_supported", "true");
  return info;
}

void AbiGetFortranBooleans(int size, void* true_value, void* false_value) {
  if (size < 1 || size > 16 || (size & (size - 1)) != 0) {
    Fail(ErrorClass::kArg, "logical_size is %d; it must be 1, 2, 4, 8 or 16", size);
  }
  if (true_value == nullptr || false_value == nullptr) {
    Fail(ErrorClass::kArg, "logical_true or logical_false is a null pointer");
  }
  std::memset(false_value, 0, size);
  std::memset(true_value, 0, size);
  *static_cast<uint8_t*>(true_value) = 1;
}

void RefuseFortranSettings() {
  Fail(ErrorClass::kAbi, "this library's Fortran types are fixed; the get call gives them");
}

}  // namespace mpid::lib
