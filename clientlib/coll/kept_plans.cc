#include "clientlib/coll/kept_plans.h"

#include <utility>

namespace mpid::lib {

KeptPlans::Loan KeptPlans::Offer(ops::Context context, const Arguments& arguments,
                                 ops::coll::Plan& plan) {
  for (const Object* object : {arguments.sent.object, arguments.received.object}) {
    if (object != nullptr && !object->predefined()) return {};
  }
  Entry*& place = PlaceOf(context, arguments);
  if ((place != nullptr && place->lent) ||
      plan.schedule().step_count * sizeof(ops::Step) > tuning::kLargestKeptPlan ||
      plan.scratch_bytes() > tuning::kLargestKeptPlan) {
    return {};
  }
  delete std::exchange(place, new Entry{context, arguments, std::move(plan)});
  return Loan(*place);
}

}  // namespace mpid::lib
