// Buffered mode (MPI 5.0, 3.6). An attached buffer only sets how much may be pending: the copies
// lie in the segment, where they are within everybody's reach, and cannot fragment the buffer.
#pragma once

#include <cstdint>
#include <deque>

#include "clientlib/comm/comm.h"
#include "clientlib/request/request.h"
#include "ops/buffer.h"

namespace mpid::lib {

class SendBuffer final : public CommState {
 public:
  static constexpr Place kPlace = Place::kSendBuffer;

  static SendBuffer& OfProcess();
  static SendBuffer& OfSession(const ErrorSource& session);

  bool attached() const { return attached_; }
  // `address` may be AutomaticBuffer().
  void Attach(void* address, int64_t size);
  // Flushes, and gives back what was attached.
  void Detach(void*& address, int64_t& size);
  // Ends when the messages that are buffered now have left.
  RefPtr<Request> StartFlush(ErrorSource* source);
  void Flush() { Await(*StartFlush(nullptr)); }

  void Send(const ops::Buffer& data, int dest, int tag, Comm& comm);

  void OnFree() override;

 private:
  struct Pending {
    RefPtr<Request> send;
    uint64_t bytes;
  };

  bool HasRoom(uint64_t bytes) const;
  void DropSent();

  bool attached_ = false;
  void* address_ = nullptr;
  int64_t size_ = 0;
  uint64_t used_ = 0;
  std::deque<Pending> pending_;
};

// Through the communicator's buffer, else its session's, else the process's.
void SendBuffered(const ops::Buffer& data, int dest, int tag, Comm& comm);

// For finalizing.
void DetachProcessBuffer();
void DetachSessionBuffer(const ErrorSource& session);

}  // namespace mpid::lib
