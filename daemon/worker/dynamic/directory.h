// A job's published names, and its way to other jobs' names and ports. It is in the first worker,
// so a name goes when its job does, and outlasts a restart of mpid. mpid keeps none: it asks.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>

#include "daemon/worker/dynamic/courier.h"
#include "os/event_loop.h"

namespace mpid::daemon {

class Directory {
 public:
  struct Events {
    std::function<void(const v1::WorkerMessage&)> tell_daemon;
    std::function<void(const std::string& port)> on_port_wanted;
  };

  Directory(os::EventLoop& loop, const v1::JobSpec& spec, Courier& courier, Events events)
      : loop_(loop), spec_(spec), courier_(courier), events_(std::move(events)) {}

  void Publish(const v1::PublishedName& entry, const OnAnswer& reply);
  void Unpublish(const v1::PublishedName& entry, const OnAnswer& reply);
  void LookUp(const std::string& name, const OnAnswer& reply);
  void FindPort(const v1::PortQuery& query, const OnAnswer& reply);

  // Takes mpid's queries and answers, and its welcome.
  void Hear(const v1::DaemonMessage& message);

 private:
  struct Asked {
    v1::Query query;
    OnAnswer on_answer;
  };

  void AskDaemon(v1::Query query, OnAnswer on_answer);
  void SendFirst();
  void FinishFirst(const v1::DynamicAnswer& answer);
  void AnswerDaemon(const v1::Query& query);
  v1::DynamicAnswer OwnNames(const v1::Query& query) const;

  os::EventLoop& loop_;
  const v1::JobSpec& spec_;
  Courier& courier_;
  const Events events_;
  std::map<std::string, std::string> port_of_name_;
  uint64_t last_id_ = 0;
  std::deque<Asked> asked_;  // mpid has only the first.
  os::Subscription patience_;
};

}  // namespace mpid::daemon
