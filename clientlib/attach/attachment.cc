#include "clientlib/attach/attachment.h"

#include <dlfcn.h>
#include <stdio_ext.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "os/process.h"
#include "os/unix_socket.h"
#include "proto/attach.h"

namespace mpid::lib {
namespace {

using proto::RankPacket;

[[noreturn]] void ThrowErrno(const std::string& what, const std::string& advice = "") {
  throw std::runtime_error(what + ": " + strerror(errno) + advice);
}

bool Send(int socket, RankPacket::Kind kind, int value, std::string_view text) {
  RankPacket packet{.kind = kind, .value = value};
  proto::SetText(packet.text, text);
  return os::SendPacket(socket, std::as_bytes(std::span(&packet, 1)));
}

bool SendNumber(int socket, RankPacket::Kind kind, uint64_t number) {
  const RankPacket packet{.kind = kind, .number = number};
  return os::SendPacket(socket, std::as_bytes(std::span(&packet, 1)));
}

// 0 if the worker has gone.
uint64_t AskForNumber(int socket, RankPacket::Kind kind, uint64_t number) {
  uint64_t answer = 0;
  const bool answered = SendNumber(socket, kind, number) &&
                        TEMP_FAILURE_RETRY(read(socket, &answer, sizeof answer)) == sizeof answer;
  return answered ? answer : 0;
}

// Found as the library loads: its name may be relative to a folder that the program then leaves.
const std::string worker_program = [] {
  Dl_info library{};
  dladdr(&worker_program, &library);
  return os::InstalledPath(os::kWorkerPath, library.dli_fname);
}();

// Otherwise each task would be a job of one rank, and compute the same thing or a wrong one.
void RefuseTasksWithoutPmi() {
  const char* tasks = getenv("SLURM_STEP_NUM_TASKS");
  if (tasks == nullptr || atoi(tasks) <= 1) return;
  throw std::runtime_error(
      "srun started this program without PMI-2, so its tasks cannot find each other; use "
      "'srun --mpi=pmi2', or mpiexec inside the allocation. To run each task as a job of its own, "
      "unset SLURM_STEP_NUM_TASKS");
}

// `pmi` is the value of PMI_FD, or null.
shm::UniqueFd StartOwnWorker(const char* pmi) {
  os::Command command{.arguments = {worker_program, proto::kSingletonFlag},
                      .descriptors = {os::kNullDevice, STDOUT_FILENO, STDERR_FILENO}};
  if (pmi == nullptr) {
    RefuseTasksWithoutPmi();
  } else if (os::PeerOf(atoi(pmi)).uid == static_cast<uid_t>(-1)) {
    throw std::runtime_error(
        "PMI_FD is set, but is no open socket; a wrapper must pass it on, and a program that is "
        "to run alone needs it unset");
  } else {
    command.arguments[1] = proto::kPmiFlag;
    command.descriptors.push_back(atoi(pmi));
  }
  std::optional<os::FdPair> sockets = os::SocketPair(SOCK_SEQPACKET);
  if (!sockets) ThrowErrno("cannot make a socket");
  command.descriptors[0] = sockets->second.get();
  // The tasks will admit what descends from their common parent, which an orphan does not. The
  // first process of a namespace can have no sibling.
  const pid_t starter =
      pmi != nullptr && getpid() != 1 ? os::SpawnSibling(command) : os::Spawn(command);
  if (starter < 0) {
    ThrowErrno("cannot start " + worker_program,
               "; keep libmpi in its installation, or start the program with mpiexec");
  }
  // A child forks the worker and exits.
  TEMP_FAILURE_RETRY(waitpid(starter, nullptr, 0));
  return std::move(sockets->first);
}

shm::UniqueFd ConnectToWorker(std::string_view name) {
  shm::UniqueFd socket = os::Connect(name, SOCK_SEQPACKET);
  if (!socket) {
    ThrowErrno("cannot reach the job's worker",
               std::string("; if that job is over, unset ") + proto::kAttachVariable);
  }
  if (!os::PeerIsThisUser(socket.get())) {
    throw std::runtime_error("the job belongs to another user; run its ranks as that user");
  }
  return socket;
}

// A rank's output goes to a pipe, where the C library would hold it back until the program ends,
// or lose it when the job is aborted.
void PassOnEachLine() {
  const bool unbuffered = __fbufsize(stdout) == 1;
  const bool is_file = lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0;
  if (unbuffered || is_file) return;
  fflush(stdout);
  setvbuf(stdout, nullptr, _IOLBF, 0);
}

// Under Yama, only this lets the worker and the other ranks copy to and from this process. It fails
// where there is no Yama, and then is not needed. In another namespace the number would name a
// stranger.
void AdmitTracer(const proto::AttachReply& reply) {
  if (reply.tracer == proto::kAnyTracer) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
  } else if (reply.pid == getpid()) {
    prctl(PR_SET_PTRACER, static_cast<unsigned long>(reply.tracer), 0, 0, 0);
  }
}

// This process's attachment, if it is one of srun's tasks. A forked child has another pid.
Attachment* task = nullptr;
pid_t task_pid = 0;

// It runs after the program's own destructors and exit handlers, which may still call MPI.
[[gnu::destructor]] void LeaveAsTask() {
  if (task_pid == getpid()) task->OutliveWorker();
}

}  // namespace

std::unique_ptr<Attachment> Attachment::Open() {
  auto attachment = std::make_unique<Attachment>();
  const char* variable = getenv(proto::kAttachVariable);
  const std::string_view ticket = variable == nullptr ? "" : variable;
  const size_t separator = ticket.find('@');
  const char* pmi = ticket.empty() ? getenv(proto::kPmiVariable) : nullptr;
  if (pmi != nullptr && *pmi == proto::kPmiTrapMark) pmi = nullptr;
  attachment->singleton_ = ticket.empty() && pmi == nullptr;
  attachment->socket_ =
      ticket.empty() ? StartOwnWorker(pmi) : ConnectToWorker(ticket.substr(separator + 1));
  attachment->Join(ticket.substr(0, separator));
  if (!attachment->singleton_) PassOnEachLine();
  if (pmi != nullptr) {
    task = attachment.get();
    task_pid = getpid();
  }
  return attachment;
}

Attachment::~Attachment() {
  if (task == this) task_pid = 0;
}

void Attachment::OutliveWorker() {
  if (!finalized_ || !Send(socket_.get(), RankPacket::Kind::kLeaving, 0, "")) return;
  char ignored = 0;
  TEMP_FAILURE_RETRY(read(socket_.get(), &ignored, 1));
}

void Attachment::Join(std::string_view cookie) {
  proto::AttachReply reply;
  Send(socket_.get(), RankPacket::Kind::kAttach, 0, cookie);
  const ssize_t size =
      os::ReceivePacket(socket_.get(), std::as_writable_bytes(std::span(&reply, 1)), descriptors_);
  if (size < 0) ThrowErrno("cannot attach to the job's worker");
  if (size == 0) throw std::runtime_error("the job's worker ended before this process attached");
  if (const std::string_view refusal = proto::TextOf(reply.refusal); !refusal.empty()) {
    throw std::runtime_error(std::string(refusal));
  }
  AdmitTracer(reply);
  world_ = reply.world;
  spawned_ = reply.spawned;
  rank_ = reply.rank;
  size_ = reply.size;
  app_number_ = reply.app_number;
  universe_size_ = reply.universe_size;
  processor_name_ = proto::TextOf(reply.processor_name);
  segment_keys_ = reply.segment;
}

void Attachment::SetFinalized(bool finalized) {
  finalized_ = finalized;
  Send(socket_.get(), RankPacket::Kind::kFinalized, finalized ? 1 : 0, "");
}

int Attachment::ShareFile(int fd) {
  const RankPacket packet{.kind = RankPacket::Kind::kFile, .value = fd};
  proto::FileReply reply{.error = EPIPE};
  if (!os::SendPacket(socket_.get(), std::as_bytes(std::span(&packet, 1)), {&fd, 1}) ||
      TEMP_FAILURE_RETRY(read(socket_.get(), &reply, sizeof reply)) < 0) {
    return -1;
  }
  errno = reply.error;
  return reply.error == 0 ? reply.file : -1;
}

void Attachment::GrowSegment(uint64_t size) {
  AskForNumber(socket_.get(), RankPacket::Kind::kGrow, size);
}

uint64_t Attachment::Lease(uint64_t bytes) {
  return AskForNumber(socket_.get(), RankPacket::Kind::kLease, bytes);
}

void Attachment::EndLease(uint64_t offset) {
  SendNumber(socket_.get(), RankPacket::Kind::kEndLease, offset);
}

void Attachment::CastBallot(uint64_t ballot) {
  if (!SendNumber(socket_.get(), RankPacket::Kind::kBallot, ballot)) {
    ThrowErrno("cannot reach the job's worker");
  }
}

void Attachment::TellOfStall() {
  const RankPacket packet{.kind = RankPacket::Kind::kStalled};
  // If the socket is full, the worker has enough of these to read.
  send(socket_.get(), &packet, sizeof packet, MSG_DONTWAIT | MSG_NOSIGNAL);
}

int Attachment::Reach(uint32_t world, uint32_t rank, int signal) {
  RankPacket packet{.kind = RankPacket::Kind::kReach};
  const proto::Reach reach{world, rank, signal};
  std::memcpy(packet.text.data(), &reach, sizeof reach);
  proto::ReachReply reply{.error = EPIPE};
  if (!os::SendPacket(socket_.get(), std::as_bytes(std::span(&packet, 1))) ||
      TEMP_FAILURE_RETRY(read(socket_.get(), &reply, sizeof reply)) < 0) {
    return -1;
  }
  errno = reply.error;
  return reply.error == 0 ? reply.pid : -1;
}

bool Attachment::SendWorkerRequest(int text, int done) {
  const RankPacket packet{.kind = RankPacket::Kind::kWorkerRequest};
  const std::array descriptors{text, done};
  return os::SendPacket(socket_.get(), std::as_bytes(std::span(&packet, 1)), descriptors);
}

void Attachment::LetGo(uint32_t world) {
  Send(socket_.get(), RankPacket::Kind::kLetGo, static_cast<int>(world), "");
}

void Attachment::Abort(int code, std::string_view reason) {
  // Not every stream: another thread may be waiting for input with that stream's lock.
  fflush(stdout);
  fflush(stderr);
  if (!singleton_ && Send(socket_.get(), RankPacket::Kind::kAbort, code, reason)) {
    // Until the worker has the cause, nobody else may see this rank end and report that instead.
    char ignored = 0;
    TEMP_FAILURE_RETRY(read(socket_.get(), &ignored, 1));
  } else {
    dprintf(STDERR_FILENO, "mpid: rank %d on %s aborted the job with code %d%s%.*s\n", rank_,
            processor_name_.c_str(), code, reason.empty() ? "" : ": ",
            static_cast<int>(reason.size()), reason.empty() ? "" : reason.data());
  }
  _exit(proto::ExitStatusOfAbort(code));
}

}  // namespace mpid::lib
