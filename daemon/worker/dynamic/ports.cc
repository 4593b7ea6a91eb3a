#include "daemon/worker/dynamic/ports.h"

#include "daemon/net/foreign_links.h"
#include "daemon/worker/launch/universe.h"
#include "proto/job_spec.h"
#include "proto/port_name.h"

namespace mpid::daemon {
namespace {

v1::DynamicAnswer RefusalOf(const absl::Status& status) {
  return Refusal(std::string(status.message()));
}

}  // namespace

std::string Ports::Open(ops::ProcessId rank) {
  const proto::PortName port{FirstHostOf(job_.spec()), job_.spec().id(), job_.node(),
                             MachineIdentity(), proto::NewSecret().substr(0, 16)};
  return owners_.emplace(port.ToString(), rank).first->first;
}

void Ports::CloseAll(ops::ProcessId rank) {
  std::erase_if(owners_, [rank](const auto& entry) { return entry.second == rank; });
}

absl::Status Ports::Describe(ops::ProcessId rank, uint64_t others_machine, v1::Cards& cards) const {
  worlds_.DescribeWorld(rank.world, cards);
  return worlds_.DescribeWorker(others_machine != MachineIdentity(), cards);
}

void Ports::Find(ops::ProcessId rank, const std::string& port, const OnAnswer& reply) {
  const std::optional<proto::PortName> parsed = proto::PortName::Parse(port);
  if (!parsed) return reply(Refusal("that is not a name that MPI_Open_port has given"));
  v1::Commission commission;
  v1::PortQuery& query = *commission.mutable_find_port();
  query.set_port(port);
  if (parsed->job != job_.spec().id()) {
    const absl::Status described = Describe(rank, parsed->machine, *query.mutable_cards());
    if (!described.ok()) return reply(RefusalOf(described));
  }
  courier_.Ask(0, std::move(commission), [this, reply](const v1::DynamicAnswer& answer) {
    const absl::Status learnt = worlds_.Learn(answer.contact().cards());
    reply(learnt.ok() ? answer : RefusalOf(learnt));
  });
}

v1::DynamicAnswer Ports::Introduce(const v1::PortQuery& query) {
  const auto found = owners_.find(query.port());
  if (found == owners_.end()) return Refusal("it is closed");
  v1::DynamicAnswer answer;
  v1::Contact& contact = *answer.mutable_contact();
  contact.set_world(found->second.world);
  contact.set_rank(found->second.rank);
  if (query.cards().workers().empty()) return answer;  // The caller is of this job.
  absl::Status status =
      Describe(found->second, query.cards().workers(0).machine(), *contact.mutable_cards());
  if (status.ok()) status = worlds_.Learn(query.cards());
  return status.ok() ? answer : RefusalOf(status);
}

}  // namespace mpid::daemon
