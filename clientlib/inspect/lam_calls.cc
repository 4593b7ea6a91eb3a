#include "clientlib/inspect/lam_calls.h"

#include <cerrno>
#include <csignal>
#include <cstring>

#include "clientlib/core/error.h"
#include "clientlib/p2p/operation_request.h"
#include "clientlib/runtime/runtime.h"
#include "proto/attach.h"

namespace mpid::lib {
namespace {

int SystemSignal(int signal) {
  switch (signal) {
    case 1:
      return proto::Reach::kFlushTrace;
    case 2:
      return SIGRTMIN;
    case 4:
      return SIGTERM;
    case 5:
      return SIGSTOP;
    case 6:
      return SIGCONT;
    case 7:
      return SIGUSR1;
    case 8:
      return SIGUSR2;
    default:
      Fail(ErrorClass::kArg, "signal is %d; LAM's signals are 1, 2 and 4 to 8", signal);
  }
}

// Returns its process id.
int Reach(const Comm& comm, int rank, int signal) {
  if (rank < 0 || rank >= comm.peer_count()) {
    Fail(ErrorClass::kRank, "rank is %d; it must be from 0 to %d", rank, comm.peer_count() - 1);
  }
  const ops::ProcessId process = comm.peer(rank);
  const int pid = Job().Reach(process.world, process.rank, signal);
  if (pid >= 0) return pid;
  if (errno == EXDEV) {
    Fail(ErrorClass::kUnsupportedOperation, "rank %d belongs to another job", rank);
  }
  Fail(ErrorClass::kOther, "cannot reach rank %d: %s", rank,
       errno == ESRCH ? "it has ended" : strerror(errno));
}

}  // namespace

void LocateRank(const Comm& comm, int rank, int& node, int& pid) {
  pid = Reach(comm, rank, proto::Reach::kNoSignal);
  node = static_cast<int>(NodeOf(comm.peer(rank)));
}

void SignalRank(const Comm& comm, int rank, int signal) { Reach(comm, rank, SystemSignal(signal)); }

void NameRequest(Request& request, std::string_view name) {
  StopSharingFinishedSends();
  request.SetName(name);
}

char* NameOfRequest(const Request* request) {
  static char unnamed[] = "(Unnamed MPI_Request)";
  if (request == nullptr) return nullptr;
  return request->name() != nullptr ? const_cast<char*>(request->name()) : unnamed;
}

}  // namespace mpid::lib
