// MPI_Alltoall, MPI_Alltoallv and MPI_Alltoallw. Small equal blocks travel together: through the
// nodes' leaders, or by Bruck's algorithm. Any others go directly, to a window of peers at a time.
#include <algorithm>

#include "ops/coll/collectives.h"
#include "ops/coll/phases.h"

namespace mpid::ops::coll {
namespace {

// The block for the rank `i` places on moves 2^k places in round k, if bit k of `i` is set.
void AlltoallByBruck(Builder& builder, const Blocks& sent, const Blocks& received) {
  const Team team = builder.comm_layout().Everyone();
  const int size = team.size;
  const int self = team.self;
  const uint64_t bytes = sent[0].bytes;
  const Blocks work(Items::Of(builder.Scratch(sent.Run(0, size).bytes), bytes), 1);
  builder.Copy(sent.Run(self, size), work.Run(0, size - self));
  builder.Copy(sent.Run(0, self), work.Run(size - self, size));

  const Items outgoing = Items::Of(builder.Scratch(work.Run(0, size / 2).bytes), bytes);
  for (int distance = 1; distance < size; distance *= 2) {
    const auto count = static_cast<uint64_t>(size / (2 * distance) * distance +
                                             std::max(0, size % (2 * distance) - distance));
    const uint64_t run = work.Run(0, distance).bytes;
    const Buffer moving =
        builder.Strided(work[distance], run, 2 * static_cast<int64_t>(run), count * bytes);
    builder.Copy(moving, outgoing.Take(count));
    builder.Send(team.After(self, distance), outgoing.Take(count));
    builder.Receive(team.After(self, -distance), moving);
    builder.Wait();
  }

  // Block i has now come from the rank `i` places back.
  const auto copy_backward = [&](int from, const Buffer& target) {
    builder.Copy(builder.Strided(work[from], bytes, -static_cast<int64_t>(bytes), target.bytes),
                 target);
  };
  copy_backward(self, received.Run(0, self + 1));
  copy_backward(size - 1, received.Run(self + 1, size));
}

// One message for each pair of nodes. A leader holds two matrices of blocks: `outgoing` has a line
// for each local sender, and `incoming` a line for each sender anywhere.
void AlltoallByLeaders(Builder& builder, const Blocks& sent, const Blocks& received) {
  const CommLayout& comm_layout = builder.comm_layout();
  const Levels levels = comm_layout.LevelsFor(0);
  const Team& node = levels.node;
  const Buffer own_sent = sent.Run(0, comm_layout.size());
  const Buffer own_received = received.Run(0, comm_layout.size());
  if (!levels.leads()) {
    builder.Send(node.Rank(0), own_sent);
    builder.Wait();
    builder.Receive(node.Rank(0), own_received);
    return;
  }

  const uint64_t bytes = sent[0].bytes;
  const auto members = static_cast<uint64_t>(node.size);
  const Buffer outgoing = builder.Scratch(members * own_sent.bytes);
  const Blocks lines(Items::Of(outgoing, own_sent.bytes), 1);
  for (int member = 1; member < node.size; ++member)
    builder.Receive(node.Rank(member), lines[member]);
  builder.Copy(own_sent, lines[0]);
  builder.WaitForReceives();

  Buffer incoming = outgoing;
  if (!comm_layout.one_node()) {
    incoming = builder.Scratch(outgoing.bytes);
    const Team& leaders = levels.leaders;
    const Row first_line = Row{Items::Of(outgoing, bytes), Cuts::Each(1)}.By(leaders);
    const Row by_node = Row{Items::Of(incoming, bytes), Cuts::Each(members)}.By(leaders);
    const auto columns_for = [&](int leader) {
      const Buffer run = first_line[leader];
      return builder.Strided(run, run.bytes, static_cast<int64_t>(own_sent.bytes),
                             members * run.bytes);
    };
    for (int distance = 1; distance < leaders.size; ++distance) {
      const int to = leaders.After(leaders.self, distance);
      const int from = leaders.After(leaders.self, -distance);
      builder.Send(leaders.Rank(to), columns_for(to));
      builder.Receive(leaders.Rank(from), by_node[from]);
    }
    builder.Copy(columns_for(leaders.self), by_node[leaders.self]);
    builder.WaitForReceives();
  }

  const Buffer first_column =
      builder.Strided(incoming, bytes, static_cast<int64_t>(members * bytes), own_received.bytes);
  Buffer column = first_column;
  for (int member = 1; member < node.size; ++member) {
    column.address += bytes;
    builder.Send(node.Rank(member), column);
  }
  builder.Copy(first_column, own_received);
}

// Both algorithms read all that is sent before they write, so they work in place too.
bool AlltoallTogether(Builder& builder, const Blocks& sent, const Blocks& received) {
  const CommLayout& comm_layout = builder.comm_layout();
  const Tuning& tuning = builder.tuning();
  if (!received.regular() || received[0].bytes > tuning.small_alltoall_bytes) return false;
  // Counts that disagree are the program's error, which direct messages report.
  if (received[0].bytes == 0 || sent[0].bytes != received[0].bytes) return false;

  const bool leaders_help = comm_layout.consecutive() && comm_layout.largest_node() > 1;
  const uint64_t held =
      received.Run(0, comm_layout.size()).bytes * static_cast<uint64_t>(comm_layout.largest_node());
  const bool saves_turns =
      comm_layout.node_limits().oversubscribed && comm_layout.size() > 1 << tuning.few_bits;
  if (leaders_help && (!comm_layout.one_node() || saves_turns) &&
      comm_layout.node_count() <= 1 << tuning.many_bits && held <= tuning.slab_bytes) {
    AlltoallByLeaders(builder, sent, received);
    return true;
  }
  if (comm_layout.size() <= comm_layout.Everyone().limits->direct_members) return false;
  AlltoallByBruck(builder, sent, received);
  return true;
}

// In round i a rank sends i places on and receives from i places back, so no rank has all the
// others sending to it at once. A round needs only the same round of its peers, which lets each
// rank wait where it likes.
void AlltoallDirectly(Builder& builder, const Blocks& sent, const Blocks& received) {
  const CommLayout& comm_layout = builder.comm_layout();
  const int peers = comm_layout.inter() ? comm_layout.remote_size() : comm_layout.size();
  const int first_peer = comm_layout.inter() ? comm_layout.Remote(0) : 0;
  const Team ring{.size = std::max(peers, comm_layout.size()), .self = comm_layout.rank()};
  const int window = builder.tuning().alltoall_window;
  builder.AllowShortMessages();
  builder.Expect(2 * static_cast<uint64_t>(peers));

  for (int begin = comm_layout.inter() ? 0 : 1; begin < ring.size; begin += window) {
    if (begin > 1) builder.Wait();
    const int end = std::min(ring.size, begin + window);
    for (int round = begin; round < end; ++round) {
      const int to = ring.After(ring.self, round);
      if (to < peers) builder.Send(first_peer + to, sent[to]);
    }
    for (int round = begin; round < end; ++round) {
      const int from = ring.After(ring.self, -round);
      if (from < peers) builder.Receive(first_peer + from, received[from]);
    }
  }
  if (!comm_layout.inter()) builder.CopyAroundReceives(sent[ring.self], received[ring.self]);
}

}  // namespace

void Alltoall(Builder& builder, const Blocks& sent, const Blocks& received) {
  if (builder.comm_layout().inter() || !AlltoallTogether(builder, sent, received)) {
    AlltoallDirectly(builder, sent, received);
  }
}

// In round i, the two ranks whose sum is i swap their blocks.
void AlltoallInPlace(Builder& builder, const Blocks& blocks) {
  if (AlltoallTogether(builder, blocks, blocks)) return;
  const Team team = builder.comm_layout().Everyone();
  const Tuning& tuning = builder.tuning();
  uint64_t largest = 0;
  for (int peer = 0; peer < team.size; ++peer) {
    if (peer != team.self) largest = std::max(largest, blocks[peer].bytes);
  }
  if (largest == 0) return;
  const auto window = static_cast<int>(
      std::clamp<uint64_t>(tuning.slab_bytes / largest, 1,
                           static_cast<uint64_t>(std::min(tuning.alltoall_window, team.size - 1))));
  const Items copies = Items::Of(builder.Scratch(static_cast<uint64_t>(window) * largest), largest);

  for (int round = 0, used = 0; round < team.size; ++round) {
    const int peer = team.After(round, -team.self);
    if (peer == team.self) continue;
    if (used == window) {
      builder.Wait();
      used = 0;
    }
    const Buffer block = blocks[peer];
    Buffer copy = copies.From(used++).first;
    copy.bytes = block.bytes;
    builder.Copy(block, copy);
    builder.Send(peer, copy);
    builder.Receive(peer, block);
  }
}

}  // namespace mpid::ops::coll
