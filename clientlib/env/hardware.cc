#include "clientlib/env/hardware.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "clientlib/runtime/driver.h"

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

int32_t InstanceAt(Resource resource, int cpu) {
  const ops::Node& node = Driver().site().node();
  return static_cast<uint32_t>(cpu) < node.cpu_count ? node.cpu_places.get()[cpu][resource]
                                                     : ops::CpuPlace::kNone;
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
  const int32_t instance = InstanceAt(resource, allowed[0]);
  const auto is_inside = [=](int cpu) { return InstanceAt(resource, cpu) == instance; };
  if (instance == ops::CpuPlace::kNone || !std::ranges::all_of(allowed, is_inside))
    return std::nullopt;
  return instance;
}

RefPtr<Info> GetHwResourceInfo() {
  RefPtr<Info> info = MakeRef<Info>();
  for (const Resource resource : kResources) {
    if (InstanceAt(resource, sched_getcpu()) == ops::CpuPlace::kNone) continue;
    info->Set(NameOf(resource), InstanceOf(resource) ? "true" : "false");
  }
  return info;
}

}  // namespace mpid::lib
