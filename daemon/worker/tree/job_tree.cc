#include "daemon/worker/tree/job_tree.h"

#include <algorithm>
#include <cerrno>

#include "daemon/worker/tree/silence.h"
#include "daemon/worker/tree/tcp.h"
#include "os/unix_socket.h"

namespace mpid::daemon {
namespace {

constexpr uint64_t kOutputWindow = uint64_t{1} << 20;

// For callers that have not shown the job's secret.
constexpr size_t kMostStrangers = 32;
constexpr std::chrono::seconds kHelloPatience(10);

bool IsOnWay(const v1::JobSpec& spec, const v1::Order& order, uint32_t child) {
  return !order.has_node() || IsInBranch(spec, order.node(), child);
}

}  // namespace

JobTree::JobTree(os::EventLoop& loop, const v1::Assignment& job, Connection parent, Events events)
    : loop_(loop), job_(job), events_(std::move(events)), parent_(loop) {
  if (!parent.socket) return;
  parent_.Open<v1::Order>(std::move(parent), std::bind_front(&JobTree::OnOrder, this),
                          events_.on_parent_lost);
}

v1::StartWorkers JobTree::ExpectChildren(TreeListener listener) {
  v1::StartWorkers request;
  listener_ = std::move(listener);
  if (!listener_.socket) return request;
  listener_watch_ = loop_.Watch(listener_.socket.get(), [this] { Accept(); });
  for (const uint32_t node : NodesBelow(job_)) {
    expected_.insert(node);
    request.add_nodes(node);
  }
  v1::Assignment& assignment = *request.mutable_assignment() = job_;
  assignment.clear_input_descriptor();
  assignment.set_parent_address(listener_.address);
  return request;
}

void JobTree::StopExpecting() {
  listener_watch_.reset();
  listener_.socket.reset();
  expected_.clear();
  missed_orders_.clear();
  for (Child& child : children_) {
    if (!child.node) child.link.Close();
  }
}

void JobTree::DropChildren() {
  StopExpecting();
  for (Child& child : children_) child.link.Close();
}

void JobTree::DropChild(uint32_t node) {
  for (Child& child : children_) {
    if (child.node == node) child.link.Close();
  }
}

void JobTree::Beat() {
  const Silence silence(job_.spec().settings());
  v1::Order order;
  order.mutable_heartbeat();
  for (Child& child : children_) {
    if (!child.node || !child.link.is_open()) continue;
    child.link.Send(order);
    if (!child.silent_beats || ++*child.silent_beats < silence.beats_to_lose_node()) continue;
    child.link.Close();
    if (!child.done) events_.on_child_lost(*child.node, /*silent=*/true);
  }
  if (job_.node() == 0 || !has_parent()) return;
  v1::Report report;
  report.mutable_heartbeat();
  parent_.Send(report);
  if (!parent_silent_beats_ || ++*parent_silent_beats_ < silence.beats_to_lose_parent()) return;
  parent_.Close();
  events_.on_parent_lost();
}

bool JobTree::has_busy_children() const {
  return std::any_of(children_.begin(), children_.end(),
                     [](const Child& child) { return child.link.is_open() && !child.done; });
}

void JobTree::SendUp(const v1::Report& report) {
  parent_.Send(report);
  if (!report.has_output() || !has_parent()) return;
  output_in_flight_ += report.output().data().size();
  if (output_in_flight_ > kOutputWindow) SetCongested(true);
}

void JobTree::SendDown(const v1::Order& order) {
  for (Child& child : children_) {
    if (child.node && IsOnWay(job_.spec(), order, *child.node)) child.link.Send(order);
  }
  if (!expected_.empty()) missed_orders_.push_back(order);
}

void JobTree::Accept() {
  shm::UniqueFd socket = os::Accept(listener_.socket.get());
  if (!socket && errno != EAGAIN && errno != ECONNABORTED) {
    listener_watch_.reset();
    return events_.on_child_lost(*expected_.begin(), /*silent=*/false);
  }
  const bool same_machine = job_.spec().virtual_nodes();
  if (!socket || (same_machine && !os::PeerIsThisUser(socket.get()))) return;
  if (!same_machine) TuneLink(socket.get(), job_.spec().settings());
  children_.remove_if([](const Child& child) { return !child.link.is_open(); });
  if (children_.size() == called_.size() + expected_.size() + kMostStrangers) {
    children_.erase(std::find_if(children_.begin(), children_.end(),
                                 [](const Child& child) { return !child.node; }));
  }
  Child& child = children_.emplace_back(loop_);
  child.hello_patience = loop_.After(kHelloPatience, [&child] { child.link.Close(); });
  child.link.Open<v1::Report>(
      {std::move(socket), OpenTls(job_, TlsSession::Role::kListener)},
      [this, &child](const v1::Report& report) { OnReport(child, report); },
      [this, &child] {
        if (child.node && !child.done) events_.on_child_lost(*child.node, /*silent=*/false);
      });
}

void JobTree::OnOrder(const v1::Order& order) {
  parent_silent_beats_ = 0;
  if (order.has_heartbeat()) return;
  if (!order.has_output_taken()) return events_.on_order(order);
  output_in_flight_ -= std::min(output_in_flight_, order.output_taken());
  if (output_in_flight_ <= kOutputWindow / 2) SetCongested(false);
}

void JobTree::OnReport(Child& child, const v1::Report& report) {
  if (!child.node) return Greet(child, report.hello());
  child.silent_beats = 0;
  if (report.has_heartbeat()) return;
  if (report.has_goodbye()) {
    child.done = true;
    return;
  }
  events_.on_report(report);
  child.output_owed += report.output().data().size();
  ConfirmOutput(child);
}

void JobTree::Greet(Child& child, const v1::Hello& hello) {
  if (expected_.erase(hello.node()) == 0) return child.link.Close();
  child.node = hello.node();
  called_.insert(hello.node());
  child.hello_patience.reset();
  for (const v1::Order& order : missed_orders_) {
    if (IsOnWay(job_.spec(), order, hello.node())) child.link.Send(order);
  }
  if (!expected_.empty()) return;
  StopExpecting();
  events_.on_all_called();
}

void JobTree::ConfirmOutput(Child& child) const {
  if (child.output_owed == 0 || congested_) return;
  v1::Order order;
  order.set_output_taken(std::exchange(child.output_owed, 0));
  child.link.Send(order);
}

void JobTree::SetCongested(bool congested) {
  if (std::exchange(congested_, congested) == congested) return;
  for (Child& child : children_) ConfirmOutput(child);
  events_.on_congestion(congested);
}

}  // namespace mpid::daemon
