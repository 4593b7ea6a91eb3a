#include "clientlib/coll/kept_plans.h"

#include <utility>

namespace mpid::lib {

KeptPlans::Loan KeptPlans::Offer(ops::Context context, const Arguments& arguments,
                                 ops::coll::Plan& plan) {
  constexpr uint64_t kMostSteps = 64;
  constexpr uint64_t kMostScratchBytes = 8 << 10;
  for (const Object* object : {arguments.sent.object, arguments.received.object}) {
    if (object != nullptr && !object->predefined()) return {};
  }
  Entry*& place = PlaceOf(context, arguments);
  if ((place != nullptr && place->lent) || plan.schedule().step_count > kMostSteps ||
      plan.scratch_bytes() > kMostScratchBytes) {
    return {};
  }
  delete std::exchange(place, new Entry{context, arguments, std::move(plan)});
  return Loan(*place);
}

}  // namespace mpid::lib
