// An ordered set of processes. It never changes, so communicators share it. One whose ranks in a
// world are evenly spaced takes constant memory.
#pragma once

#include <cstdint>
#include <vector>

#include "clientlib/comm/world_holds.h"
#include "clientlib/core/errhandler.h"
#include "clientlib/core/object.h"
#include "ops/endpoint/debug_state.h"
#include "ops/names.h"

namespace mpid::lib {

class Group final : public Object {
 public:
  static constexpr HandleKind kKind = HandleKind::kGroup;
  using Name = NamedGroup;
  static Group* Named(Name name);

  // These give MPI_GROUP_EMPTY for no members.
  static RefPtr<Group> Of(const std::vector<ops::ProcessId>& members, ErrorSource* session);
  static RefPtr<Group> Spaced(ops::ProcessId first, int stride, int size, ErrorSource* session);
  static RefPtr<Group> World(ErrorSource* session);
  static RefPtr<Group> OnlySelf(ErrorSource* session);

  int size() const { return members_.size; }
  // This process's, or kUndefined.
  int rank() const { return rank_; }
  ops::ProcessId operator[](int rank) const { return members_[rank]; }
  const ops::Members& members() const { return members_; }
  // kUndefined for a process that is not a member.
  int RankOf(ops::ProcessId process) const;
  // Those that members are of, but for this process's own.
  const std::vector<uint32_t>& other_worlds() const { return holds_.worlds(); }
  // The session that it comes from, or null for the world model.
  ErrorSource* session() const { return session_.get(); }

 private:
  explicit Group(Name name) : Object(name) {}
  Group(const std::vector<ops::ProcessId>& members, ErrorSource* session);
  Group(ops::ProcessId first, int stride, int size, ErrorSource* session);
  ~Group() override;

  int rank_ = kUndefined;
  ops::Members members_;  // A list of them is in the segment, where the worker can read it.
  mutable std::vector<int> sorted_ranks_;  // By process; made by the first RankOf.
  RefPtr<ErrorSource> session_;
  WorldHolds holds_;
};

}  // namespace mpid::lib
