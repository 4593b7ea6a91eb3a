// Which parts of the machine this process is confined to, from its CPU set and the node's profile.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "clientlib/core/info.h"
#include "ops/profile.h"

namespace mpid::lib {

using ops::Resource;

// From the largest to the smallest.
inline constexpr std::array kResources = {
    Resource::kMachine, Resource::kPackage, Resource::kNumaNode, Resource::kL3,
    Resource::kL2,      Resource::kL1,      Resource::kCore,     Resource::kThread};

// The names are those that programs know from hwloc, such as "hwloc://Core". Reading one ignores
// case, and the scheme may be left out.
std::string NameOf(Resource resource);
std::optional<Resource> ResourceNamed(std::string_view name);

// A number for the one instance on this node that holds all of this process's CPUs, if one does.
std::optional<int> InstanceOf(Resource resource);

// For each resource that the machine has, whether the process is confined to one.
RefPtr<Info> GetHwResourceInfo();

}  // namespace mpid::lib
