#pragma once

#include <array>
#include <cstdint>

#include "clientlib/coll/form.h"
#include "clientlib/comm/comm.h"
#include "clientlib/comm/health.h"
#include "ops/coll/comm_layout.h"

namespace mpid::lib {

// What a communicator's collectives have in common.
class CollectiveState final : public CommState {
 public:
  static constexpr Place kPlace = Place::kCollectives;

  explicit CollectiveState(Comm& comm);

  // The place of the next call. MPI 5.0, 6.12 wants one order for all collectives, but programs
  // that run on other MPIs, mpi4py's tests among them, keep it only among the blocking ones, among
  // calls of MPI_Comm_idup, and among the rest. So those are numbered apart, all but the first from
  // 2^31.
  uint32_t Sequence(Form form) const {
    return IsBlocking(form) ? calls_[0] % kOthers : calls_[SeriesOf(form)] | kOthers;
  }
  void Count(Form form) { ++calls_[SeriesOf(form)]; }

  ops::coll::CommLayout comm_layout;

 private:
  static constexpr uint32_t kOthers = uint32_t{1} << 31;

  static constexpr size_t SeriesOf(Form form) {
    return IsBlocking(form) ? 0 : form == Form::kInternalNonblocking ? 2 : 1;
  }

  // The two nonblocking series start far apart, so that a hang report tells them apart.
  std::array<uint32_t, 3> calls_{0, 0, kOthers / 2};
};

// A blocking call without elements only takes its place in the sequence, as it would with the empty
// plan that other ranks may build for a type of size 0. False if it must be made after all.
inline bool PassEmptyCollective(Comm& comm) {
  auto* state = comm.state_if_any<CollectiveState>();
  if (state == nullptr || comm.is_inter() || Troubled()) return false;
  state->Count(Form::kBlocking);
  return true;
}

}  // namespace mpid::lib
