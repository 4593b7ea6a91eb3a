#include "diagnosis/wording.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "proto/job_spec.h"

namespace mpid::diagnosis {
namespace {

std::string On(const v1::Operation& operation) {
  return operation.has_communicator() ? "on " + NameOf(operation.communicator()) : "";
}

// The library's own messages have no tag or communicator that the program knows.
std::string Address(const v1::Operation& operation, std::optional<RankId> self) {
  if (!operation.has_communicator()) return PeerOf(operation, self);
  return absl::StrCat(PeerOf(operation, self), ", ", TagOf(operation), ", ", On(operation));
}

}  // namespace

std::string NameOf(const v1::Communicator& communicator) {
  const std::string& name = communicator.name();
  if (name == (communicator.id() == 0 ? "MPI_COMM_WORLD" : "MPI_COMM_SELF") &&
      communicator.id() <= 1) {
    return name;
  }
  if (name.empty()) return absl::StrCat("communicator ", communicator.id());
  return absl::StrFormat("\"%s\" (id %d)", proto::Printable(name), communicator.id());
}

std::string KindOf(const v1::Operation& operation) {
  const std::string partitioned = operation.partitioned() ? "partitioned " : "";
  switch (operation.kind()) {
    case v1::Operation::KIND_SEND:
      return partitioned + "send";
    case v1::Operation::KIND_SYNCHRONOUS_SEND:
      return "synchronous send";
    case v1::Operation::KIND_RECEIVE:
      return partitioned + "receive";
    case v1::Operation::KIND_PROBE:
      return "probe";
    case v1::Operation::KIND_MESSAGE:
      return partitioned + "message";
    case v1::Operation::KIND_COLLECTIVE:
      return "collective";
    case v1::Operation::KIND_LOCK:
      return "lock";
    case v1::Operation::KIND_ONE_SIDED:
      return "one-sided access";
    case v1::Operation::KIND_FILE:
      return "file access";
    default:
      return "request";
  }
}

std::string Bytes(uint64_t bytes) { return absl::StrCat(bytes, bytes == 1 ? " byte" : " bytes"); }

std::string PeerOf(const v1::Operation& operation, std::optional<RankId> self) {
  if (operation.processes().empty()) {
    if (!operation.has_peer()) return "any rank";
    return absl::StrCat("rank ", operation.peer(),
                        operation.other_job() ? " (in another job)" : "");
  }
  const RankId process = RankId::Of(operation.processes(0));
  if (operation.has_peer() && process != RankId{0, operation.peer()}) {
    return absl::StrFormat("rank %d (the job's %s)", operation.peer(), NameOf(process));
  }
  if (!self || self->world != process.world) return "rank " + NameOf(process);
  return absl::StrFormat("rank%+d", int64_t{process.rank} - self->rank);
}

std::string TagOf(const v1::Operation& operation) {
  return operation.has_tag() ? absl::StrCat("tag ", operation.tag()) : "any tag";
}

std::string CollectiveCall(const v1::Operation& operation, const std::string& call) {
  const v1::Collective& collective = operation.collective();
  std::string text = call;
  if (call.empty() || WaitsForRequests(call)) {
    text = collective.persistent() ? "MPI_" + collective.kind() + "_init"
           : call.empty() || collective.kind() == "Comm_idup"
               ? "MPI_" + collective.kind()
               : "MPI_I" + absl::AsciiStrToLower(collective.kind());
  }
  // Where the library itself calls a collective, the arguments are not the program's.
  if (call.empty() || WaitsForRequests(call) || call.starts_with("MPI_" + collective.kind())) {
    if (collective.has_root()) absl::StrAppend(&text, " with root ", collective.root());
    if (collective.sized() && operation.bytes() != 0) text += " of " + Bytes(operation.bytes());
  }
  return proto::Printable(text);
}

std::string Particulars(const v1::Operation& operation, std::optional<RankId> self) {
  switch (operation.kind()) {
    case v1::Operation::KIND_SEND:
    case v1::Operation::KIND_SYNCHRONOUS_SEND:
      return absl::StrCat("of ", Bytes(operation.bytes()), " to ", Address(operation, self));
    case v1::Operation::KIND_RECEIVE:
    case v1::Operation::KIND_PROBE:
      return "from " + Address(operation, self);
    case v1::Operation::KIND_MESSAGE:
      return absl::StrCat("of ", Bytes(operation.bytes()), " from ", Address(operation, self));
    case v1::Operation::KIND_LOCK:
    case v1::Operation::KIND_ONE_SIDED:
      return absl::StrCat("on the window of ", PeerOf(operation, self));
    default:
      return On(operation);
  }
}

bool WaitsForRequests(const std::string& call) { return call.starts_with("MPI_Wait"); }

}  // namespace mpid::diagnosis
