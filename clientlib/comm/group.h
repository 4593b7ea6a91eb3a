// An ordered set of processes. It never changes, so communicators share it. One whose ranks in a
// world are evenly spaced takes constant memory.
#pragma once

#include <cstdint>
#include <vector>

#include "clientlib/core/errhandler.h"
#include "clientlib/core/object.h"
#include "ops/names.h"

namespace mpid::lib {

class Group final : public Object {
 public:
  static constexpr HandleKind kKind = HandleKind::kGroup;
  using Name = NamedGroup;
  static Group* Named(Name name);

  // These give MPI_GROUP_EMPTY for no members.
  static RefPtr<Group> Of(std::vector<ops::ProcessId> members, ErrorSource* session);
  static RefPtr<Group> Spaced(ops::ProcessId first, int stride, int size, ErrorSource* session);
  static RefPtr<Group> World(ErrorSource* session);
  static RefPtr<Group> OnlySelf(ErrorSource* session);

  int size() const { return size_; }
  // This process's, or kUndefined.
  int rank() const { return rank_; }
  ops::ProcessId operator[](int rank) const {
    if (!members_.empty()) return members_[rank];
    return {first_.world, first_.rank + static_cast<uint32_t>(rank * stride_)};
  }
  // kUndefined for a process that is not a member.
  int RankOf(ops::ProcessId process) const;
  // The session that it comes from, or null for the world model.
  ErrorSource* session() const { return session_.get(); }

 private:
  explicit Group(Name name) : Object(name) {}
  Group(std::vector<ops::ProcessId> members, ErrorSource* session);
  Group(ops::ProcessId first, int stride, int size, ErrorSource* session);

  int size_ = 0;
  int rank_ = kUndefined;
  int stride_ = 1;
  ops::ProcessId first_;
  std::vector<ops::ProcessId> members_;    // Empty if they are evenly spaced.
  mutable std::vector<int> sorted_ranks_;  // By process; made by the first RankOf.
  RefPtr<ErrorSource> session_;
};

}  // namespace mpid::lib
