#include "clientlib/env/hardware.h"

#include <glob.h>
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "clientlib/core/read_file.h"

namespace mpid::lib {
namespace {

constexpr std::string_view kScheme = "hwloc://";
constexpr char kNames[][12] = {"Machine", "Package", "NUMANode", "L3Cache",
                               "L2Cache", "L1Cache", "Core",     "PU"};

// Ascending.
using Cpus = std::vector<int>;

Cpus AllowedCpus() {
  std::array<cpu_set_t, 16> set{};
  sched_getaffinity(0, sizeof set, set.data());
  Cpus cpus;
  for (size_t cpu = 0; cpu < sizeof set * 8; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof set, set.data())) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

// From a file that says something like "0-3,8".
Cpus ReadCpuList(const std::string& path) {
  std::string text = ReadFile(path);
  Cpus cpus;
  for (char* next = text.data(); *next >= '0' && *next <= '9'; next += *next == ',' ? 1 : 0) {
    const long first = std::strtol(next, &next, 10);
    const long last = *next == '-' ? std::strtol(next + 1, &next, 10) : first;
    for (long cpu = first; cpu <= last; ++cpu) cpus.push_back(static_cast<int>(cpu));
  }
  return cpus;
}

std::vector<std::string> Matches(const std::string& pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

Cpus SharingCache(const std::string& cpu_folder, char level) {
  for (const std::string& cache : Matches(cpu_folder + "/cache/index*")) {
    if (ReadFile(cache + "/level").starts_with(level)) {
      return ReadCpuList(cache + "/shared_cpu_list");
    }
  }
  return {};
}

// The CPUs in the same instance as `cpu`; none if the machine has no such resource.
Cpus Sharing(Resource resource, int cpu) {
  const std::string folder = "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
  switch (resource) {
    case Resource::kMachine:
      return AllowedCpus();
    case Resource::kPackage:
      return ReadCpuList(folder + "/topology/core_siblings_list");
    case Resource::kNumaNode: {
      const std::vector<std::string> lists = Matches(folder + "/node*/cpulist");
      return lists.empty() ? Cpus() : ReadCpuList(lists[0]);
    }
    case Resource::kL3:
      return SharingCache(folder, '3');
    case Resource::kL2:
      return SharingCache(folder, '2');
    case Resource::kL1:
      return SharingCache(folder, '1');
    case Resource::kCore:
      return ReadCpuList(folder + "/topology/thread_siblings_list");
    case Resource::kThread:
      break;
  }
  return {cpu};
}

}  // namespace

std::string NameOf(Resource resource) {
  return std::string(kScheme) + kNames[static_cast<size_t>(resource)];
}

std::optional<Resource> ResourceNamed(std::string_view name) {
  if (name == "mpi_shared_memory") return Resource::kMachine;
  if (name.starts_with(kScheme)) name.remove_prefix(kScheme.size());
  for (const Resource resource : kResources) {
    if (EqualIgnoringCase(name, kNames[static_cast<size_t>(resource)])) return resource;
  }
  if (EqualIgnoringCase(name, "Socket")) return Resource::kPackage;
  if (EqualIgnoringCase(name, "hwthread")) return Resource::kThread;
  return std::nullopt;
}

std::optional<int> InstanceOf(Resource resource) {
  if (resource == Resource::kMachine) return 0;
  const Cpus allowed = AllowedCpus();
  if (allowed.empty()) return std::nullopt;
  const Cpus instance = Sharing(resource, allowed[0]);
  if (!std::includes(instance.begin(), instance.end(), allowed.begin(), allowed.end())) {
    return std::nullopt;
  }
  return instance[0];
}

RefPtr<Info> GetHwResourceInfo() {
  RefPtr<Info> info = MakeRef<Info>();
  for (const Resource resource : kResources) {
    if (Sharing(resource, sched_getcpu()).empty()) continue;
    info->Set(NameOf(resource), InstanceOf(resource) ? "true" : "false");
  }
  return info;
}

}  // namespace mpid::lib
