// Each collective against a serial result: in place or not, in every form, and with a different
// datatype at each rank.
#pragma once

#include <numeric>

#include "tests/mpi/collective_cases.h"

// A process is named by its rank in MPI_COMM_WORLD.
struct Party {
  explicit Party(MPI_Comm handle) : comm(handle), rank(RankIn(handle)), size(SizeOf(handle)) {
    CHECK_OK(MPI_Comm_test_inter(comm, &inter));
    MPI_Group group = MPI_GROUP_NULL;
    CHECK_OK(MPI_Comm_group(comm, &group));
    locals = Processes(group);
    CHECK_OK(inter ? MPI_Comm_remote_group(comm, &group) : MPI_Comm_group(comm, &group));
    peers = Processes(group);
    self = locals[rank];
  }

  static std::vector<int> Processes(MPI_Group group) {
    MPI_Group world = MPI_GROUP_NULL;
    int size = 0;
    CHECK_OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
    CHECK_OK(MPI_Group_size(group, &size));
    std::vector<int> ranks(size);
    std::vector<int> processes(size);
    std::iota(ranks.begin(), ranks.end(), 0);
    CHECK_OK(MPI_Group_translate_ranks(group, size, ranks.data(), world, processes.data()));
    CHECK_OK(MPI_Group_free(&world));
    CHECK_OK(MPI_Group_free(&group));
    return processes;
  }

  // One block for each peer.
  template <typename Make>
  std::vector<Values> Blocks(Make make) const {
    std::vector<Values> blocks;
    blocks.reserve(peers.size());
    for (const int peer : peers) blocks.push_back(make(peer));
    return blocks;
  }
  bool InPlace(Case& test) const { return test.Shared(3) == 0 && !inter; }

  MPI_Comm comm;
  int rank;
  int size;
  int inter = 0;
  int self;
  std::vector<int> locals;
  std::vector<int> peers;
};

struct Root {
  Root(Case& test, const Party& party) {
    const bool ours = (test.Shared(2) == 0) == (party.locals[0] < party.peers[0]) || !party.inter;
    const int index =
        test.Shared(1000) % static_cast<int>((ours ? party.locals : party.peers).size());
    here = ours && index == party.rank;
    argument = !party.inter || !ours ? index : here ? MPI_ROOT : MPI_PROC_NULL;
  }

  bool here;
  int argument;
};

inline void Bcast(Case& test, const Party& party) {
  const Root root(test, party);
  Side side;
  if (root.argument != MPI_PROC_NULL) {
    side = Side(test.MakeResult(test.AnyShape(), {test.Data(0, 0)}, true, root.here ? 0 : -1));
  }
  RUN(test, Bcast, Ibcast, side.data, side.count, side.type, root.argument, party.comm);
}

inline void GatherOrScatter(Case& test, const Party& party, bool gathers, bool regular) {
  const Root root(test, party);
  const bool in_place = party.InPlace(test) && root.here;
  const auto block = [&](int process) { return test.Data(process, 0, regular); };
  Side own = in_place ? Side::InPlace() : Side();
  if (root.argument >= 0 && !in_place) {
    own = Side(test.MakeResult(test.AnyShape(), {block(party.self)}, true, gathers ? 0 : -1));
  }
  Side all;
  if (root.here) {
    all = Side(gathers ? test.MakeResult(test.AnyShape(), party.Blocks(block), regular,
                                         in_place ? party.rank : -1)
                       : test.Make(test.AnyShape(), party.Blocks(block), regular));
  }
  if (gathers && regular) {
    RUN(test, Gather, Igather, own.data, own.count, own.type, all.data, all.count, all.type,
        root.argument, party.comm);
  } else if (gathers) {
    RUN(test, Gatherv, Igatherv, own.data, own.count, own.type, all.data, all.counts,
        all.displacements, all.type, root.argument, party.comm);
  } else if (regular) {
    RUN(test, Scatter, Iscatter, all.data, all.count, all.type, own.data, own.count, own.type,
        root.argument, party.comm);
  } else {
    RUN(test, Scatterv, Iscatterv, all.data, all.counts, all.displacements, all.type, own.data,
        own.count, own.type, root.argument, party.comm);
  }
}

inline void Allgather(Case& test, const Party& party, bool regular) {
  const bool in_place = party.InPlace(test);
  const auto block = [&](int process) { return test.Data(process, 0, regular); };
  const Side own =
      in_place ? Side::InPlace() : Side(test.Make(test.AnyShape(), {block(party.self)}));
  const Side all(
      test.MakeResult(test.AnyShape(), party.Blocks(block), regular, in_place ? party.rank : -1));
  if (regular) {
    RUN(test, Allgather, Iallgather, own.data, own.count, own.type, all.data, all.count, all.type,
        party.comm);
  } else {
    RUN(test, Allgatherv, Iallgatherv, own.data, own.count, own.type, all.data, all.counts,
        all.displacements, all.type, party.comm);
  }
}

// `letter` ends the function's name.
inline void Alltoall(Case& test, const Party& party, char letter) {
  const bool regular = letter == 'l';
  const bool in_place = party.InPlace(test);
  const auto arriving =
      party.Blocks([&](int peer) { return test.Data(peer, party.self, regular); });
  Array& sent = test.Make(
      test.AnyShape(), party.Blocks([&](int peer) { return test.Data(party.self, peer, regular); }),
      regular);
  if (in_place) sent.Expect(arriving);
  const Side from = in_place ? Side::InPlace() : Side(sent);
  const Side to(in_place ? sent : test.MakeResult(test.AnyShape(), arriving, regular));
  if (regular) {
    RUN(test, Alltoall, Ialltoall, from.data, from.count, from.type, to.data, to.count, to.type,
        party.comm);
  } else if (letter == 'v') {
    RUN(test, Alltoallv, Ialltoallv, from.data, from.counts, from.displacements, from.type, to.data,
        to.counts, to.displacements, to.type, party.comm);
  } else {
    RUN(test, Alltoallw, Ialltoallw, from.data, from.counts, from.byte_displacements, from.types,
        to.data, to.counts, to.byte_displacements, to.types, party.comm);
  }
}

// An item is the map x -> first * x + second. Composing maps does not commute.
template <bool Commutes>
void Combine(unsigned a, unsigned b, unsigned& c, unsigned& d) {
  d = Commutes ? b + d : a * d + b;
  c = Commutes ? a + c : a * c;
}

template <bool Commutes>
void UserFunction(void* in, void* inout, int* count, MPI_Datatype* type) {
  const auto shape =
      std::find_if(shapes.begin(), shapes.end(), [&](const Shape& s) { return s.type == *type; });
  CHECK(shape != shapes.end());
  const auto* left = static_cast<const unsigned*>(in);
  auto* right = static_cast<unsigned*>(inout);
  for (int i = 0, at = 0; i < *count; ++i, at += shape->extent) {
    Combine<Commutes>(left[at + shape->first], left[at + shape->second], right[at + shape->first],
                      right[at + shape->second]);
  }
}

inline MPI_Op user_sum = MPI_OP_NULL;
inline MPI_Op user_compose = MPI_OP_NULL;

inline void MakeOperations() {
  CHECK_OK(MPI_Op_create(UserFunction<true>, 1, &user_sum));
  CHECK_OK(MPI_Op_create(UserFunction<false>, 0, &user_compose));
}

struct Reducing {
  explicit Reducing(Case& test)
      : op(std::vector{MPI_SUM, MPI_SUM, user_sum, user_compose}[test.Shared(4)]),
        shape(op == MPI_SUM ? shapes[0] : test.SharedShape()),
        type(op == MPI_SUM ? MPI_UNSIGNED : shape.type),
        scale(op == MPI_SUM ? 2 : 1) {}

  // Of the first `length` processes.
  Values Fold(const Case& test, const std::vector<int>& processes, size_t length) const {
    Values sum = test.Data(processes[length - 1], 0);
    for (size_t i = length - 1; i-- > 0;) {
      const Values left = test.Data(processes[i], 0);
      const auto combine = op == user_compose ? Combine<false> : Combine<true>;
      for (size_t j = 0; j < sum.size(); j += 2) combine(left[j], left[j + 1], sum[j], sum[j + 1]);
    }
    return sum;
  }

  // The send and receive buffers. A null `result` leaves the latter alone.
  std::pair<void*, void*> Buffers(Case& test, const Values& input, const Values* result,
                                  bool in_place) const {
    Array& in = test.Make(shape, {input});
    if (in_place && result != nullptr) in.Expect(0, *result);
    if (in_place) return {MPI_IN_PLACE, in.data()};
    return {in.data(), result == nullptr ? nullptr : test.MakeResult(shape, {*result}).data()};
  }

  MPI_Op op;
  const Shape& shape;
  MPI_Datatype type;
  int scale;  // Elements of `type` in an item.
};

inline void Reduce(Case& test, const Party& party) {
  const Reducing how(test);
  const Root root(test, party);
  const bool in_place = party.InPlace(test) && root.here;
  const Values sum = root.here ? how.Fold(test, party.peers, party.peers.size()) : Values();
  const auto buffers =
      how.Buffers(test, test.Data(party.self, 0), root.here ? &sum : nullptr, in_place);
  RUN(test, Reduce, Ireduce, root.argument < 0 ? nullptr : buffers.first, buffers.second,
      test.count() * how.scale, how.type, how.op, root.argument, party.comm);
}

inline void Allreduce(Case& test, const Party& party) {
  const Reducing how(test);
  const Values sum = how.Fold(test, party.peers, party.peers.size());
  const auto buffers = how.Buffers(test, test.Data(party.self, 0), &sum, party.InPlace(test));
  RUN(test, Allreduce, Iallreduce, buffers.first, buffers.second, test.count() * how.scale,
      how.type, how.op, party.comm);
}

inline void ReduceScatter(Case& test, const Party& party, bool regular) {
  const Reducing how(test);
  const bool in_place = party.InPlace(test);
  // Both groups of an intercommunicator cut the same total.
  const int unit = party.size * (party.inter ? static_cast<int>(party.peers.size()) : 1);
  const int total = regular ? test.count() / unit * unit : test.count();
  std::vector<int> cuts{0, total};
  for (int rank = 1; rank < party.size; ++rank) {
    cuts.push_back(regular ? total / party.size * rank : test.Shared(total + 1));
  }
  std::sort(cuts.begin(), cuts.end());
  Numbers counts;
  for (int rank = 0; rank < party.size; ++rank)
    counts.Add((cuts[rank + 1] - cuts[rank]) * how.scale);

  const Values sum = how.Fold(test, party.peers, party.peers.size());
  const Values part(sum.begin() + 2 * cuts[party.rank], sum.begin() + 2 * cuts[party.rank + 1]);
  const auto buffers = how.Buffers(test, test.Data(party.self, 0), &part, in_place);
  if (regular) {
    RUN(test, Reduce_scatter_block, Ireduce_scatter_block, buffers.first, buffers.second,
        counts.narrow[0], how.type, how.op, party.comm);
  } else {
    RUN(test, Reduce_scatter, Ireduce_scatter, buffers.first, buffers.second, counts, how.type,
        how.op, party.comm);
  }
}

inline void Scan(Case& test, const Party& party, bool inclusive) {
  if (party.inter) return;
  const Reducing how(test);
  const size_t length = party.rank + (inclusive ? 1 : 0);
  const Values sum = length == 0 ? Values() : how.Fold(test, party.locals, length);
  const auto buffers = how.Buffers(test, test.Data(party.self, 0), length == 0 ? nullptr : &sum,
                                   party.InPlace(test));
  const int count = test.count() * how.scale;
  if (inclusive) {
    RUN(test, Scan, Iscan, buffers.first, buffers.second, count, how.type, how.op, party.comm);
  } else {
    RUN(test, Exscan, Iexscan, buffers.first, buffers.second, count, how.type, how.op, party.comm);
  }
}

// `most_items` bounds a rank's whole buffer. The first round comes near it.
inline void TryAll(MPI_Comm comm, uint64_t seed, int rounds, int most_items) {
  const Party party(comm);
  const int parts = std::max(party.size, static_cast<int>(party.peers.size()));
  int round = 0;
  const auto vector = [&](auto run, auto... options) {
    Case test(++seed, most_items, round == 0);
    run(test, party, options...);
  };
  const auto blocks = [&](auto run, auto... options) {
    Case test(++seed, most_items / parts, round == 0);
    run(test, party, options...);
  };
  for (; round < rounds; ++round) {
    vector(Bcast);
    vector(Reduce);
    vector(Allreduce);
    for (const bool option : {true, false}) {
      blocks(GatherOrScatter, true, option);
      blocks(GatherOrScatter, false, option);
      blocks(Allgather, option);
      vector(ReduceScatter, option);
      vector(Scan, option);
    }
    for (const char letter : {'l', 'v', 'w'}) blocks(Alltoall, letter);
  }
}
