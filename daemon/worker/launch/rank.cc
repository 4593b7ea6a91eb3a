#include "daemon/worker/launch/rank.h"

#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "absl/strings/str_format.h"
#include "daemon/data_plane/leases.h"
#include "daemon/worker/launch/attach_server.h"
#include "proto/job_spec.h"
#include "shm/segment.h"

namespace mpid::daemon {
namespace {

// How long a wrapper has to pass on the status of a member that ended without finalizing.
constexpr std::chrono::milliseconds kWrapperPatience(500);

// As in the shell.
constexpr int kStatusCannotRun = 126;
constexpr int kStatusNotFound = 127;
constexpr int kStatusOfSignals = 128;

std::string DescribeSignal(int signal) {
  const char* name = sigabbrev_np(signal);
  if (name == nullptr) return absl::StrFormat("signal %d", signal);
  return absl::StrFormat("signal %d (SIG%s, %s)", signal, name, sigdescr_np(signal));
}

}  // namespace

bool Rank::Start(const RankCommand& command, const v1::JobContext& context) {
  if (const pid_t pid = StartRank(command, context); pid > 0) {
    child_ = pid;
    child_running_ = true;
    group_switch_ = KillSwitch::Arm(-pid);
    if (group_switch_) return true;
  }
  const int error = errno;
  const bool lacks_interpreter = error == ENOENT && access(command.program.c_str(), F_OK) == 0;
  Fail(error == ENOENT ? kStatusNotFound : kStatusCannotRun,
       absl::StrFormat(
           "cannot run '%s': %s", proto::Printable(command.arguments[0]),
           lacks_interpreter ? "its interpreter or loader is missing" : strerror(error)));
  return false;
}

void Rank::Attach(shm::UniqueFd socket, proto::AttachReply reply) {
  if (attached()) {
    return RefuseAttach(
        socket.get(),
        absl::StrFormat("process %d has already been rank %d of this job; start each MPI program "
                        "with an mpiexec of its own, or unset %s to run this one alone",
                        member_, number_, proto::kAttachVariable));
  }
  if (host_.data_plane == nullptr) return RefuseAttach(socket.get(), "the job is ending");
  if (child_ != 0 && !child_running_) {
    return RefuseAttach(socket.get(), absl::StrFormat("rank %s has already ended", name()));
  }
  const pid_t pid = os::PeerOf(socket.get()).pid;
  absl::StatusOr<std::vector<int>> descriptors = host_.data_plane->Attach(process(), pid);
  if (!descriptors.ok())
    return RefuseAttach(socket.get(), std::string(descriptors.status().message()));
  if (const absl::Status watched = pid == child_ ? absl::OkStatus() : WatchMember(pid);
      !watched.ok()) {
    host_.data_plane->Detach(process());
    return RefuseAttach(socket.get(), std::string(watched.message()));
  }
  member_ = pid;
  member_running_ = true;
  socket_ = std::move(socket);
  reply.pid = pid;
  reply.segment = shm::Segment::Current().keys();
  os::SendPacket(socket_.get(), std::as_bytes(std::span(&reply, 1)), *descriptors);
  socket_watch_ = host_.loop.Watch(socket_.get(), [this] { ReadPackets(); });
}

absl::Status Rank::WatchMember(pid_t pid) {
  // The socket would not do: processes that the member forks keep it open.
  member_pidfd_.reset(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (member_pidfd_) member_switch_ = KillSwitch::Arm(pid);
  if (!member_switch_) return absl::ErrnoToStatus(errno, "the worker cannot watch this process");
  member_watch_ = host_.loop.Watch(member_pidfd_.get(), [this] {
    OnMemberEnded();
    if (loss_) return host_.report(*loss_);
    // A singleton's status is its own.
    if (finalized_ || (child_ == 0 && !host_.under_srun && !has_had_worker_requests_)) return;
    if (!child_running_) return FailUnfinalized();
    wrapper_patience_ = host_.loop.After(kWrapperPatience, [this] { FailUnfinalized(); });
  });
  return absl::OkStatus();
}

void Rank::ReadPackets() {
  while (socket_) {
    proto::RankPacket packet;
    std::vector<shm::UniqueFd> files;
    const ssize_t size = os::ReceivePacket(
        socket_.get(), std::as_writable_bytes(std::span(&packet, 1)), files, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) return;
    // At the end the kind stays kAttach. A packet whose descriptors did not fit is still answered.
    if (packet.kind == proto::RankPacket::Kind::kLeaving && member_switch_) {
      member_switch_->Disarm();
      socket_watch_.reset();
      return LetGoOfMember();
    }
    if (Handle(packet, std::move(files))) continue;
    socket_watch_.reset();
    socket_.reset();
  }
}

bool Rank::Handle(const proto::RankPacket& packet, std::vector<shm::UniqueFd> files) {
  using Kind = proto::RankPacket::Kind;
  switch (packet.kind) {
    case Kind::kFile:
      AdoptFile(std::move(files), packet.value);
      return true;
    case Kind::kWorkerRequest:
      has_had_worker_requests_ = true;
      host_.calls.on_worker_request(process(), std::move(files));
      return true;
    case Kind::kGrow:
      shm::Segment::Current().GrowTo(packet.number);
      Answer(packet.number);
      return true;
    case Kind::kLease:
      Answer(host_.data_plane->leases().Grant(host_.world, packet.number));
      return true;
    case Kind::kEndLease:
      host_.data_plane->leases().End(packet.number);
      return true;
    case Kind::kLetGo:
      host_.calls.on_let_go(process(), static_cast<uint32_t>(packet.value));
      return true;
    case Kind::kStalled:
      host_.data_plane->CheckSegment();
      host_.calls.observer->OnRankStill();
      return true;
    case Kind::kReach: {
      proto::Reach reach;
      std::memcpy(static_cast<void*>(&reach), packet.text.data(), sizeof reach);
      host_.calls.observer->Reach(process(), reach);
      return true;
    }
    case Kind::kBallot:
      PassOnBallot(packet);
      return true;
    case Kind::kFinalized:
      finalized_ = packet.value != 0;
      return true;
    case Kind::kAbort: {
      const std::string reason(proto::TextOf(packet.text));
      Fail(proto::ExitStatusOfAbort(packet.value),
           absl::StrFormat("aborted the job with code %d%s%s", packet.value,
                           reason.empty() ? "" : ": ", proto::Printable(reason)));
      return false;
    }
    default:
      return false;
  }
}

void Rank::Answer(uint64_t number) const {
  os::SendPacket(socket_.get(), std::as_bytes(std::span(&number, 1)));
}

void Rank::AdoptFile(std::vector<shm::UniqueFd> files, int number_in_rank) const {
  proto::FileReply reply{.error = EMFILE};
  if (!files.empty()) {
    const absl::StatusOr<int32_t> file = host_.data_plane->AdoptFile(
        std::move(files[0]), absl::StrFormat("/proc/%d/fd/%d", member_, number_in_rank));
    reply = {.error = file.ok() ? 0 : EAGAIN, .file = file.value_or(0)};
  }
  os::SendPacket(socket_.get(), std::as_bytes(std::span(&reply, 1)));
}

void Rank::PassOnBallot(const proto::RankPacket& packet) const {
  v1::Report report;
  v1::BallotLink& ballot = *report.mutable_fault()->mutable_ballot_link();
  ballot.set_world(host_.world);
  ballot.set_rank(number_);
  ballot.set_link(packet.number);
  host_.report(report);
}

void Rank::OnMemberEnded() {
  ReadPackets();
  LetGoOfMember();
}

void Rank::LetGoOfMember() {
  if (!std::exchange(member_running_, false)) return;
  host_.data_plane->Detach(process());
  member_watch_.reset();
  host_.calls.on_ended(process());
  host_.calls.observer->OnRankStill();
}

void Rank::OnChildEnded(const siginfo_t& how) {
  child_running_ = false;
  wrapper_patience_.reset();
  host_.calls.observer->OnRankStill();
  ReadPackets();
  if (member_ == child_) OnMemberEnded();
  if (how.si_code != CLD_EXITED) {
    Lose(kStatusOfSignals + how.si_status,
         absl::StrFormat("was killed by %s%s", DescribeSignal(how.si_status),
                         how.si_code == CLD_DUMPED ? " and dumped core" : ""),
         /*exited=*/false);
  } else if (how.si_status != 0 && !finalized_) {
    Lose(how.si_status,
         absl::StrFormat("exited with status %d%s", how.si_status,
                         attached() ? " without calling MPI_Finalize" : ""),
         /*exited=*/true);
  } else if (how.si_status != 0) {
    Fail(how.si_status, absl::StrFormat("exited with status %d", how.si_status),
         /*others_may_finish=*/true);
  } else if (!attached() && host_.survives) {
    Lose(0, "exited without calling MPI_Init", /*exited=*/true);
  } else if (!attached()) {
    v1::Report report;
    report.mutable_exited_without_mpi()->set_exit_status(1);
    report.mutable_exited_without_mpi()->set_cause(absl::StrFormat(
        "rank %s on %s exited without calling MPI_Init or MPI_Finalize, but other ranks use MPI",
        name(), host_.name));
    host_.report(report);
  } else if (!member_running_ && !finalized_) {
    FailUnfinalized();
  } else if (host_.survives) {
    v1::Report report;
    report.mutable_fault()->mutable_survivor();
    host_.report(report);
  }
}

std::string Rank::name() const {
  return host_.world_number == 0 ? absl::StrFormat("%d", number_)
                                 : absl::StrFormat("%d.%d", host_.world_number, number_);
}

void Rank::Signal(int signal) const {
  // It may be writing its results, and Slurm ends a worker whose ranks left without waiting.
  if (host_.under_srun && finalized_) return;
  if (child_running_) kill(-child_, signal);
  if (member_running_ && !(child_running_ && getpgid(member_) == child_)) kill(member_, signal);
}

void Rank::SignalProgram(int signal) const {
  if (member_running_) {
    kill(member_, signal);
  } else if (child_running_ && !attached()) {
    kill(child_, signal);
  }
}

void Rank::AnswerReach(const proto::ReachReply& reply) const {
  if (socket_) os::SendPacket(socket_.get(), std::as_bytes(std::span(&reply, 1)));
}

v1::RankStatus Rank::Status() const {
  v1::RankStatus status;
  status.set_rank(number_);
  status.set_pid(attached() ? member_ : child_);
  status.set_state(!running()    ? v1::RANK_STATE_EXITED
                   : !attached() ? v1::RANK_STATE_STARTED
                   : finalized_  ? v1::RANK_STATE_FINALIZED
                                 : v1::RANK_STATE_INITIALIZED);
  if (host_.data_plane != nullptr) {
    RankSnapshot snapshot = host_.data_plane->Snapshot(process());
    if (member_running_) status.set_call(std::move(snapshot.call));
    AddCounters(snapshot.counters, *status.mutable_counters());
  }
  return status;
}

void Rank::Fail(int exit_status, const std::string& what, bool others_may_finish) {
  v1::Report report;
  v1::Failure& failure = *report.mutable_failure();
  failure.set_exit_status(exit_status);
  failure.set_cause(absl::StrFormat("rank %s on %s %s", name(), host_.name, what));
  failure.set_others_may_finish(others_may_finish);
  host_.report(report);
}

void Rank::Lose(int exit_status, const std::string& what, bool exited) {
  if (!host_.survives) return Fail(exit_status, what);
  if (loss_) return;
  v1::RankLoss& loss = *loss_.emplace().mutable_fault()->mutable_rank_loss();
  loss.set_world(host_.world);
  loss.set_rank(number_);
  loss.set_exit_status(exit_status);
  loss.set_cause(absl::StrFormat("rank %s on %s %s", name(), host_.name, what));
  loss.set_exited(exited);
  // It has outlived its wrapper, and could still write to other ranks' buffers.
  if (member_running_) return Signal(SIGKILL);
  host_.report(*loss_);
}

void Rank::FailUnfinalized() { Lose(1, "exited without calling MPI_Finalize", /*exited=*/true); }

void AddCounters(const NamedCounters& counters,
                 google::protobuf::RepeatedPtrField<v1::Counter>& field) {
  for (const auto& [name, value] : counters) {
    v1::Counter& counter = *field.Add();
    counter.set_name(name);
    counter.set_value(value);
  }
}

}  // namespace mpid::daemon
