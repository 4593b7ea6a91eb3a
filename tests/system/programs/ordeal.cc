// Random traffic of every kind, checked to the byte, which recovers from whatever is killed.
//
//   ordeal SEED FOLDER
//
// Each rank prints "ready RANK PID WORKER". It goes on until FOLDER/survivors holds a number that
// its communicator has shrunk to, and then prints "done RANK SIZE DIGEST". The digest covers every
// agreement's result, so it must be the same in all.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <string>
#include <utility>
#include <vector>

#include "tests/check.h"

namespace {

using Values = std::vector<int64_t>;

struct Interrupted {};

void Try(int code) {
  if (code == MPI_SUCCESS) return;
  const int error = ErrorClass(code);
  if (error != MPIX_ERR_PROC_FAILED && error != MPIX_ERR_PROC_FAILED_PENDING &&
      error != MPIX_ERR_REVOKED) {
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(code, text.data(), &length);
    FAIL("%s", text.data());
  }
  throw Interrupted();
}

// A rank that meets an error goes no further, so a barrier that succeeds shows that none has.
class Round {
 public:
  Round(MPI_Comm comm, uint64_t seed, std::string path)
      : comm_(comm),
        rank_(RankIn(comm)),
        size_(SizeOf(comm)),
        next_((rank_ + 1) % size_),
        previous_((rank_ + size_ - 1) % size_),
        seed_(seed),
        salt_(RandomBelow(&seed_, 1 << 20)),
        count_(std::array{1, 100, 3000, 20000}[RandomBelow(&seed_, 4)]),
        path_(std::move(path)),
        own_(ValuesOf(rank_)),
        got_(static_cast<size_t>(count_) * size_) {}

  bool Run() {
    constexpr std::array kKinds = {&Round::Ring,  &Round::AllPairs, &Round::Sums, &Round::Spread,
                                   &Round::Locks, &Round::Epochs,   &Round::Files};
    bool succeeded = true;
    try {
      (this->*kKinds[RandomBelow(&seed_, kKinds.size())])();
    } catch (const Interrupted&) {
      succeeded = false;
      CHECK_OK(MPIX_Comm_revoke(comm_));
    }
    for (MPI_Request& request : requests_) {
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      CHECK(request == MPI_REQUEST_NULL);
    }
    if (window_ != MPI_WIN_NULL) CHECK_OK(MPI_Win_free(&window_));
    if (file_ != MPI_FILE_NULL) MPI_File_close(&file_);
    CHECK(file_ == MPI_FILE_NULL);
    return succeeded;
  }

 private:
  int64_t ValueOf(int rank, int index) const { return salt_ + rank * 1000003 + index; }
  Values ValuesOf(int rank) const {
    Values values(count_);
    for (int i = 0; i < count_; ++i) values[i] = ValueOf(rank, i);
    return values;
  }
  void CheckFrom(int rank, const int64_t* values) const {
    for (int i = 0; i < count_; ++i) {
      if (values[i] != ValueOf(rank, i)) CHECK_EQ(values[i], ValueOf(rank, i));
    }
  }
  void CheckSum(const int64_t* values) const {
    for (int i = 0; i < count_; ++i) {
      const int64_t sum = (ValueOf(0, i) + ValueOf(size_ - 1, i)) * size_ / 2;
      if (values[i] != sum) CHECK_EQ(values[i], sum);
    }
  }
  int64_t* Block(int index) { return got_.data() + static_cast<size_t>(index) * count_; }
  bool Toss() { return RandomBelow(&seed_, 2) == 0; }

  void Ring() {
    const int source = Toss() ? previous_ : MPI_ANY_SOURCE;
    for (int lap = 0; lap < 6; ++lap) {
      got_.assign(got_.size(), 0);
      Try(MPI_Sendrecv(own_.data(), count_, MPI_INT64_T, next_, 0, Block(0), count_, MPI_INT64_T,
                       source, 0, comm_, MPI_STATUS_IGNORE));
      CheckFrom(previous_, Block(0));
    }
  }

  void AllPairs() {
    const bool wild = Toss();
    requests_.assign(2 * static_cast<size_t>(size_), MPI_REQUEST_NULL);
    for (int peer = 0; peer < size_; ++peer) {
      Try(MPI_Irecv(Block(peer), count_, MPI_INT64_T, wild ? MPI_ANY_SOURCE : peer, 1, comm_,
                    &requests_[peer]));
      Try(MPI_Issend(own_.data(), count_, MPI_INT64_T, peer, 1, comm_, &requests_[size_ + peer]));
    }
    for (int left = 2 * size_; left > 0; --left) {
      int index = 0;
      MPI_Status status;
      Try(MPI_Waitany(2 * size_, requests_.data(), &index, &status));
      if (index < size_) CheckFrom(status.MPI_SOURCE, Block(index));
    }
  }

  void Sums() {
    requests_.assign(1, MPI_REQUEST_NULL);
    for (int repeat = 0; repeat < (count_ <= 100 ? 24 : 3); ++repeat) {
      got_[0] = 0;
      if (repeat % 3 == 2) {
        Try(MPI_Iallreduce(own_.data(), Block(0), count_, MPI_INT64_T, MPI_SUM, comm_,
                           requests_.data()));
        Try(MPI_Wait(requests_.data(), MPI_STATUS_IGNORE));
      } else {
        Try(MPI_Allreduce(own_.data(), Block(0), count_, MPI_INT64_T, MPI_SUM, comm_));
      }
      CheckSum(Block(0));
    }
  }

  void Spread() {
    const auto root = static_cast<int>(RandomBelow(&seed_, size_));
    Try(MPI_Bcast(rank_ == root ? own_.data() : Block(0), count_, MPI_INT64_T, root, comm_));
    if (rank_ != root) CheckFrom(root, Block(0));
    Try(MPI_Reduce(own_.data(), Block(0), count_, MPI_INT64_T, MPI_SUM, root, comm_));
    if (rank_ == root) CheckSum(Block(0));
    Try(MPI_Allgather(own_.data(), count_, MPI_INT64_T, got_.data(), count_, MPI_INT64_T, comm_));
    for (int rank = 0; rank < size_; ++rank) CheckFrom(rank, Block(rank));
  }

  // Of zeros.
  int64_t* OpenWindow() {
    const auto bytes = static_cast<MPI_Aint>(count_ * sizeof(int64_t));
    exposed_.assign(count_, 0);
    int64_t* base = exposed_.data();
    Try(Toss() ? MPI_Win_create(base, bytes, sizeof *base, MPI_INFO_NULL, comm_, &window_)
               : MPI_Win_allocate(bytes, sizeof *base, MPI_INFO_NULL, comm_, &base, &window_));
    MPI_Win_set_errhandler(window_, MPI_ERRORS_RETURN);
    std::fill_n(base, count_, 0);
    Try(MPI_Barrier(comm_));
    return base;
  }

  // Each rank adds its values to every rank's by reading and writing, which only the lock protects.
  void Locks() {
    OpenWindow();
    for (int target = 0; target < size_; ++target) {
      Try(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window_));
      Try(MPI_Get(Block(0), count_, MPI_INT64_T, target, 0, count_, MPI_INT64_T, window_));
      Try(MPI_Win_flush(target, window_));
      for (int i = 0; i < count_; ++i) got_[i] += own_[i];
      Try(MPI_Put(Block(0), count_, MPI_INT64_T, target, 0, count_, MPI_INT64_T, window_));
      Try(MPI_Win_unlock(target, window_));
    }
    Try(MPI_Barrier(comm_));
    Try(MPI_Win_lock_all(0, window_));
    Try(MPI_Get(Block(0), count_, MPI_INT64_T, next_, 0, count_, MPI_INT64_T, window_));
    Try(MPI_Win_unlock_all(window_));
    CheckSum(Block(0));
  }

  void Epochs() {
    const int64_t* base = OpenWindow();
    Try(MPI_Win_fence(0, window_));
    for (int target = 0; target < size_; ++target) {
      Try(MPI_Accumulate(own_.data(), count_, MPI_INT64_T, target, 0, count_, MPI_INT64_T, MPI_SUM,
                         window_));
    }
    Try(MPI_Win_fence(MPI_MODE_NOSUCCEED, window_));
    CheckSum(base);
    Try(MPI_Win_post(GroupOf(previous_), 0, window_));
    Try(MPI_Win_start(GroupOf(next_), 0, window_));
    Try(MPI_Put(own_.data(), count_, MPI_INT64_T, next_, 0, count_, MPI_INT64_T, window_));
    Try(MPI_Win_complete(window_));
    Try(MPI_Win_wait(window_));
    CheckFrom(previous_, base);
  }

  void Files() {
    Try(MPI_File_open(comm_, path_.c_str(),
                      MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                      &file_));
    const auto offset = [this](int rank) { return MPI_Offset{rank} * count_ * 8; };
    if (Toss()) {
      Try(MPI_File_write_ordered(file_, own_.data(), count_, MPI_INT64_T, MPI_STATUS_IGNORE));
    } else {
      requests_.assign(1, MPI_REQUEST_NULL);
      Try(MPI_File_iwrite_at(file_, offset(rank_), own_.data(), count_, MPI_INT64_T,
                             requests_.data()));
      Try(MPI_Wait(requests_.data(), MPI_STATUS_IGNORE));
    }
    Try(MPI_Barrier(comm_));
    for (int distance = 0; distance < size_; ++distance) {
      const int writer = (rank_ + distance) % size_;
      Try(MPI_File_read_at_all(file_, offset(writer), Block(writer), count_, MPI_INT64_T,
                               MPI_STATUS_IGNORE));
      CheckFrom(writer, Block(writer));
    }
  }

  // The groups are never freed; a run is short.
  MPI_Group GroupOf(int rank) const {
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Group one = MPI_GROUP_NULL;
    MPI_Comm_group(comm_, &all);
    MPI_Group_incl(all, 1, &rank, &one);
    MPI_Group_free(&all);
    return one;
  }

  MPI_Comm comm_;
  const int rank_;
  const int size_;
  const int next_;
  const int previous_;
  uint64_t seed_;
  const int64_t salt_;
  const int count_;
  const std::string path_;
  Values own_;
  Values got_;
  Values exposed_;
  std::vector<MPI_Request> requests_;
  MPI_Win window_ = MPI_WIN_NULL;
  MPI_File file_ = MPI_FILE_NULL;
};

bool HasShrunkEnough(MPI_Comm comm, const std::string& folder) {
  FILE* file = fopen((folder + "/survivors").c_str(), "r");
  if (file == nullptr) return false;
  std::array<char, 16> text{};
  const bool read = fgets(text.data(), text.size(), file) != nullptr;
  fclose(file);
  return read && SizeOf(comm) <= atoi(text.data());
}

}  // namespace

int main(int argc, char** argv) {
  constexpr int kSucceeded = 1;
  constexpr int kMayStop = 2;
  constexpr int kLastRounds = 3;
  MPI_Init(&argc, &argv);
  CHECK_EQ(argc, 3);
  uint64_t seed = strtoull(argv[1], nullptr, 10);
  const std::string folder = argv[2];
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm comm = MPI_COMM_NULL;
  CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  printf("ready %d %d %d\n", RankIn(comm), getpid(), getppid());

  uint64_t digest = 0;
  for (int round = 0, last_rounds = 0; last_rounds < kLastRounds; ++round) {
    Round traffic(comm, RandomBelow(&seed, UINT32_MAX), folder + "/" + std::to_string(round));
    int flags = (traffic.Run() ? kSucceeded : 0) | (HasShrunkEnough(comm, folder) ? kMayStop : 0);
    const int outcome = ErrorClass(MPIX_Comm_agree(comm, &flags));
    CHECK(outcome == MPI_SUCCESS || outcome == MPIX_ERR_PROC_FAILED);
    // Nothing but a failure may disturb a round.
    CHECK(outcome != MPI_SUCCESS || (flags & kSucceeded) != 0);
    if (outcome != MPI_SUCCESS) {
      MPI_Comm old = comm;
      CHECK_OK(MPIX_Comm_shrink(old, &comm));
      CHECK(SizeOf(comm) < SizeOf(old));
      CHECK_OK(MPI_Comm_free(&old));
    } else if ((flags & kMayStop) != 0) {
      ++last_rounds;
    }
    digest = digest * 1000003 + static_cast<uint64_t>(SizeOf(comm) * 1000 + outcome * 4 + flags);
  }
  printf("done %d %d %" PRIu64 "\n", RankIn(MPI_COMM_WORLD), SizeOf(comm), digest);
  CHECK_OK(MPI_Comm_free(&comm));
  CHECK_OK(MPI_Finalize());
  return 0;
}
