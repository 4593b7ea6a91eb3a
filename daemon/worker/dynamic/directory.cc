#include "daemon/worker/dynamic/directory.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/job_spec.h"
#include "proto/port_name.h"

namespace mpid::daemon {
namespace {

constexpr size_t kMostNames = 4096;
// More than mpid waits for a node that is down.
constexpr std::chrono::seconds kDaemonPatience(30);

std::string Quoted(const std::string& text) { return "'" + proto::Printable(text) + "'"; }

v1::Query QueryFor(const std::string& name) {
  v1::Query query;
  query.set_name(name);
  return query;
}

}  // namespace

void Directory::Publish(const v1::PublishedName& entry, const OnAnswer& reply) {
  if (port_of_name_.size() == kMostNames) {
    return reply(Refusal(absl::StrCat("a job may publish ", kMostNames, " names at a time")));
  }
  const auto taken = [name = entry.name()](uint32_t job) {
    return Refusal(absl::StrCat("job ", proto::JobName(job), " has published ", Quoted(name),
                                " already; unpublish it first, or choose another name"));
  };
  // Before asking, so that of two jobs that publish it at once, at least one sees the other.
  if (!port_of_name_.try_emplace(entry.name(), entry.port()).second)
    return reply(taken(spec_.id()));
  AskDaemon(QueryFor(entry.name()),
            [this, taken, reply, name = entry.name()](const v1::DynamicAnswer& answer) {
              if (answer.names().empty()) return reply({});
              port_of_name_.erase(name);
              reply(taken(answer.names(0).job_id()));
            });
}

void Directory::Unpublish(const v1::PublishedName& entry, const OnAnswer& reply) {
  const auto found = port_of_name_.find(entry.name());
  if (found == port_of_name_.end() || found->second != entry.port()) {
    return reply(Refusal(absl::StrCat("this job has not published ", Quoted(entry.name()),
                                      found == port_of_name_.end() ? "" : " for that port")));
  }
  port_of_name_.erase(found);
  reply({});
}

void Directory::LookUp(const std::string& name, const OnAnswer& reply) {
  if (port_of_name_.contains(name)) return reply(OwnNames(QueryFor(name)));
  AskDaemon(QueryFor(name), [reply, name](const v1::DynamicAnswer& answer) {
    if (!answer.names().empty()) return reply(answer);
    reply(Refusal(absl::StrCat("no job of yours has published ", Quoted(name),
                               answer.error().empty() ? "" : "; ", answer.error())));
  });
}

void Directory::FindPort(const v1::PortQuery& query, const OnAnswer& reply) {
  const proto::PortName port = proto::PortName::Parse(query.port()).value_or(proto::PortName());
  if (port.job != spec_.id()) {
    v1::Query question;
    *question.mutable_port() = query;
    return AskDaemon(std::move(question), reply);
  }
  if (port.node >= static_cast<uint32_t>(spec_.nodes_size())) {
    return reply(Refusal("its job has no such node"));
  }
  events_.on_port_wanted(query.port());
  v1::Commission commission;
  *commission.mutable_own_port() = query;
  courier_.Ask(port.node, std::move(commission), reply);
}

v1::DynamicAnswer Directory::OwnNames(const v1::Query& query) const {
  v1::DynamicAnswer answer;
  const auto [first, last] = query.has_name()
                                 ? port_of_name_.equal_range(query.name())
                                 : std::pair(port_of_name_.begin(), port_of_name_.end());
  for (auto entry = first; entry != last; ++entry) {
    v1::PublishedName& published = *answer.add_names();
    published.set_name(entry->first);
    published.set_port(entry->second);
  }
  return answer;
}

void Directory::AskDaemon(v1::Query query, OnAnswer on_answer) {
  query.set_id(++last_id_);
  asked_.push_back({std::move(query), std::move(on_answer)});
  if (asked_.size() == 1) SendFirst();
}

void Directory::SendFirst() {
  if (asked_.empty()) return;
  v1::WorkerMessage message;
  *message.mutable_query() = asked_.front().query;
  events_.tell_daemon(message);
  if (patience_) return;
  patience_ = loop_.After(kDaemonPatience, [this] {
    FinishFirst(Refusal("this node's mpid, which finds other jobs, does not answer"));
  });
}

void Directory::FinishFirst(const v1::DynamicAnswer& answer) {
  const OnAnswer on_answer = std::move(asked_.front().on_answer);
  asked_.pop_front();
  patience_.reset();
  SendFirst();
  on_answer(answer);
}

void Directory::Hear(const v1::DaemonMessage& message) {
  if (message.has_welcome()) {
    SendFirst();  // An mpid that has gone may have had it.
  } else if (message.has_query()) {
    AnswerDaemon(message.query());
  } else if (message.has_answer() && !asked_.empty() &&
             message.answer().id() == asked_.front().query.id()) {
    FinishFirst(message.answer());
  }
}

void Directory::AnswerDaemon(const v1::Query& query) {
  const OnAnswer reply = [this, id = query.id()](const v1::DynamicAnswer& answer) {
    v1::WorkerMessage message;
    *message.mutable_answer() = answer;
    message.mutable_answer()->set_id(id);
    events_.tell_daemon(message);
  };
  if (query.has_port()) return FindPort(query.port(), reply);
  reply(OwnNames(query));
}

}  // namespace mpid::daemon
