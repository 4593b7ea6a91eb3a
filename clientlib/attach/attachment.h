// A rank's connection to its job's worker.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shm/backing.h"
#include "shm/unique_fd.h"

namespace mpid::lib {

class Attachment {
 public:
  // Joins the job that started this process, or starts a job of one rank if none did. Throws
  // std::runtime_error with the cause and what to try.
  static std::unique_ptr<Attachment> Open();
  ~Attachment();

  uint32_t world() const { return world_; }
  bool spawned() const { return spawned_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  int app_number() const { return app_number_; }
  int universe_size() const { return universe_size_; }
  const std::string& processor_name() const { return processor_name_; }
  const std::array<shm::Backing::Key, 2>& segment_keys() const { return segment_keys_; }
  // What DataPlane::Attach returned for this rank.
  std::vector<shm::UniqueFd> TakeDescriptors() { return std::move(descriptors_); }

  // Tells the worker whether an exit from now on is in order. It is not at first; it is after
  // MPI_Finalize and while no session is open.
  void SetFinalized(bool finalized);
  // Gives the worker a copy of an open file, which must stay open here while the worker serves it.
  // Returns its number there, or -1 and sets errno.
  int ShareFile(int fd);
  // These three are as their kinds of proto::RankPacket say.
  void GrowSegment(uint64_t size);
  uint64_t Lease(uint64_t bytes);
  void EndLease(uint64_t offset);
  // `ballot` is a link into the segment.
  void CastBallot(uint64_t ballot);
  // Never blocks.
  void TellOfStall();
  // Has a rank of the job sent `signal`, as in proto::Reach. Returns its process id, or -1 and sets
  // errno.
  int Reach(uint32_t world, uint32_t rank, int signal);
  // Hands the worker the descriptors of a worker request (proto/worker_request.h). Sets errno if it
  // fails.
  bool SendWorkerRequest(int text, int done);
  // Tells the worker that this process has no more use for another world.
  void LetGo(uint32_t world);
  // Ends the whole job with `code` as its exit status. `reason`, if any, is shown to the user.
  [[noreturn]] void Abort(int code, std::string_view reason);
  // Waits for the job's end. Slurm kills a node's worker along with the last task there, when the
  // worker may still hold messages for other nodes.
  void OutliveWorker();

 private:
  void Join(std::string_view cookie);

  shm::UniqueFd socket_;
  bool singleton_ = false;
  bool finalized_ = false;
  uint32_t world_ = 0;
  bool spawned_ = false;
  int rank_ = 0;
  int size_ = 0;
  int app_number_ = 0;
  int universe_size_ = 0;
  std::string processor_name_;
  std::array<shm::Backing::Key, 2> segment_keys_;
  std::vector<shm::UniqueFd> descriptors_;
};

}  // namespace mpid::lib
