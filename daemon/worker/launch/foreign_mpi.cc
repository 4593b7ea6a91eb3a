#include "daemon/worker/launch/foreign_mpi.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/worker/launch/rank_environment.h"
#include "os/unix_socket.h"
#include "proto/attach.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

// Above those that scripts name, and within the table of 64 that every process starts with.
constexpr int kLowestDescriptor = 40;

// The file of an MPI that `process` has loaded and that mpid's can stand in for, or nothing.
std::string ReplaceableLibraryOf(pid_t process) {
  std::ifstream maps(absl::StrCat("/proc/", process, "/maps"));
  for (std::string line; std::getline(maps, line);) {
    for (const char* name : {"/libmpi.so.12", "/libmpich.so.12", "/libmpi_abi.so.1"}) {
      if (absl::StrContains(line, name)) return line.substr(line.find('/'));
    }
  }
  return "";
}

std::string Diagnose(pid_t process, absl::string_view its_words) {
  if (const std::string library = ReplaceableLibraryOf(process); !library.empty()) {
    return absl::StrCat("loaded another MPI, ", proto::Printable(library),
                        "; give mpiexec --preload, and it will load mpid's library instead");
  }
  const bool speaks_pmi = absl::StartsWith(its_words, "cmd=");
  return absl::StrCat(speaks_pmi ? "has another MPI built in"
                                 : "loaded another MPI, Open MPI, whose ABI mpid does not have",
                      "; build the program with mpid's mpicc, or get a build of it for MPICH");
}

}  // namespace

absl::Status ForeignMpiTrap::Open() {
  std::optional<os::FdPair> sockets = os::SocketPair(SOCK_SEQPACKET);
  if (sockets) ranks_end_.reset(fcntl(sockets->first.get(), F_DUPFD, kLowestDescriptor));
  if (!ranks_end_) return absl::ErrnoToStatus(errno, "cannot make a socket");
  own_end_ = std::move(sockets->second);
  const int on = 1;
  setsockopt(own_end_.get(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  watch_ = loop_.Watch(own_end_.get(), [this] { Check(); });
  return absl::OkStatus();
}

void ForeignMpiTrap::LayIn(std::vector<std::string>& environment) const {
  const std::string socket = absl::StrCat(ranks_end_.get());
  SetVariable(environment, proto::kPmiVariable, proto::kPmiTrapMark + socket);
  SetVariable(environment, "OPAL_OUTPUT_STDERR_FD", socket);
  // Open MPI's MPI_Init looks for its hooks first of all, and has none of this name.
  SetVariable(environment, "OMPI_MCA_hook", "mpid");
}

void ForeignMpiTrap::Check() {
  while (watch_) {
    std::array<char, 16> words;
    iovec data{words.data(), words.size()};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = control.data(),
                   .msg_controllen = control.size()};
    const ssize_t size = recvmsg(own_end_.get(), &message, MSG_DONTWAIT);
    if (size < 0) return;
    // Only the socket's end, which a rank can bring about by shutdown(2), comes with no sender.
    if (message.msg_controllen == 0) return watch_.reset();
    ucred sender{};
    memcpy(&sender, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof sender);
    if (std::exchange(last_caught_, sender.pid) == sender.pid) continue;
    on_catch_(sender.pid, Diagnose(sender.pid, absl::string_view(words.data(), size)));
  }
}

}  // namespace mpid::daemon
