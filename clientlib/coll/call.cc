#include "clientlib/coll/call.h"

#include <algorithm>

#include "clientlib/core/error.h"
#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {
namespace {

ops::coll::Roster RosterOf(const Group& group) {
  return {group.size(), &group,
          [](const void* opaque, int rank) { return (*static_cast<const Group*>(opaque))[rank]; }};
}

// The sum wraps, because the address may be MPI_BOTTOM.
const void* Displaced(const void* address, int64_t displacement, int64_t unit) {
  return reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(address) +
                                       static_cast<uint64_t>(displacement) *
                                           static_cast<uint64_t>(unit));
}

[[gnu::cold]] void CheckFault(const ops::Operation& run, const ops::coll::Plan& plan,
                              ErrorSource* comm) {
  CheckInterruption(run, comm);
  const bool truncated = run.fault == ops::Fault::kTruncated;
  if (!truncated && plan.allows_short()) return;
  FailOn(comm, truncated ? ErrorClass::kTruncate : ErrorClass::kCount,
         "a rank sent %s data than this one expects; the counts and datatypes of a collective must "
         "match on all ranks",
         truncated ? "more" : "less");
}

void Run(const ops::coll::Plan& plan) {
  if (plan.schedule().step_count == 0 && !Troubled()) return;
  const OwnedOperation run;
  run->PrepareSchedule(plan.ForRun());
  PostAndWait(*run);
  if (run->fault != ops::Fault::kNone) CheckFault(*run, plan, nullptr);
}

const ops::coll::Plan& PlanIn(const Holdings& holdings) { return holdings.plan; }
const ops::coll::Plan& PlanIn(const KeptPlans::Loan& loan) { return *loan; }

template <typename Holder>
class CollectiveRequest final : public Request {
 public:
  CollectiveRequest(Comm& comm, Holder holder, bool persistent)
      : Request(&comm, persistent), holder_(std::move(holder)) {
    if (persistent) return;
    MakePlain();
    Post();
  }
  [[gnu::hot]] ~CollectiveRequest() override = default;

  void Describe(Status& /*status*/) override {
    if (run_->fault != ops::Fault::kNone) CheckFault(*run_, PlanIn(holder_), source());
  }

  bool NeedsOtherCalls() const override { return true; }

 private:
  void OnStart() override { Post(); }
  void Post() {
    run_->PrepareSchedule(PlanIn(holder_).ForRun());
    CompleteWith(&*run_);
    Driver().Post(*run_);
  }

  Holder holder_;
  OwnedOperation run_;
};
static_assert(sizeof(CollectiveRequest<KeptPlans::Loan>) == Request::kUsualSize);

}  // namespace

CollectiveState::CollectiveState(Comm& comm)
    : comm_layout(RosterOf(comm.group()),
                  comm.is_inter() ? RosterOf(comm.peers()) : ops::coll::Roster{}, comm.rank(),
                  {NodeOf, NodeProfile().oversubscribed, DomainOf}) {}

ops::coll::Blocks CollectiveCall::Regular(const void* address, int64_t count, int blocks,
                                          Datatype* type) {
  if (type == nullptr) return {};
  return {Array(address, TotalCount(count, blocks), *type), static_cast<uint64_t>(count)};
}

ops::coll::Blocks CollectiveCall::Varying(const void* address, IntArray counts,
                                          IntArray displacements, Datatype* type) {
  if (type == nullptr) return {};
  for (size_t i = 0; i < counts.size(); ++i) {
    type->BufferAt(Displaced(address, displacements[i], type->extent()), counts[i]);  // Checks it.
  }
  return {Array(address, 0, *type), counts, displacements};
}

ops::coll::Blocks CollectiveCall::Mixed(const void* address, IntArray counts,
                                        IntArray displacements, std::span<Datatype* const> types,
                                        const char* types_name) {
  auto* buffers = builder_.ScratchArray<ops::Buffer>(counts.size());
  for (size_t i = 0; i < counts.size(); ++i) {
    // Programs often leave the type of an empty block null.
    if (counts[i] != 0 && (types[i] == nullptr || !types[i]->committed())) {
      Fail(ErrorClass::kType, "%s[%zu] is %s, but its count is %ld", types_name, i,
           types[i] == nullptr ? "MPI_DATATYPE_NULL" : "not committed", counts[i]);
    }
    new (buffers + i)
        ops::Buffer(One(Displaced(address, displacements[i], 1), counts[i], types[i]));
  }
  return ops::coll::Blocks(buffers);
}

void CollectiveCall::HoldLayout(Datatype& type) {
  for (RefPtr<Datatype>& held : holdings_.types) {
    if (!held) held = &type;
    if (held.get() == &type) return;
  }
  holdings_.more_types.emplace_back(&type);
}

ops::coll::Operation CollectiveCall::UserOperation(Op& op, Datatype& type) {
  holdings_.reducer = std::make_unique<UserReducer>(op, type);
  // A function that assigns whole structures touches their padding too.
  const int64_t upper = type.lower() + type.extent();
  return {.user = holdings_.reducer->reduction(),
          .low = std::min({type.true_lower(), type.lower(), upper}),
          .high = std::max({type.true_upper(), type.lower(), upper}),
          .data_offset = DataOffset(type),
          .commutative = op.commutative()};
}

RefPtr<Request> CollectiveCall::Finish() {
  if (arguments_ != nullptr && form_ != Form::kPersistent) {
    KeptPlans::Loan kept = KeptPlans::Offer(comm_.context(), *arguments_, holdings_.plan);
    if (kept) return RunKept(form_, kept, comm_);
  }
  state_.Count(form_);
  if (!IsBlocking(form_)) {
    return MakeRef<CollectiveRequest<Holdings>>(comm_, std::move(holdings_),
                                                form_ == Form::kPersistent);
  }
  Run(holdings_.plan);
  return {};
}

[[gnu::flatten]] RefPtr<Request> RunKept(Form form, KeptPlans::Loan& plan, Comm& comm) {
  auto& state = comm.state<CollectiveState>();
  plan->Renumber(state.Sequence(form), form);
  state.Count(form);
  if (!IsBlocking(form)) {
    return MakeRef<CollectiveRequest<KeptPlans::Loan>>(comm, std::move(plan), false);
  }
  Run(*plan);
  return {};
}

int64_t TotalCount(int64_t count, int blocks) {
  int64_t total = 0;
  if (__builtin_mul_overflow(count, blocks, &total)) {
    Fail(ErrorClass::kCount, "%d blocks of %ld elements are more than 63 bits can count", blocks,
         count);
  }
  return total;
}

void FailInPlace(const char* name, const Comm& comm) {
  Fail(ErrorClass::kBuffer, "%s is MPI_IN_PLACE, which %s", name,
       comm.is_inter() ? "an intercommunicator does not allow" : "only the root may pass");
}

void FailAliased() {
  Fail(ErrorClass::kBuffer,
       "sendbuf and recvbuf name the same memory; use separate buffers, or MPI_IN_PLACE");
}

}  // namespace mpid::lib
