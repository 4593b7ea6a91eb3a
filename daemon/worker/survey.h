// Asks the job's other workers how they are doing, for an mpid that cannot call their daemons.
#pragma once

#include <functional>
#include <map>

#include "daemon/worker/event_loop.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class Survey {
 public:
  struct Events {
    std::function<v1::NodeStatus()> own_status;
    std::function<void(const v1::Report&)> report;
    std::function<void(const v1::NodeStatus&)> on_done;
  };

  Survey(EventLoop& loop, const v1::Assignment& job, Events events)
      : loop_(loop), job_(job), events_(std::move(events)) {}

  // It is done when all have answered or two seconds have passed; at once if mpid can ask them.
  void Start();
  // Takes another node's question, or its answer.
  void Obey(const v1::Order& order);

 private:
  void Finish();

  EventLoop& loop_;
  const v1::Assignment& job_;
  Events events_;
  std::map<uint32_t, v1::NodeStatus> answers_;
  Subscription patience_;  // While one is under way.
};

}  // namespace mpid::daemon
