// ranks: 3
// Random puts, gets and accumulates with random datatypes on both sides, under each kind of
// synchronization, against an array that models the target.
#include <numeric>
#include <vector>

#include "tests/mpi/windows.h"

namespace {

constexpr int kWindowInts = 200000;
int rank;
int next;
int previous;

// `count` ints at increasing places below kWindowInts, and a datatype that selects them.
struct Selection {
  Selection(uint64_t* seed, int count) {
    const int longest_run =
        RandomBelow(seed, 3) == 0 ? count : 1 + static_cast<int>(RandomBelow(seed, 9));
    std::vector<int> starts;
    std::vector<int> lengths;
    for (int place = static_cast<int>(RandomBelow(seed, 100)); std::ssize(places) < count;
         ++place) {
      starts.push_back(place);
      lengths.push_back(std::min(longest_run, count - static_cast<int>(places.size())));
      for (int i = 0; i < lengths.back(); ++i) places.push_back(place++);
      place += static_cast<int>(RandomBelow(seed, 2));
    }
    CHECK_OK(MPI_Type_indexed(static_cast<int>(starts.size()), lengths.data(), starts.data(),
                              MPI_INT, &type));
    CHECK_OK(MPI_Type_commit(&type));
  }

  std::vector<int> places;
  MPI_Datatype type = MPI_DATATYPE_NULL;
};

MPI_Group GroupOf(int member) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  CHECK_OK(MPI_Comm_group(MPI_COMM_WORLD, &world));
  CHECK_OK(MPI_Group_incl(world, 1, &member, &group));
  CHECK_OK(MPI_Group_free(&world));
  return group;
}

template <typename Access>
void InEpoch(uint32_t kind, MPI_Win win, Access access) {
  if (kind == 0) {
    CHECK_OK(MPI_Win_fence(MPI_MODE_NOPRECEDE, win));
    access(nullptr);
    CHECK_OK(MPI_Win_fence(MPI_MODE_NOSUCCEED, win));
  } else if (kind <= 2) {
    MPI_Group origins = GroupOf(previous);
    MPI_Group targets = GroupOf(next);
    CHECK_OK(MPI_Win_post(origins, 0, win));
    CHECK_OK(MPI_Win_start(targets, 0, win));
    access(nullptr);
    CHECK_OK(MPI_Win_complete(win));
    if (kind == 1) CHECK_OK(MPI_Win_wait(win));
    for (int ended = kind == 1 ? 1 : 0; ended == 0;) CHECK_OK(MPI_Win_test(win, &ended));
    CHECK_OK(MPI_Group_free(&origins));
    CHECK_OK(MPI_Group_free(&targets));
  } else {
    MPI_Request request = MPI_REQUEST_NULL;
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, next, kind == 3 ? MPI_MODE_NOCHECK : 0, win));
    access(kind == 3 ? nullptr : &request);
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_Win_unlock(next, win));
    CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
    CHECK_OK(MPI_Win_sync(win));
  }
}

// Every rank does the same to the next, so one model serves for all windows.
void Step(const TestWindow& window, std::vector<int>& model, uint64_t* seed) {
  const int count = 1 + static_cast<int>(RandomBelow(seed, RandomBelow(seed, 4) == 0 ? 60000 : 20));
  Selection origin(seed, count);
  Selection result(seed, count);
  Selection target(seed, count);
  std::vector<int> data(kWindowInts);
  std::iota(data.begin(), data.end(), static_cast<int>(RandomBelow(seed, 1000)));
  std::vector<int> fetched(kWindowInts, -1);
  std::vector<int> expected = fetched;
  enum Kind : uint8_t { kPut, kGet, kAdd, kFetchAdd, kFetchReplace, kFetch };
  const auto kind = static_cast<Kind>(RandomBelow(seed, 6));
  for (int i = 0; i < count; ++i) {
    int& value = model[target.places[i]];
    if (kind != kPut && kind != kAdd) expected[result.places[i]] = value;
    if (kind == kPut || kind == kFetchReplace) value = data[origin.places[i]];
    if (kind == kAdd || kind == kFetchAdd) value += data[origin.places[i]];
  }
  const MPI_Aint at = window.At(next, 0);
  const MPI_Op op = kind == kFetch ? MPI_NO_OP : kind == kFetchReplace ? MPI_REPLACE : MPI_SUM;
  InEpoch(RandomBelow(seed, 5), window.win, [&](MPI_Request* request) {
    const auto call = [&](auto plain, auto with_request, auto... arguments) {
      CHECK_OK(request == nullptr ? plain(arguments..., window.win)
                                  : with_request(arguments..., window.win, request));
    };
    if (kind == kPut) {
      call(MPI_Put, MPI_Rput, data.data(), 1, origin.type, next, at, 1, target.type);
    } else if (kind == kGet) {
      call(MPI_Get, MPI_Rget, fetched.data(), 1, result.type, next, at, 1, target.type);
    } else if (kind == kAdd) {
      call(MPI_Accumulate, MPI_Raccumulate, data.data(), 1, origin.type, next, at, 1, target.type,
           op);
    } else {
      call(MPI_Get_accumulate, MPI_Rget_accumulate, data.data(), 1, origin.type, fetched.data(), 1,
           result.type, next, at, 1, target.type, op);
    }
    for (Selection* each : {&origin, &result, &target}) CHECK_OK(MPI_Type_free(&each->type));
  });
  CHECK(fetched == expected);
  CHECK(std::memcmp(window.base, model.data(), kWindowInts * sizeof(int)) == 0);
}

void BadAccessesTouchNothing(const TestWindow& window, int flavor, const std::vector<int>& model) {
  const std::vector<int> data(kWindowInts, -7);
  const auto put = [&](int count, size_t offset) {
    return MPI_Put(data.data(), count, MPI_INT, next, window.At(next, offset), count, MPI_INT,
                   window.win);
  };
  CHECK_CLASS(put(1, 0), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_flush(next, window.win), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_complete(window.win), MPI_ERR_RMA_SYNC);
  CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, window.win));
  CHECK_CLASS(put(1, 0), MPI_ERR_RMA_SYNC);
  CHECK_CLASS(MPI_Win_fence(0, window.win), MPI_ERR_RMA_SYNC);
  CHECK_OK(MPI_Win_unlock(rank, window.win));
  for (const int count : {1, kWindowInts}) {
    CHECK_OK(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window.win));
    // Only the target knows what is attached to a dynamic window, so that error comes later.
    const bool later = flavor == MPI_WIN_FLAVOR_DYNAMIC;
    CHECK_CLASS(put(count, (kWindowInts - count) * sizeof(int) + 1),
                later ? MPI_SUCCESS : MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Win_unlock(next, window.win), later ? MPI_ERR_RMA_RANGE : MPI_SUCCESS);
  }
  CHECK_OK(MPI_Barrier(MPI_COMM_WORLD));
  CHECK(std::memcmp(window.base, model.data(), kWindowInts * sizeof(int)) == 0);
}

}  // namespace

int main() {
  CHECK_OK(MPI_Init(nullptr, nullptr));
  const int ranks = SizeOf(MPI_COMM_WORLD);
  rank = RankIn(MPI_COMM_WORLD);
  next = (rank + 1) % ranks;
  previous = (rank + ranks - 1) % ranks;
  uint64_t seed = 4;
  for (const int flavor : kFlavors) {
    const TestWindow window(flavor, kWindowInts * sizeof(int));
    std::vector<int> model(kWindowInts);
    for (int step = 0; step < 60; ++step) Step(window, model, &seed);
    BadAccessesTouchNothing(window, flavor, model);
  }
  return MPI_Finalize();
}
