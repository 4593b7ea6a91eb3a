#include "daemon/worker/job_tree.h"

#include <algorithm>
#include <cerrno>

#include "os/unix_socket.h"
#include "proto/job_spec.h"

namespace mpid::daemon {
namespace {

constexpr uint64_t kOutputWindow = uint64_t{1} << 20;

}  // namespace

absl::StatusOr<shm::UniqueFd> ConnectToParent(const v1::Assignment& job) {
  shm::UniqueFd socket = os::Connect(job.parent_address());
  if (!socket) return absl::ErrnoToStatus(errno, "cannot reach the job's other workers");
  if (!os::PeerIsThisUser(socket.get())) {
    return absl::PermissionDeniedError("another user holds the socket of the job's workers");
  }
  return socket;
}

JobTree::JobTree(EventLoop& loop, const v1::Assignment& job, shm::UniqueFd parent, Events events)
    : loop_(loop), job_(job), events_(std::move(events)), parent_(loop) {
  if (!parent) return;
  parent_.Open<v1::Order>(std::move(parent), std::bind_front(&JobTree::OnOrder, this),
                          events_.on_parent_lost);
  if (job.node() == 0) return;
  v1::Report report;
  report.mutable_hello()->set_secret(job.context().secret());
  report.mutable_hello()->set_node(job.node());
  parent_.Send(report);
}

absl::StatusOr<v1::StartWorkers> JobTree::ExpectChildren() {
  v1::StartWorkers request;
  const uint32_t first = job_.node() * kFanOut + 1;
  const uint32_t end = std::min<uint32_t>(first + kFanOut, job_.spec().nodes_size());
  if (first >= end) return request;
  const std::string address = "mpid/tree/" + proto::NewSecret();
  listener_ = os::Listen(address);
  if (!listener_) return absl::ErrnoToStatus(errno, "cannot listen for the job's other workers");
  listener_watch_ = loop_.Watch(listener_.get(), [this] { Accept(); });
  for (uint32_t node = first; node < end; ++node) {
    expected_.insert(node);
    request.add_nodes(node);
  }
  v1::Assignment& assignment = *request.mutable_assignment() = job_;
  assignment.clear_input_descriptor();
  assignment.set_parent_address(address);
  return request;
}

void JobTree::StopExpecting() {
  listener_watch_.reset();
  listener_.reset();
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
    if (child.node) child.link.Send(order);
  }
  if (!expected_.empty()) missed_orders_.push_back(order);
}

void JobTree::Accept() {
  shm::UniqueFd socket = os::Accept(listener_.get());
  if (!socket && errno != EAGAIN && errno != ECONNABORTED) {
    listener_watch_.reset();
    return events_.on_child_lost(*expected_.begin());
  }
  if (!socket || !os::PeerIsThisUser(socket.get())) return;
  children_.remove_if([](const Child& child) { return !child.link.is_open(); });
  Child& child = children_.emplace_back(loop_);
  child.link.Open<v1::Report>(
      std::move(socket), [this, &child](const v1::Report& report) { OnReport(child, report); },
      [this, &child] {
        if (child.node && !child.done) events_.on_child_lost(*child.node);
      });
}

void JobTree::OnOrder(const v1::Order& order) {
  if (!order.has_output_taken()) return events_.on_order(order);
  output_in_flight_ -= std::min(output_in_flight_, order.output_taken());
  if (output_in_flight_ <= kOutputWindow / 2) SetCongested(false);
}

void JobTree::OnReport(Child& child, const v1::Report& report) {
  if (!child.node) return Greet(child, report.hello());
  if (report.has_goodbye()) {
    child.done = true;
    return;
  }
  events_.on_report(report);
  child.output_owed += report.output().data().size();
  ConfirmOutput(child);
}

void JobTree::Greet(Child& child, const v1::Hello& hello) {
  if (hello.secret() != job_.context().secret() || expected_.erase(hello.node()) == 0) {
    return child.link.Close();
  }
  child.node = hello.node();
  for (const v1::Order& order : missed_orders_) child.link.Send(order);
  if (expected_.empty()) StopExpecting();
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
