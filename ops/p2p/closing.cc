#include "ops/p2p/closing.h"

#include "ops/p2p/receive.h"
#include "ops/p2p/send.h"

namespace mpid::ops {

void CloseEndpoint(Actor& actor) {
  Endpoint& endpoint = actor.endpoint();
  endpoint.closed = true;
  endpoint.unexpected.ForEach([&actor](Message& message) {
    if (message.given_up) Withdraw(actor, message);
  });
  endpoint.under_way.ForEach([&actor](Operation& operation) {
    // A collective's receiver posts its steps without a further call.
    if (operation.IsSend() && !operation.parent) CancelSend(actor, operation, /*once_closed=*/true);
  });
}

}  // namespace mpid::ops
