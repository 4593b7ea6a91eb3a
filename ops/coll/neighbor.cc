// The neighbourhood collectives: one message along each edge of the topology, all at once. Messages
// along repeated edges match in the order of the lists.
#include "ops/coll/collectives.h"

namespace mpid::ops::coll {
namespace {

template <typename Sent>
void Exchange(Builder& builder, const Neighbors& neighbors, Sent sent, const Blocks& received) {
  builder.AllowShortMessages();
  // With MPICH and Open MPI, a call with a count for each edge waits for its empty edges too.
  const bool signals = !received.regular();
  int index = 0;
  for (const int destination : neighbors.destinations) {
    const int block = index++;
    if (destination < 0) continue;
    if (signals && sent(block).bytes == 0) builder.SendSignal(destination);
    builder.Send(destination, sent(block));
  }
  for (size_t i = 0; i < neighbors.sources.size(); ++i) {
    // What is sent downward arrives from above. In a periodic dimension of size 1 or 2 both
    // neighbours are one rank, so only this order tells its messages apart (MPI 5.0, 8.6).
    const size_t block = neighbors.cartesian ? i ^ 1 : i;
    const int source = neighbors.sources[block];
    if (source < 0) continue;
    const Buffer room = received[static_cast<int>(block)];
    if (signals && room.bytes == 0) builder.ReceiveSignal(source);
    builder.Receive(source, room);
  }
}

}  // namespace

void NeighborAllgather(Builder& builder, const Neighbors& neighbors, const Buffer& own,
                       const Blocks& received) {
  Exchange(
      builder, neighbors, [&](int) { return own; }, received);
}

void NeighborAlltoall(Builder& builder, const Neighbors& neighbors, const Blocks& sent,
                      const Blocks& received) {
  Exchange(
      builder, neighbors, [&](int index) { return sent[index]; }, received);
}

}  // namespace mpid::ops::coll
