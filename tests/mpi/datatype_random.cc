// Random nested datatypes against a naive type map: bounds, counts, packing, and messages from one
// layout into another.
// ranks: 2
#include <utility>

#include "tests/mpi/type_model.h"

namespace {

using Bytes = std::vector<unsigned char>;

// Memory around a set of displacements, filled with a pattern.
struct Memory {
  Memory(const std::vector<MPI_Aint>& places, unsigned salt) {
    constexpr MPI_Aint kMargin = 64;
    MPI_Aint high = 0;
    for (const MPI_Aint place : places) {
      low = std::min(low, place);
      high = std::max(high, place);
    }
    low -= kMargin;
    bytes.resize(high + kMargin - low);
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = ((i + salt) * 2654435761U) >> 13;
  }

  unsigned char* origin() { return bytes.data() - low; }

  MPI_Aint low = 0;
  Bytes bytes;
};

bool Overlaps(const std::vector<MPI_Aint>& places) {
  Memory seen(places, 0);
  std::fill(seen.bytes.begin(), seen.bytes.end(), 0);
  return std::any_of(places.begin(), places.end(),
                     [&](MPI_Aint place) { return seen.origin()[place]++ != 0; });
}

void BoundsAreTheModels(const TypeModel& model) {
  MPI_Aint lower = 0, extent = 0;
  CHECK_OK(MPI_Type_get_extent(model.type, &lower, &extent));
  CHECK_EQ(lower, model.Lower());
  CHECK_EQ(extent, model.Extent());
  CHECK_OK(MPI_Type_get_true_extent(model.type, &lower, &extent));
  CHECK_EQ(lower, model.Least(Entry::kData).value_or(0));
  CHECK_EQ(lower + extent, model.Most(Entry::kData).value_or(0));
  int size = 0;
  CHECK_OK(MPI_Type_size(model.type, &size));
  CHECK_EQ(size, model.Bytes(1).size());
}

void StatusesCountItsEntries(const TypeModel& model, RandomTypes& random) {
  std::vector<int> sizes;
  for (const Entry& entry : model.entries) {
    if (entry.kind == Entry::kData) sizes.push_back(entry.size);
  }
  const int per_element = static_cast<int>(sizes.size());
  if (per_element == 0) return;
  const int elements = random.Between(0, 3 * per_element);
  int bytes = 0;
  for (int i = 0; i < elements; ++i) bytes += sizes[i % per_element];

  MPI_Status status{};
  int count = 0;
  CHECK_OK(MPI_Status_set_elements(&status, model.type, elements));
  CHECK_OK(MPI_Get_count(&status, MPI_BYTE, &count));
  CHECK_EQ(count, bytes);
  CHECK_OK(MPI_Get_elements(&status, model.type, &count));
  CHECK_EQ(count, elements);
  CHECK_OK(MPI_Get_count(&status, model.type, &count));
  CHECK_EQ(count, elements % per_element == 0 ? elements / per_element : MPI_UNDEFINED);
  CHECK_OK(MPI_Status_set_elements(&status, MPI_BYTE, bytes + 1));
  CHECK_OK(MPI_Get_elements(&status, model.type, &count));
  CHECK_EQ(count, sizes[elements % per_element] == 1 ? elements + 1 : MPI_UNDEFINED);
}

void PackingMovesItsBytes(const TypeModel& model, int count, bool external) {
  const std::vector<MPI_Aint> places = model.Bytes(count);
  const int size = static_cast<int>(places.size());
  Memory source(places, 1);
  Bytes expected;
  for (const MPI_Aint place : places) expected.push_back(source.origin()[place]);
  auto scalar = expected.begin();
  for (int element = 0; element < count && external; ++element) {
    for (const Entry& entry : model.entries) {
      std::reverse(scalar, scalar + entry.size);
      scalar += entry.size;
    }
  }

  Bytes packed(size);
  int position = 0;
  MPI_Aint external_position = 0;
  CHECK_OK(external ? MPI_Pack_external("external32", source.origin(), count, model.type,
                                        packed.data(), size, &external_position)
                    : MPI_Pack(source.origin(), count, model.type, packed.data(), size, &position,
                               MPI_COMM_SELF));
  CHECK_EQ(position + external_position, size);
  CHECK(packed == expected);

  Memory target(places, 2);
  Memory wanted = target;
  for (const MPI_Aint place : places) wanted.origin()[place] = source.origin()[place];
  external_position = position = 0;
  CHECK_OK(external ? MPI_Unpack_external("external32", packed.data(), size, &external_position,
                                          target.origin(), count, model.type)
                    : MPI_Unpack(packed.data(), size, &position, target.origin(), count, model.type,
                                 MPI_COMM_SELF));
  CHECK_EQ(position + external_position, size);
  CHECK(target.bytes == wanted.bytes);
}

// Both ranks draw the same types, and swap messages of about `bytes`. The receive has room for
// more, so a message may end anywhere in an element. Returns false if the types drawn do not suit.
bool ExchangeBetweenLayouts(RandomTypes& random, int bytes) {
  TypeModel sent = random.Make(random.Between(0, 3));
  TypeModel received = random.Make(random.Between(0, 3));
  const auto count_for = [](const TypeModel& model, size_t wanted) {
    const size_t size = model.Bytes(1).size();
    const bool sparse = static_cast<size_t>(std::abs(model.Extent())) > 16 * size;
    return size == 0 || sparse ? 0 : static_cast<int>(wanted / size + 1);
  };
  const int send_count = count_for(sent, bytes);
  const std::vector<MPI_Aint> from = sent.Bytes(send_count);
  const int receive_count = count_for(received, from.size());
  const std::vector<MPI_Aint> to = received.Bytes(receive_count);
  const bool suits = send_count > 0 && receive_count > 0 && !Overlaps(to);

  const int rank = RankIn(MPI_COMM_WORLD);
  Memory source(from, rank);
  Memory target(to, 2);
  MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (suits) {
    CHECK_OK(MPI_Type_commit(&sent.type));
    CHECK_OK(MPI_Type_commit(&received.type));
    CHECK_OK(MPI_Isend(source.origin(), send_count, sent.type, 1 - rank, 0, MPI_COMM_WORLD,
                       &requests[0]));
    if (random.Between(0, 1) == 0) {
      CHECK_OK(MPI_Probe(1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    }
    CHECK_OK(MPI_Irecv(target.origin(), receive_count, received.type, 1 - rank, 0, MPI_COMM_WORLD,
                       &requests[1]));
  }
  // Pending operations keep their types.
  CHECK_OK(MPI_Type_free(&sent.type));
  CHECK_OK(MPI_Type_free(&received.type));
  if (!suits) return false;

  TypeModel reuses_their_memory = random.Make(2);
  CHECK_OK(MPI_Type_commit(&reuses_their_memory.type));
  MPI_Status statuses[2];
  CHECK_OK(MPI_Waitall(2, requests, statuses));
  CHECK_OK(MPI_Type_free(&reuses_their_memory.type));

  int count = 0;
  CHECK_OK(MPI_Get_count(&statuses[1], MPI_BYTE, &count));
  CHECK_EQ(count, from.size());
  Memory peers(from, 1 - rank);
  Memory wanted(to, 2);
  for (size_t i = 0; i < from.size(); ++i) wanted.origin()[to[i]] = peers.origin()[from[i]];
  CHECK(target.bytes == wanted.bytes);
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  CHECK_OK(MPI_Init(&argc, &argv));
  RandomTypes mixed(1 + RankIn(MPI_COMM_WORLD), false);
  for (int round = 0; round < 1500; ++round) {
    TypeModel model = mixed.Make(mixed.Between(1, 4));
    BoundsAreTheModels(model);
    StatusesCountItsEntries(model, mixed);
    CHECK_OK(MPI_Type_commit(&model.type));
    PackingMovesItsBytes(model, mixed.Between(0, model.entries.size() < 20 ? 200 : 5), round % 2);
    CHECK_OK(MPI_Type_free(&model.type));
  }

  RandomTypes of_bytes(3, true);
  for (const auto& [bytes, rounds] : {std::pair{10, 150}, {3000, 100}, {70000, 20}, {1100000, 4}}) {
    for (int done = 0; done < rounds;) done += ExchangeBetweenLayouts(of_bytes, bytes) ? 1 : 0;
  }
  return MPI_Finalize();
}
