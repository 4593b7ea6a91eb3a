// A worker's links to the worker or launcher above it and to the workers below it.
//
// Links are always read, so a report is never stuck behind output that nobody takes. Output is
// held back where it is made instead: each link may have only so much of it that is not yet taken.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/worker/tree/link.h"
#include "daemon/worker/tree/tree_shape.h"
#include "proto/v1/worker.pb.h"

namespace mpid::daemon {

class JobTree {
 public:
  struct Events {
    std::function<void(const v1::Order&)> on_order;
    std::function<void(const v1::Report&)> on_report;
    std::function<void()> on_parent_lost;
    std::function<void(uint32_t node, bool silent)> on_child_lost;
    std::function<void(bool congested)> on_congestion;
    std::function<void()> on_all_called;
  };

  // The first worker of a job with no launcher has no `parent`.
  JobTree(os::EventLoop& loop, const v1::Assignment& job, Connection parent, Events events);

  // Waits for the workers below, and returns what starts them. It names no node in a leaf.
  v1::StartWorkers ExpectChildren(TreeListener listener);
  bool expects_calls() const { return !expected_.empty(); }
  bool has_called(uint32_t node) const { return called_.contains(node); }
  // Workers that have not called yet will fail to, and so start no rank.
  void StopExpecting();
  void DropChildren();
  // It then ends its ranks.
  void DropChild(uint32_t node);
  // Whether any that is linked has not yet said goodbye.
  bool has_busy_children() const;
  bool has_parent() const { return parent_.is_open(); }

  // To be called at each of Silence's beats.
  void Beat();

  void SendUp(const v1::Report& report);
  // To all, or towards the node that it names.
  void SendDown(const v1::Order& order);

 private:
  struct Child {
    explicit Child(os::EventLoop& loop) : link(loop) {}

    Link link;
    std::optional<uint32_t> node;  // Once it has greeted, inside TLS.
    uint64_t output_owed = 0;      // Passed on, but not yet confirmed to it.
    bool done = false;
    std::optional<int> silent_beats;  // Counted once it has started its ranks.
    os::Subscription hello_patience;
  };

  void Accept();
  void OnOrder(const v1::Order& order);
  void OnReport(Child& child, const v1::Report& report);
  void Greet(Child& child, const v1::Hello& hello);
  void ConfirmOutput(Child& child) const;
  void SetCongested(bool congested);

  os::EventLoop& loop_;
  const v1::Assignment& job_;
  Events events_;
  Link parent_;
  std::optional<int> parent_silent_beats_;
  uint64_t output_in_flight_ = 0;
  bool congested_ = false;

  TreeListener listener_;
  os::Subscription listener_watch_;
  std::set<uint32_t> expected_;
  std::set<uint32_t> called_;
  std::list<Child> children_;
  std::vector<v1::Order> missed_orders_;  // For the workers that are still expected.
};

}  // namespace mpid::daemon
