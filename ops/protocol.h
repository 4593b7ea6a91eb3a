// The ways in which the data of a message moves once its envelope has been matched. A message that
// takes none of them is eager.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace mpid::ops {

enum class Protocol : uint8_t {
  kInPlace,    // One side sees the other's buffer, and makes a plain copy.
  kPipeline,   // The sender copies fragments into its queue, and the receiver copies them out.
  kCma,        // The receiver copies with process_vm_readv.
  kSharedCma,  // The same, while the sender may take a share with process_vm_writev.
};

inline constexpr std::array<std::string_view, 4> kProtocolNames = {"in_place", "pipeline", "cma",
                                                                   "shared_cma"};

}  // namespace mpid::ops
