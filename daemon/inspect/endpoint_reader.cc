#include "daemon/inspect/endpoint_reader.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "daemon/inspect/debug_state_reader.h"
#include "daemon/inspect/translator.h"
#include "shm/wait/patience.h"

namespace mpid::daemon {
namespace {

// How many of a message's context, source and tag keep it from matching.
int Differences(const ops::MatchKey& pattern, const ops::MatchKey& key) {
  return (pattern.context != key.context ? 1 : 0) +
         (pattern.source != ops::kAnySource && pattern.source != key.source ? 1 : 0) +
         (pattern.tag != ops::kAnyTag && pattern.tag != key.tag ? 1 : 0);
}

// Under the baton. What is in the endpoint's queues can then be trusted, as by the engine.
class QueueReader {
 public:
  QueueReader(const ops::Node& node, const ops::Endpoint& endpoint, uint32_t limit)
      : node_(node), endpoint_(endpoint), limit_(limit), translator_(node, endpoint) {
    for (const ops::Operation* receive : endpoint.posted.All()) Note(*receive, posted_);
    endpoint.probes.Find([this](const ops::Operation& probe) {
      Note(probe, posted_);
      return false;
    });
    endpoint.under_way.ForEach([this](const ops::Operation& other) { Note(other, pending_); });
  }

  // Call it first: the queues then say which of their entries are awaited.
  void ReadWait(const ops::WaitRecord& record, v1::Wait& wait) {
    wait.set_call(FunctionName(node_, record.call));
    wait.set_milliseconds((shm::MonotonicNanoseconds() - record.since) / 1'000'000);
    wait.set_for_any(record.for_any);
    wait.set_more(record.overflowed());
    if (record.in_shared_collective)
      *wait.add_operations() = translator_.Describe(record.collective);
    bool vague = record.count == 0 && !record.in_shared_collective;
    for (uint32_t i = 0; i < std::min(record.count, ops::WaitRecord::kMostItems); ++i) {
      const ops::WaitRecord::Item& item = record.items[i];
      const ops::Label* request = Checked(item.request);
      if (Checked(item.operation) != nullptr) {
        awaited_[item.operation.offset()] = item;
        *wait.add_operations() = Describe(*item.operation);
        continue;
      }
      vague = true;
      if (request == nullptr) continue;
      (*wait.add_operations() = translator_.DescribeRequest())
          .set_request_name(std::string(request->name.view()));
    }
    if (vague) AddAllUnfinished(wait);
    wait.set_more_with_other_job(wait.more() && HasWorkWithOtherJob());
    for (v1::Operation& operation : *wait.mutable_operations()) operation.set_awaited(true);
  }

  void ReadQueues(v1::RankFindings& findings) const {
    constexpr int kMostNearMisses = 32;
    findings.mutable_posted()->set_length(posted_.size());
    for (const ops::Operation* receive : First(posted_)) {
      v1::Operation& described = *findings.mutable_posted()->add_first() = Describe(*receive);
      if (findings.posted().first_size() > kMostNearMisses) continue;
      if (const ops::Message* message = NearMissFor(receive->key)) {
        *described.mutable_near_miss() = translator_.Describe(*message);
      }
    }
    findings.mutable_pending()->set_length(pending_.size());
    for (const ops::Operation* other : First(pending_)) {
      *findings.mutable_pending()->add_first() = Describe(*other);
    }
    v1::Queue& unexpected = *findings.mutable_unexpected();
    for (shm::Ref<ops::Message> message = endpoint_.unexpected.first();
         message && std::cmp_less(unexpected.first_size(), limit_); message = message->later()) {
      *unexpected.add_first() = translator_.Describe(*message);
    }
  }

 private:
  using Operations = std::vector<const ops::Operation*>;

  // A collective stands for its steps.
  void Note(const ops::Operation& operation, Operations& queue) {
    if (!operation.parent) return queue.push_back(&operation);
    Operations& steps = steps_[operation.parent.get()];
    if (steps.empty()) pending_.push_back(operation.parent.get());
    steps.push_back(&operation);
  }

  // The oldest, and those that are awaited.
  Operations First(const Operations& queue) const {
    Operations first;
    for (const ops::Operation* operation : queue) {
      if (first.size() < limit_ || awaited_.contains(shm::RefTo(operation).offset())) {
        first.push_back(operation);
      }
    }
    return first;
  }

  v1::Operation Describe(const ops::Operation& operation) const {
    v1::Operation described = translator_.Describe(operation);
    if (const auto steps = steps_.find(&operation); steps != steps_.end()) {
      for (const ops::Operation* step : steps->second) translator_.AddStep(*step, described);
    }
    if (const auto item = awaited_.find(shm::RefTo(&operation).offset()); item != awaited_.end()) {
      described.set_awaited(true);
      described.set_type_id(item->second.type_id);
      described.set_type_name(std::string(item->second.type_name.view()));
    }
    return described;
  }

  // A file access or a partitioned transfer is many operations that would all read the same.
  void AddAllUnfinished(v1::Wait& wait) const {
    std::set<std::string> seen;
    for (const Operations* queue : {&posted_, &pending_}) {
      for (const ops::Operation* operation : *queue) {
        if (awaited_.contains(shm::RefTo(operation).offset())) continue;
        if (std::cmp_greater_equal(wait.operations_size(), ops::WaitRecord::kMostItems)) {
          wait.set_more(true);
          break;
        }
        v1::Operation described = Describe(*operation);
        if (described.kind() == v1::Operation::KIND_FILE) described.clear_bytes();
        if (seen.insert(described.SerializeAsString()).second) {
          *wait.add_operations() = std::move(described);
        }
      }
    }
    if (wait.operations().empty()) *wait.add_operations() = translator_.DescribeRequest();
  }

  bool HasWorkWithOtherJob() const {
    const auto is_open = [this](const ops::Operation* each) { return Describe(*each).other_job(); };
    return std::any_of(posted_.begin(), posted_.end(), is_open) ||
           std::any_of(pending_.begin(), pending_.end(), is_open);
  }

  const ops::Message* NearMissFor(const ops::MatchKey& pattern) const {
    constexpr int kMostLookedAt = 1 << 16;
    if (!Translator::IsOfProgram(pattern.context)) return nullptr;
    int looked_at = 0;
    for (shm::Ref<ops::Message> message = endpoint_.unexpected.first();
         message && ++looked_at <= kMostLookedAt; message = message->later()) {
      if (Translator::IsOfProgram(message->key.context) &&
          Differences(pattern, message->key) == 1) {
        return message.get();
      }
    }
    return nullptr;
  }

  const ops::Node& node_;
  const ops::Endpoint& endpoint_;
  const uint32_t limit_;
  const Translator translator_;
  Operations posted_;
  Operations pending_;
  std::map<const ops::Operation*, Operations> steps_;  // By schedule.
  std::map<uint64_t, ops::WaitRecord::Item> awaited_;  // By operation.
};

bool AreStalled(const std::vector<ops::WaitRecord>& waits) {
  return !waits.empty() &&
         std::all_of(waits.begin(), waits.end(), std::mem_fn(&ops::WaitRecord::stalled));
}

}  // namespace

Reading ReadQueues(const ops::Node& node, ops::Endpoint& endpoint, uint32_t limit,
                   v1::RankFindings& findings) {
  findings.clear_waits();
  findings.clear_posted();
  findings.clear_unexpected();
  findings.clear_pending();
  const bool has_baton = endpoint.baton.TryAsWorker();
  findings.mutable_posted()->set_length(endpoint.posted.size());
  findings.mutable_unexpected()->set_length(endpoint.unexpected.size());
  if (!has_baton) return Reading::kBusy;
  const absl::Cleanup release = [&endpoint] { endpoint.baton.Release(); };
  QueueReader reader(node, endpoint, limit);
  const uint64_t version = endpoint.debug_state.waits.version();
  std::vector<ops::WaitRecord> waits = ReadWaits(endpoint);
  for (const ops::WaitRecord& record : waits) reader.ReadWait(record, *findings.add_waits());
  // In daemon mode a rank wakes without the baton, and may have used its operations again.
  if (!endpoint.debug_state.waits.IsStill(version)) {
    findings.clear_waits();
    waits.clear();
  }
  findings.set_stalled(AreStalled(waits));
  findings.set_other_threads(!waits.empty() && waits[0].concurrent);
  reader.ReadQueues(findings);
  // A bell that is still armed has not been rung since the sleepers last looked.
  const bool rests = (waits.empty() || endpoint.mailbox.rank_bell.armed()) &&
                     endpoint.runnable.empty() && endpoint.mailbox.inbox.Empty() &&
                     endpoint.commands.Front() == nullptr;
  return rests ? Reading::kAtRest : Reading::kStirring;
}

bool HasStalled(const ops::Endpoint& endpoint) { return AreStalled(ReadWaits(endpoint)); }

uint64_t MotionOf(const ops::Endpoint& endpoint) {
  uint64_t motion = endpoint.debug_state.waits.version();
  for (size_t work = 0; work < ops::kWorkNames.size(); ++work) {
    motion += endpoint.by_rank.value(static_cast<ops::Work>(work)) +
              endpoint.by_worker.value(static_cast<ops::Work>(work));
  }
  return motion;
}

bool ThreadsRest(const ops::Node& node) {
  const ops::ThreadBells* bells = node.bells.get();
  // Relaxed: a hint, which the next snapshot confirms.
  return std::ranges::none_of(node.gateways(),
                              [](const ops::Mailbox& own) {
                                return own.summoned.load(std::memory_order_relaxed);
                              }) &&
         std::all_of(bells, bells + node.options.progress_threads, [](const ops::ThreadBells& own) {
           return own.parked.armed() || own.dozing.armed();
         });
}

Received ReadTraffic(const ops::Node& node, const ops::Endpoint& endpoint) {
  Received received;
  endpoint.links.ForEach([&received](const ops::Link& link) {
    if (const ops::Volume volume = link.received(); volume.messages != 0)
      received[link.peer] = volume;
  });
  const ops::DormantLink* dormant = endpoint.links.dormant();
  for (uint32_t rank = 0; dormant != nullptr && rank < node.size; ++rank) {
    ops::Link link;
    dormant[rank].Wake(link);
    if (link.received().messages != 0) received[{node.options.world, rank}] = link.received();
  }
  return received;
}

}  // namespace mpid::daemon
