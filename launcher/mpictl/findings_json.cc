#include "launcher/mpictl/findings_json.h"

#include <array>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "diagnosis/wait_graph.h"
#include "launcher/common/job_view.h"
#include "launcher/common/json.h"
#include "launcher/mpictl/findings_view.h"
#include "proto/job_spec.h"

namespace mpid::launcher {
namespace {

using diagnosis::RankId;

Json ToJson(RankId rank) { return {{"world", rank.world}, {"rank", rank.rank}}; }
Json ToJson(const v1::Process& process) { return ToJson(RankId::Of(process)); }
Json ToJson(const v1::Operation& operation);
Json ToJson(const v1::Frame& frame);

template <typename Items>
Json ArrayOf(const Items& items) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(ToJson(item));
  return array;
}

Json If(bool known, Json value) { return known ? std::move(value) : Json(); }

Json ToJson(const v1::Communicator& communicator) {
  return {{"id", communicator.id()}, {"name", NullIfUnset(communicator.name())}};
}

// NOLINTNEXTLINE(misc-no-recursion): a near miss has none of its own.
Json ToJson(const v1::Operation& operation) {
  const v1::Collective& collective = operation.collective();
  return {
      {"kind", absl::AsciiStrToLower(
                   absl::StripPrefix(v1::Operation::Kind_Name(operation.kind()), "KIND_"))},
      {"communicator", If(operation.has_communicator(), ToJson(operation.communicator()))},
      {"peer", If(operation.has_peer(), operation.peer())},
      {"tag", If(operation.has_tag(), operation.tag())},
      {"bytes", operation.bytes()},
      {"awaited", operation.awaited()},
      {"matched", operation.matched()},
      {"partitioned", operation.partitioned()},
      {"collective",
       If(operation.has_collective(), {{"kind", collective.kind()},
                                       {"root", If(collective.has_root(), collective.root())},
                                       {"sequence", collective.sequence()}})},
      {"processes", ArrayOf(operation.processes())},
      {"other_job", operation.other_job()},
      {"type", If(operation.type_id() != 0,
                  {{"id", operation.type_id()}, {"name", NullIfUnset(operation.type_name())}})},
      {"request", NullIfUnset(operation.request_name())},
      {"near_miss", operation.has_near_miss() ? ToJson(operation.near_miss()) : Json()},
  };
}

Json ToJson(const v1::Queue& queue) {
  return {{"length", queue.length()}, {"operations", ArrayOf(queue.first())}};
}

Json ToJson(const v1::Frame& frame) {
  return {{"function", NullIfUnset(frame.function())},
          {"file", NullIfUnset(frame.file())},
          {"line", NullIfUnset(frame.line())},
          {"module", NullIfUnset(frame.module())},
          {"offset", frame.offset()}};
}

void AddWaits(const v1::RankFindings& rank, const diagnosis::WaitGraph& graph, Json& json) {
  json["stopped"] = rank.stopped();
  json["other_threads"] = rank.other_threads();
  json["waits_for"] = ArrayOf(graph.AwaitedBy(RankId::Of(rank.process())));
  Json& waits = json["waits"] = Json::array();
  for (const v1::Wait& wait : rank.waits()) {
    waits.push_back({{"call", wait.call()},
                     {"seconds", static_cast<double>(wait.milliseconds()) / 1000},
                     {"for_any", wait.for_any()},
                     {"operations", ArrayOf(wait.operations())},
                     {"more", wait.more()}});
  }
}

void AddConclusions(const diagnosis::WaitGraph& graph, diagnosis::Verdict verdict, Json& json) {
  constexpr std::array kVerdicts = {"running", "unsettled", "outside", "suspected", "deadlock"};
  json["verdict"] = kVerdicts[static_cast<size_t>(verdict)];
  json["held_up_by"] = ArrayOf(graph.Laggards());
  Json& cycles = json["cycles"] = Json::array();
  for (const std::vector<RankId>& cycle : graph.Cycles()) cycles.push_back(ArrayOf(cycle));
  Json& mismatches = json["mismatches"] = Json::array();
  for (const diagnosis::Mismatch& mismatch : graph.Mismatches()) {
    Json calls = Json::array();
    for (const auto& [call, ranks] : mismatch.callers) {
      calls.push_back({{"call", call}, {"ranks", ArrayOf(ranks)}});
    }
    mismatches.push_back({{"communicator", ToJson(mismatch.communicator)}, {"calls", calls}});
  }
}

void AddActivity(const Activity& activity, Json& json) {
  json["share_in_mpi"] = activity.share_in_mpi;
  json["share_of_call"] = activity.share_of_call;
  json["sent_per_second"] = {{"messages", activity.messages_sent}, {"bytes", activity.bytes_sent}};
  json["received_per_second"] = {{"messages", activity.messages_received},
                                 {"bytes", activity.bytes_received}};
}

void AddTraffic(const v1::RankFindings& rank, Json& json) {
  Json& flows = json["received"] = Json::array();
  for (const v1::Flow& flow : rank.received()) {
    flows.push_back(
        {{"from", ToJson(flow.from())}, {"messages", flow.messages()}, {"bytes", flow.bytes()}});
  }
}

void AddStacks(const v1::RankFindings& rank, Json& json) {
  Json& threads = json["threads"] = Json::array();
  for (const v1::Stack& stack : rank.stacks()) {
    threads.push_back({{"id", stack.thread()}, {"frames", ArrayOf(stack.frames())}});
  }
}

}  // namespace

std::string FindingsAsJson(uint32_t job_id, v1::Topic topic, const v1::Findings& findings,
                           diagnosis::Verdict verdict) {
  const diagnosis::WaitGraph graph(findings);
  const std::map<RankId, Activity> activity = ActivityOf(findings);
  Json all = {{"job", proto::JobName(job_id)}};
  if (topic == v1::TOPIC_WAITS) AddConclusions(graph, verdict, all);
  Json nodes = Json::array();
  for (const v1::NodeFindings& node : findings.nodes()) {
    nodes.push_back({{"host", node.host()}, {"error", NullIfUnset(node.error())}});
  }
  Json ranks = Json::array();
  for (const auto& [id, found] : RanksOf(findings)) {
    const v1::RankFindings& rank = *found.rank;
    Json& json = ranks.emplace_back(ToJson(id));
    json.update({{"host", found.node->host()},
                 {"pid", NullIfUnset(rank.pid())},
                 {"state", NameOf(rank.state())},
                 {"call", NullIfUnset(rank.call())},
                 {"error", NullIfUnset(rank.error())}});
    if (topic == v1::TOPIC_WAITS) AddWaits(rank, graph, json);
    if (topic == v1::TOPIC_ACTIVITY) AddActivity(activity.at(id), json);
    if (topic == v1::TOPIC_TRAFFIC) AddTraffic(rank, json);
    if (topic == v1::TOPIC_STACKS) AddStacks(rank, json);
    if (topic == v1::TOPIC_QUEUES) {
      json.update({{"posted", ToJson(rank.posted())},
                   {"unexpected", ToJson(rank.unexpected())},
                   {"pending", ToJson(rank.pending())}});
    }
  }
  all["nodes"] = std::move(nodes);
  all["ranks"] = std::move(ranks);
  return Dump(all);
}

std::string FinishedAsJson(const v1::FinishedJobList& list) {
  Json jobs = Json::array();
  for (const v1::FinishedJob& job : list.jobs()) {
    jobs.push_back({
        {"id", proto::JobName(job.id())},
        {"uid", job.uid()},
        {"host", job.host()},
        {"size", job.ranks()},
        {"command", job.command()},
        {"ended",
         absl::FormatTime("%FT%H:%M:%E3SZ", absl::FromUnixMillis(job.ended_unix_milliseconds()),
                          absl::UTCTimeZone())},
        {"seconds", static_cast<double>(job.milliseconds()) / 1000},
        {"exit_status", If(job.has_exit_status(), job.exit_status())},
        {"causes", job.causes()},
    });
  }
  return Dump({{"jobs", jobs}});
}

}  // namespace mpid::launcher
