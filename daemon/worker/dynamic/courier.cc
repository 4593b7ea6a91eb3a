#include "daemon/worker/dynamic/courier.h"

#include <utility>

namespace mpid::daemon {
namespace {

v1::DynamicOrder AnswerOfLostNode(uint64_t id) {
  v1::DynamicOrder order;
  *order.mutable_answer() = Refusal("its node is lost");
  order.mutable_answer()->set_id(id);
  return order;
}

}  // namespace

v1::DynamicAnswer Refusal(const std::string& why) {
  v1::DynamicAnswer answer;
  answer.set_error(why);
  return answer;
}

void Courier::Send(std::optional<uint32_t> node, v1::DynamicOrder order) const {
  v1::Report report;
  if (node) report.mutable_relay()->set_node(*node);
  *report.mutable_relay()->mutable_dynamic() = std::move(order);
  report_(report);
}

void Courier::Ask(uint32_t node, v1::Commission commission, OnAnswer on_answer) {
  commission.set_node(node_);
  commission.set_id(++last_id_);
  pending_[last_id_] = {node, std::move(on_answer)};
  if (lost_.contains(node)) return Send(node_, AnswerOfLostNode(last_id_));
  v1::DynamicOrder order;
  *order.mutable_commission() = std::move(commission);
  Send(node, std::move(order));
}

OnAnswer Courier::ReplyTo(const v1::Commission& commission) {
  return [this, asker = commission.node(), id = commission.id()](const v1::DynamicAnswer& answer) {
    v1::DynamicOrder order;
    *order.mutable_answer() = answer;
    order.mutable_answer()->set_id(id);
    Send(asker, std::move(order));
  };
}

void Courier::Deliver(const v1::DynamicAnswer& answer) {
  if (const auto entry = pending_.extract(answer.id())) entry.mapped().on_answer(answer);
}

void Courier::Lose(uint32_t node) {
  lost_.insert(node);
  for (const auto& [id, pending] : pending_) {
    if (pending.node == node) Send(node_, AnswerOfLostNode(id));
  }
}

void Courier::Tell(std::optional<uint32_t> node, uint32_t world, v1::WorldEvent event) {
  event.set_world(world);
  event.set_node(node_);
  v1::DynamicOrder order;
  *order.mutable_event() = std::move(event);
  Send(node, std::move(order));
}

}  // namespace mpid::daemon
