// A progress thread's way into the engine, for its share of the endpoints. In daemon mode it
// serves them all for good. In assisted mode it adopts an endpoint whose rank has stayed away from
// unfinished work, until the work is done or the rank is back.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/endpoint/endpoint.h"
#include "ops/endpoint/node.h"

namespace mpid::ops {

class WorkerDriver {
 public:
  WorkerDriver(const Site& site, const std::vector<Endpoint*>& endpoints);

  void Add(Endpoint& endpoint) { charges_.push_back({&endpoint}); }
  void Remove(const Endpoint& endpoint) {
    std::erase_if(charges_, [&](const Charge& charge) { return charge.endpoint == &endpoint; });
  }

  // Gives a slice to each endpoint that needs one. False if none did.
  bool Serve();
  bool HasSummons() const;
  bool HasMarks() const;
  // Whether a rank is away from work that is under way. A hint.
  bool HasAdopted() const;

  // Adopts the marked endpoints whose ranks have not been in MPI since the last look or, if
  // `hurried`, are not now. False if there were none.
  bool AdoptAbandoned(bool hurried);

 private:
  struct Charge {
    Endpoint* endpoint;
    uint32_t visits_seen = 0;
    bool has_more = false;
  };

  void Serve(Charge& charge);

  const Site& site_;
  const bool daemon_;
  std::vector<Charge> charges_;
};

}  // namespace mpid::ops
