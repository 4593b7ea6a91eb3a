// The object behind an MPI_Win: its making, its memory and its properties.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "clientlib/comm/comm.h"
#include "clientlib/core/attributes.h"
#include "clientlib/core/info.h"
#include "clientlib/rma/epochs.h"
#include "clientlib/rma/traffic.h"
#include "ops/engine/valgrind.h"
#include "ops/rma/window.h"

namespace mpid::lib {

enum class WindowFlavor : uint8_t { kCreate, kAllocate, kDynamic, kShared };

class Window final : public ErrorSource {
 public:
  static constexpr HandleKind kKind = HandleKind::kWin;

  // One rank's memory, as all ranks know it.
  struct Part {
    uint64_t window = 0;   // Its ops::Window; 0 if the rank could not get memory.
    uint64_t address = 0;  // As Buffer::address.
    int64_t size = 0;
    int64_t unit = 1;  // Of displacements.
    ops::Space space = ops::Space::kRank;
    // Where this rank may load and store it, or null. Accesses do so only in assisted mode.
    std::byte* in_reach = nullptr;
  };

  // Collective. `base` is for WindowFlavor::kCreate.
  static RefPtr<Window> Create(WindowFlavor flavor, void* base, int64_t size, int64_t unit,
                               const Info* info, Comm& comm);
  void Free();

  void Attach(void* base, int64_t size);
  void Detach(const void* base);
  // For kProcNull, of the first rank that has memory, in reach or not. A part that is out of reach
  // is given as empty.
  void QueryShared(int rank, int64_t& size, int64_t& unit, void*& base) const;

  // For calls after which the program may read what others have written.
  void NoteSynchronized() const {
    if (ops::valgrind::running) [[unlikely]] {
      TellValgrind();
    }
  }

  Comm& comm() const { return *comm_; }
  int size() const { return size_; }
  const Part& part(int rank) const { return parts_[static_cast<size_t>(rank)]; }
  const Part& own_part() const { return part(comm_->rank()); }
  bool IsRemote(int rank) const;
  const std::vector<int>& ranks_on_node() const { return ranks_on_node_; }
  WindowFlavor flavor() const { return flavor_; }
  void* base() const { return base_; }
  bool loads_and_stores() const { return loads_and_stores_; }

  // Where this rank itself accesses `bytes` at a displacement. Null if it does not, or if they are
  // out of range.
  [[gnu::always_inline]] std::byte* DirectAddress(int rank, int64_t displacement,
                                                  uint64_t bytes) const {
    if (rank < 0 || !loads_and_stores_) return nullptr;
    const Part& target = part(rank);
    uint64_t offset = 0;
    uint64_t end = 0;
    if (target.in_reach == nullptr || __builtin_mul_overflow(displacement, target.unit, &offset) ||
        __builtin_add_overflow(offset, bytes, &end) || end > static_cast<uint64_t>(target.size)) {
      return nullptr;
    }
    return target.in_reach + offset;
  }

  // Whether this rank may update a part that is in its reach by atomic instructions.
  bool TakesAtomics(int rank) const {
    // Pairs with the store by the holder of that rank's baton.
    return is_on_one_node_ ||
           shm::Ref<ops::Window>(part(rank).window)->takes_atomics.load(std::memory_order_acquire);
  }

  Epochs& epochs() { return epochs_; }
  Traffic& traffic() { return traffic_; }
  Attributes& attributes() { return attributes_; }

  void SetHints(const Info* info);
  RefPtr<Info> Hints() const;
  const std::string& name() const { return name_; }
  void set_name(std::string_view name) { name_ = name.substr(0, name.find_last_not_of(' ') + 1); }

  // What the predefined attributes point to, in the caller's ABI.
  struct AttributeValues {
    intptr_t size;
    int unit;
    int flavor;
    int model;
  };
  AttributeValues& attribute_values() { return attribute_values_; }

 private:
  Window(WindowFlavor flavor, Comm& comm);

  // False if there is no memory.
  bool Allocate(int64_t size, const Info* info);
  bool AllocateShared(int64_t size, const Info* info);
  void Expose(bool has_memory, int64_t size, int64_t unit);
  void TellValgrind() const;
  void Close();
  void AskOwnPart(ops::Action action, const ops::Buffer& memory);
  void Dismantle();
  void RequireDynamic() const;

  WindowFlavor flavor_;
  bool loads_and_stores_;
  bool is_on_one_node_ = false;
  int size_;
  RefPtr<Comm> comm_;
  std::vector<Part> parts_;
  std::vector<int> ranks_on_node_;
  Epochs epochs_;
  Traffic traffic_;
  void* base_ = nullptr;
  void* allocated_ = nullptr;
  bool copied_at_fork_ = false;  // This rank's part of a shared window.
  ops::Window* exposed_ = nullptr;
  Attributes attributes_{kKind};
  AttributeValues attribute_values_{};
  std::vector<Info::Entry> hints_;
  std::string name_;
};

}  // namespace mpid::lib
