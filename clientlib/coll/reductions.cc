// The collectives that reduce.
#include "clientlib/coll/call.h"
#include "clientlib/coll/collectives.h"
#include "clientlib/core/error.h"

namespace mpid::lib {
namespace {

using ops::coll::Items;
using ops::coll::Kind;

// The vectors of a rank that has both: `send_count` items go in, and `receive_count` come out.
struct Vectors {
  Vectors(CollectiveCall& call, const void* send, int64_t send_count, void* receive,
          int64_t receive_count, Datatype& type, const Comm& comm)
      : input(call.Array(WorksInPlace(send, "sendbuf", comm) ? receive : send, send_count, type)),
        output(call.Array(receive, receive_count, type)) {
    if (send == receive && receive_count != 0 && type.size() != 0) FailAliased();
  }

  Items input;
  Items output;
};

void CheckScanComm(const Comm& comm) {
  if (comm.is_inter()) Fail(ErrorClass::kComm, "comm is an intercommunicator, which has no scans");
}

}  // namespace

RefPtr<Request> Reduce(Form form, const void* send, void* receive, int64_t count, Datatype* type,
                       Op* op, int root, Comm& comm) {
  const Arguments arguments{Kind::kReduce, root, {send, count, type}, {receive, 0, op}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  if (root == kProcNull) return call.Finish();
  const ops::coll::Operation operation = call.OperationFor(*op, *type);
  const auto reduce = [&](const Items& input, const Items& output) {
    ops::coll::Reduce(call.builder(), operation, input, output, static_cast<uint64_t>(count),
                      call.root());
  };
  if (root == kRoot) {
    const Items output = call.Array(receive, count, *type);
    reduce(output, output);
  } else if (IsRoot(root, comm)) {
    const Vectors vectors(call, send, count, receive, count, *type, comm);
    reduce(vectors.input, vectors.output);
  } else {
    if (IsInPlace(send)) FailInPlace("sendbuf", comm);
    const Items input = call.Array(send, count, *type);
    reduce(input, input);
  }
  return call.Finish();
}

RefPtr<Request> Allreduce(Form form, const void* send, void* receive, int64_t count, Datatype& type,
                          Op& op, Comm& comm) {
  const Arguments arguments{Kind::kAllreduce, kProcNull, {send, count, &type}, {receive, 0, &op}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  const Vectors vectors(call, send, count, receive, count, type, comm);
  ops::coll::Allreduce(call.builder(), call.OperationFor(op, type), vectors.input, vectors.output,
                       static_cast<uint64_t>(count));
  return call.Finish();
}

RefPtr<Request> ReduceScatter(Form form, const void* send, void* receive, IntArray counts,
                              Datatype& type, Op& op, Comm& comm) {
  int64_t total = 0;
  for (size_t rank = 0; rank < counts.size(); ++rank) {
    if (__builtin_add_overflow(total, counts[rank], &total)) {
      Fail(ErrorClass::kCount, "recvcounts add up to more than 63 bits can count");
    }
  }
  CollectiveCall call(form, Kind::kReduceScatter, comm);
  const Vectors vectors(call, send, total, receive, counts[static_cast<size_t>(comm.rank())], type,
                        comm);
  ops::coll::ReduceScatter(call.builder(), call.OperationFor(op, type), vectors.input,
                           vectors.output, counts);
  return call.Finish();
}

RefPtr<Request> ReduceScatterBlock(Form form, const void* send, void* receive, int64_t count,
                                   Datatype& type, Op& op, Comm& comm) {
  const Arguments arguments{
      Kind::kReduceScatterBlock, kProcNull, {send, count, &type}, {receive, 0, &op}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  const Vectors vectors(call, send, TotalCount(count, comm.size()), receive, count, type, comm);
  ops::coll::ReduceScatterBlock(call.builder(), call.OperationFor(op, type), vectors.input,
                                vectors.output, static_cast<uint64_t>(count));
  return call.Finish();
}

RefPtr<Request> Scan(Form form, const void* send, void* receive, int64_t count, Datatype& type,
                     Op& op, Comm& comm) {
  CheckScanComm(comm);
  const Arguments arguments{Kind::kScan, kProcNull, {send, count, &type}, {receive, 0, &op}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  const Vectors vectors(call, send, count, receive, count, type, comm);
  ops::coll::Scan(call.builder(), call.OperationFor(op, type), vectors.input, vectors.output,
                  static_cast<uint64_t>(count));
  return call.Finish();
}

RefPtr<Request> Exscan(Form form, const void* send, void* receive, int64_t count, Datatype& type,
                       Op& op, Comm& comm) {
  CheckScanComm(comm);
  const Arguments arguments{Kind::kExscan, kProcNull, {send, count, &type}, {receive, 0, &op}};
  if (auto kept = KeptPlans::Borrow(form, arguments, comm)) return RunKept(form, kept, comm);
  CollectiveCall call(form, arguments, comm);
  // Rank 0 gets no result, so it may pass null for it.
  const bool has_output = comm.rank() != 0 || receive != nullptr;
  const Vectors vectors(call, send, count, receive, has_output ? count : 0, type, comm);
  ops::coll::Exscan(call.builder(), call.OperationFor(op, type), vectors.input, vectors.output,
                    static_cast<uint64_t>(count));
  return call.Finish();
}

}  // namespace mpid::lib
