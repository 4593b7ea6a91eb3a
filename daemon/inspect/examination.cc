#include "daemon/inspect/examination.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "daemon/inspect/debug_state_reader.h"
#include "daemon/inspect/translator.h"
#include "diagnosis/question.h"
#include "diagnosis/rank_set.h"
#include "os/process.h"
#include "os/unix_socket.h"

namespace mpid::daemon {
namespace {

using std::chrono::milliseconds;

// Of each queue, for the evidence of near misses and mismatched collectives.
constexpr uint32_t kEntriesForWaits = 8;
// A millisecond apart.
constexpr int kTriesForWaits = 20;
constexpr int kTriesForQueues = 200;
constexpr int kMostSummonses = 50;

bool HasEnded(const v1::RankFindings& rank) { return rank.state() == v1::RANK_STATE_EXITED; }

// Where /proc does not say, a rank that may have other threads is taken to have them.
void AskKernel(v1::RankFindings& rank) {
  constexpr size_t kThreadsAfterState = 17;
  std::string line;
  std::getline(std::ifstream(absl::StrCat("/proc/", rank.pid(), "/stat")), line, '\0');
  const std::vector<std::string> fields =
      absl::StrSplit(line.substr(line.rfind(')') + 1), ' ', absl::SkipEmpty());
  int threads = 0;
  if (fields.size() <= kThreadsAfterState ||
      !absl::SimpleAtoi(fields[kThreadsAfterState], &threads)) {
    return;
  }
  rank.set_stopped(fields[0] == "T" || fields[0] == "t");
  if (threads <= rank.waits_size()) rank.set_other_threads(false);
}

void Add(ops::Volume volume, v1::Flow& flow) {
  flow.set_messages(flow.messages() + volume.messages);
  flow.set_bytes(flow.bytes() + volume.bytes);
}

// A link's figures are read while they change, so they may seem to fall.
ops::Volume Since(ops::Volume before, ops::Volume now) {
  return {now.messages - std::min(before.messages, now.messages),
          now.bytes - std::min(before.bytes, now.bytes)};
}

void AddFlows(const ops::Node& node, const Received& volumes,
              google::protobuf::RepeatedPtrField<v1::Flow>& flows) {
  for (const auto& [sender, volume] : volumes) {
    if (const std::optional<v1::Process> rank = RankOfThisJob(node, sender)) {
      v1::Flow& flow = *flows.Add();
      *flow.mutable_from() = *rank;
      Add(volume, flow);
    }
  }
}

}  // namespace

ops::Endpoint* Scene::EndpointOf(ops::ProcessId process) const {
  const DataPlane* plane = data_plane();
  if (plane == nullptr || !plane->site().node().IsLocal(process)) return nullptr;
  return plane->site().node().EndpointOf(process).get();
}

Examination::Examination(const Scene& scene, v1::Question question,
                         std::function<void(v1::NodeFindings)> on_done)
    : scene_(scene),
      question_(std::move(question)),
      on_done_(std::move(on_done)),
      tracer_(scene.loop) {}

void Examination::Start() {
  findings_.set_node(scene_.job.node());
  scene_.for_each_rank([this](Rank& rank) { List(rank); });
  switch (question_.topic()) {
    case v1::TOPIC_WAITS:
      return ReadAllQueues(kTriesForWaits);
    case v1::TOPIC_QUEUES:
      return ReadAllQueues(kTriesForQueues);
    case v1::TOPIC_TRAFFIC:
      return ListTraffic();
    case v1::TOPIC_ACTIVITY:
      return Sample();
    case v1::TOPIC_STACKS:
      return TakeStacks();
    default:
      if (question_.flush_trace() && findings_.ranks_size() != 0) scene_.flush_trace();
      return Finish();
  }
}

void Examination::List(Rank& rank) {
  const diagnosis::RankId id{rank.world_number(), rank.process().rank};
  const bool asked = diagnosis::IsAskedAbout(id, question_);
  // What a rank sends is counted where it arrives.
  if (!asked && question_.topic() != v1::TOPIC_ACTIVITY) return;
  Subject& subject = subjects_.emplace_back(Subject{rank.process(), nullptr});
  if (const ops::Endpoint* endpoint = scene_.EndpointOf(rank.process());
      endpoint != nullptr && question_.topic() == v1::TOPIC_ACTIVITY) {
    subject.received = ReadTraffic(scene_.data_plane()->site().node(), *endpoint);
  }
  if (!asked) return;
  const v1::RankStatus status = rank.Status();
  v1::RankFindings& findings = *(subject.findings = findings_.add_ranks());
  findings.mutable_process()->set_world(id.world);
  findings.mutable_process()->set_rank(id.rank);
  findings.set_pid(status.pid());
  findings.set_state(status.state());
  findings.set_call(status.call());
  if (question_.topic() == v1::TOPIC_PROCESSES && question_.signal() != 0) {
    rank.SignalProgram(question_.signal());
  }
}

void Examination::ReadAllQueues(int tries_left) {
  const bool for_waits = question_.topic() == v1::TOPIC_WAITS;
  bool again = false;
  for (Subject& subject : subjects_) {
    ops::Endpoint* endpoint = scene_.EndpointOf(subject.process);
    if (endpoint == nullptr || HasEnded(*subject.findings)) subject.reading = Reading::kAtRest;
    if (subject.reading == Reading::kAtRest || subject.settled) continue;
    const ops::Site& site = scene_.data_plane()->site();
    subject.reading =
        ReadQueues(site.node(), *endpoint, for_waits ? kEntriesForWaits : question_.limit(),
                   *subject.findings);
    // Messages for a rank that is away lie unread in its inbox, until the worker is told to look.
    if (subject.reading == Reading::kStirring) {
      subject.settled = for_waits || ++subject.summonses > kMostSummonses;
      if (!subject.settled) site.Summon(endpoint->mailbox);
    }
    again = again || (subject.reading != Reading::kAtRest && !subject.settled);
  }
  if (again && tries_left > 0) {
    timer_ =
        scene_.loop.After(milliseconds(1), [this, tries_left] { ReadAllQueues(tries_left - 1); });
    return;
  }
  for (Subject& subject : subjects_) {
    if (!HasEnded(*subject.findings)) AskKernel(*subject.findings);
    if (subject.reading == Reading::kBusy && !for_waits) {
      subject.findings->set_error("too busy in MPI, or stopped there, for its queues to be listed");
    }
  }
  if (for_waits) NoteRest();
  Finish();
}

void Examination::NoteRest() {
  findings_.set_at_rest(true);
  const DataPlane* plane = scene_.data_plane();
  if (plane == nullptr) return;
  bool at_rest = ThreadsRest(plane->site().node()) && !plane->StorageIsBusy();
  uint64_t motion = 0;
  for (const Subject& subject : subjects_) {
    at_rest = at_rest && subject.reading == Reading::kAtRest;
    if (const ops::Endpoint* endpoint = scene_.EndpointOf(subject.process))
      motion += MotionOf(*endpoint);
  }
  const std::vector<std::pair<uint64_t, uint64_t>> bytes = plane->SentAndReceived();
  for (size_t node = 0; node < std::min(bytes.size(), scene_.data_nodes.size()); ++node) {
    const auto [sent, received] = bytes[node];
    // With its own, which tells a node that has seen no bytes from one that is lost.
    if (sent + received == 0 && scene_.data_nodes[node] != scene_.job.node()) continue;
    v1::Crossing& crossing = *findings_.add_crossings();
    crossing.set_node(scene_.data_nodes[node]);
    crossing.set_sent(sent);
    crossing.set_received(received);
    motion += sent + received;
  }
  findings_.set_at_rest(at_rest);
  findings_.set_motion(motion);
}

void Examination::ListTraffic() {
  for (const Subject& subject : subjects_) {
    if (const ops::Endpoint* endpoint = scene_.EndpointOf(subject.process)) {
      AddFlows(scene_.data_plane()->site().node(),
               ReadTraffic(scene_.data_plane()->site().node(), *endpoint),
               *subject.findings->mutable_received());
    }
  }
  Finish();
}

void Examination::Sample() {
  for (Subject& subject : subjects_) {
    const ops::Endpoint* endpoint = scene_.EndpointOf(subject.process);
    if (subject.findings == nullptr || endpoint == nullptr) continue;
    subject.findings->set_samples(subject.findings->samples() + 1);
    // Relaxed: only this thread changes it.
    if (endpoint->pid.load(std::memory_order_relaxed) == 0) continue;
    if (const uint16_t call = CallOf(*endpoint)) ++subject.samples_in_call[call];
  }
  const os::EventLoop::Clock::duration elapsed = os::EventLoop::Clock::now() - began_;
  if (elapsed >= milliseconds(question_.sample_milliseconds())) return EndSample();
  // At uneven times, or a program with a period of its own would always be seen in one phase.
  timer_ = scene_.loop.After(milliseconds(2 + elapsed.count() % 5), [this] { Sample(); });
}

void Examination::EndSample() {
  findings_.set_sampled_nanoseconds((os::EventLoop::Clock::now() - began_) /
                                    std::chrono::nanoseconds(1));
  if (scene_.data_plane() == nullptr) return Finish();
  const ops::Node& node = scene_.data_plane()->site().node();
  Received sent_here;
  for (Subject& subject : subjects_) {
    const ops::Endpoint* endpoint = scene_.EndpointOf(subject.process);
    if (endpoint == nullptr) continue;
    v1::Flow sum;
    for (const auto& [sender, now] : ReadTraffic(scene_.data_plane()->site().node(), *endpoint)) {
      const ops::Volume volume = Since(subject.received[sender], now);
      if (RankOfThisJob(node, sender)) Add(volume, sum);
      sent_here[sender].messages += volume.messages;
      sent_here[sender].bytes += volume.bytes;
    }
    if (subject.findings == nullptr) continue;
    *subject.findings->add_received() = sum;
    NamedCounters calls;
    for (const auto& [call, samples] : subject.samples_in_call) {
      calls.emplace_back(FunctionName(node, call), samples);
    }
    AddCounters(calls, *subject.findings->mutable_samples_in_call());
  }
  AddFlows(node, sent_here, *findings_.mutable_sent_here());
  Finish();
}

void Examination::TakeStacks() {
  os::Command command{.arguments = {os::InstalledPath(os::kStacksPath)}};
  for (v1::RankFindings& rank : *findings_.mutable_ranks()) {
    rank.set_error(HasEnded(rank) ? "it has ended" : "its stack was not read in time");
    if (!HasEnded(rank)) command.arguments.push_back(absl::StrCat(rank.pid()));
  }
  std::optional<os::FdPair> sockets = os::SocketPair(SOCK_STREAM);
  if (sockets) command.descriptors = {os::kNullDevice, sockets->second.get(), os::kNullDevice};
  const pid_t tracer = sockets ? os::Spawn(command) : -1;
  if (tracer < 0) {
    findings_.set_error(absl::StrCat("cannot start ", command.arguments[0], ": ", strerror(errno)));
    findings_.clear_ranks();
    return Finish();
  }
  tracer_switch_ = KillSwitch::Arm(tracer);
  tracer_.Open<v1::RankFindings>(
      {std::move(sockets->first)},
      [this](const v1::RankFindings& traced) {
        for (v1::RankFindings& rank : *findings_.mutable_ranks()) {
          if (rank.pid() != traced.pid()) continue;
          rank.clear_error();
          rank.MergeFrom(traced);
        }
      },
      [this] { Finish(); });
  timer_ = scene_.loop.After(diagnosis::TimeAllowedFor(question_), [this] { Finish(); });
}

void Examination::Finish() {
  timer_.reset();
  tracer_.Close();
  on_done_(std::move(findings_));
}

}  // namespace mpid::daemon
