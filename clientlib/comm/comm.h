// A communicator. Operations that are pending on it hold a RefPtr, so it outlives MPI_Comm_free.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "clientlib/comm/context_digest.h"
#include "clientlib/comm/group.h"
#include "clientlib/comm/topology.h"
#include "clientlib/core/attributes.h"
#include "clientlib/core/errhandler.h"
#include "clientlib/core/object.h"
#include "clientlib/runtime/label.h"
#include "ops/names.h"

namespace mpid::lib {

// What another chapter keeps for each communicator. A subclass names its place as `kPlace`.
class CommState {
 public:
  enum class Place : uint8_t {
    kCollectives,
    kSlots,
    kSendBuffer,
    kPartitioned,
    kHints,
    kHealth,
    kCount
  };

  virtual ~CommState() = default;
  // The program is freeing the communicator, or finalizing. It may wait, and throw.
  virtual void OnFree() {}
};

class Comm final : public ErrorSource {
 public:
  static constexpr HandleKind kKind = HandleKind::kComm;
  using Name = NamedComm;
  // Null before MPI_Init and after MPI_Finalize.
  static Comm* Named(Name name) { return named_[static_cast<size_t>(name)]; }
  static void CreateNamed();
  static void WithdrawNamed() { named_ = {}; }

  // An intercommunicator if there is a `remote` group.
  Comm(ops::Context context, RefPtr<Group> group, RefPtr<Group> remote = {});

  // On the point-to-point plane.
  ops::Context context() const { return context_; }
  int rank() const { return rank_; }
  int size() const { return group_->size(); }
  bool is_inter() const { return peers_.get() != group_.get(); }
  Group& group() const { return *group_; }

  // The processes that ranks in calls refer to: the remote group, if there is one.
  Group& peers() const { return *peers_; }
  int peer_count() const { return peer_count_; }
  ops::ProcessId peer(int rank) const { return (*peers_)[rank]; }

  // For an intercommunicator: an intracommunicator of its local group, for the library's own use,
  // and whether that group is the first of the two in an order on which both agree.
  Comm& local() const { return *local_; }
  bool is_first_side() const { return (*group_)[0] < (*peers_)[0]; }

  // Made on first use, from this communicator if it has such a constructor.
  template <typename State>
  State& state() {
    std::unique_ptr<CommState>& state = states_[static_cast<size_t>(State::kPlace)];
    if (!state) [[unlikely]] {
      if constexpr (std::is_constructible_v<State, Comm&>) {
        state = std::make_unique<State>(*this);
      } else {
        state = std::make_unique<State>();
      }
    }
    return static_cast<State&>(*state);
  }
  template <typename State>
  State* state_if_any() const {
    return static_cast<State*>(states_[static_cast<size_t>(State::kPlace)].get());
  }

  // Null if it has none.
  const Topology* topology() const { return topology_.get(); }
  void set_topology(RefPtr<const Topology> topology) { topology_ = std::move(topology); }

  // The session that it comes from, or null for the world model.
  ErrorSource* session() const { return group_->session(); }

  const std::string& name() const { return name_; }
  void set_name(std::string name) {
    label_.SetName(name);
    name_ = std::move(name);
  }
  Attributes& attributes() { return attributes_; }

  // For a constructor that all members call: the start of its new context, different each time.
  ContextDigest NextChild() { return ContextDigest(context_).Add(++children_); }

  // For one that had to be named before its members were known, and has not been used.
  void Regroup(RefPtr<Group> group, RefPtr<Group> remote);

  // What MPI_Comm_free does before the handle goes: deletes the attributes and tells the states.
  void Close();

 private:
  Comm(Name name, ops::Context context, RefPtr<Group> group);

  void OnMembersKnown();

  static inline std::array<Comm*, 2> named_{};

  ops::Context context_;
  int rank_;
  int peer_count_;
  RefPtr<Group> group_;
  RefPtr<Group> peers_;
  RefPtr<Comm> local_;
  uint64_t children_ = 0;
  RefPtr<const Topology> topology_;
  Attributes attributes_{kKind};
  std::string name_;
  Label label_{{.context = context_,
                .group = group_->members(),
                .remote = is_inter() ? peers_->members() : ops::Members()}};
  // Last, so that their destructors can use the rest.
  std::array<std::unique_ptr<CommState>, static_cast<size_t>(CommState::Place::kCount)> states_;
};

}  // namespace mpid::lib
