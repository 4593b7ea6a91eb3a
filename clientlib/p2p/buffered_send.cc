#include "clientlib/p2p/buffered_send.h"

#include <cinttypes>
#include <map>
#include <utility>
#include <vector>

#include "clientlib/core/error.h"
#include "clientlib/p2p/send.h"
#include "clientlib/runtime/driver.h"

namespace mpid::lib {
namespace {

class FlushRequest final : public Request {
 public:
  FlushRequest(ErrorSource* source, std::vector<RefPtr<Request>> sends)
      : Request(source), sends_(std::move(sends)) {}

 private:
  bool PollComplete() override {
    while (!sends_.empty() && sends_.back()->IsComplete()) sends_.pop_back();
    return sends_.empty();
  }

  std::vector<RefPtr<Request>> sends_;
};

// The process's is under null.
std::map<const ErrorSource*, SendBuffer>& SharedBuffers() {
  static auto& buffers = *new std::map<const ErrorSource*, SendBuffer>;
  return buffers;
}

void DetachShared(const ErrorSource* owner) {
  const auto found = SharedBuffers().find(owner);
  if (found == SharedBuffers().end()) return;
  found->second.OnFree();
  SharedBuffers().erase(found);
}

}  // namespace

SendBuffer& SendBuffer::OfProcess() { return SharedBuffers()[nullptr]; }
SendBuffer& SendBuffer::OfSession(const ErrorSource& session) { return SharedBuffers()[&session]; }

void SendBuffer::Attach(void* address, int64_t size) {
  if (attached_) Fail(ErrorClass::kBuffer, "a buffer is attached already; detach it first");
  if (address == AutomaticBuffer()) size = 0;
  if (size < 0) Fail(ErrorClass::kArg, "size is %" PRId64 "; it must not be negative", size);
  if (address == nullptr && size != 0) Fail(ErrorClass::kBuffer, "buffer is null");
  attached_ = true;
  address_ = address;
  size_ = size;
}

void SendBuffer::Detach(void*& address, int64_t& size) {
  Flush();
  DropSent();
  attached_ = false;
  address = std::exchange(address_, nullptr);
  size = std::exchange(size_, 0);
}

void SendBuffer::OnFree() {
  void* address = nullptr;
  int64_t size = 0;
  Detach(address, size);
}

RefPtr<Request> SendBuffer::StartFlush(ErrorSource* source) {
  std::vector<RefPtr<Request>> sends;
  sends.reserve(pending_.size());
  for (const Pending& pending : pending_) sends.push_back(pending.send);
  return MakeRef<FlushRequest>(source, std::move(sends));
}

bool SendBuffer::HasRoom(uint64_t bytes) const {
  return address_ == AutomaticBuffer() || used_ + bytes <= static_cast<uint64_t>(size_);
}

void SendBuffer::DropSent() {
  std::erase_if(pending_, [this](const Pending& pending) {
    const bool sent = pending.send->IsComplete();
    if (sent) used_ -= pending.bytes;
    return sent;
  });
}

void SendBuffer::Send(const ops::Buffer& data, int dest, int tag, Comm& comm) {
  for (; !pending_.empty() && pending_.front().send->IsComplete(); pending_.pop_front()) {
    used_ -= pending_.front().bytes;
  }
  if (!HasRoom(data.bytes)) {
    // The program may know that an earlier message was received before the engine has heard.
    Driver().Settle();
    DropSent();
  }
  if (!HasRoom(data.bytes)) {
    FailOn(&comm, ErrorClass::kBuffer,
           "the message has %" PRIu64 " bytes, but the attached buffer has %" PRId64
           ", of which %" PRIu64 " are in use; attach a larger one",
           data.bytes, size_, used_);
  }
  pending_.push_back({StartSendOfCopy(data, dest, tag, comm), data.bytes});
  used_ += data.bytes;
}

void SendBuffered(const ops::Buffer& data, int dest, int tag, Comm& comm) {
  SendBuffer* buffer = comm.state_if_any<SendBuffer>();
  if ((buffer == nullptr || !buffer->attached()) && comm.session() != nullptr) {
    buffer = &SendBuffer::OfSession(*comm.session());
  }
  if (buffer == nullptr || !buffer->attached()) buffer = &SendBuffer::OfProcess();
  if (!buffer->attached()) {
    FailOn(&comm, ErrorClass::kBuffer, "no buffer is attached; call MPI_Buffer_attach first");
  }
  buffer->Send(data, dest, tag, comm);
}

void DetachProcessBuffer() { DetachShared(nullptr); }
void DetachSessionBuffer(const ErrorSource& session) { DetachShared(&session); }

}  // namespace mpid::lib
