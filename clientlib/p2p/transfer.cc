#include "clientlib/p2p/transfer.h"

#include <cinttypes>
#include <tuple>

#include "clientlib/core/error.h"
#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/runtime.h"

namespace mpid::lib {

void SendAndWait(ops::ProcessId to, const ops::MatchKey& key, const ops::Buffer& data) {
  if (Driver().TrySend(to, key, data, ops::Sender::kWaits)) return;
  const OwnedOperation send;
  send->PrepareSend(to, key, data, false);
  PostAndWait(*send);
  CheckInterruption(*send, nullptr);
}

Status ReceiveAndWait(const ops::MatchKey& pattern, const ops::Buffer& into, ops::ProcessId from) {
  const OwnedOperation receive;
  receive->PrepareReceive(pattern, into, from);
  PostAndWait(*receive);
  Status status;
  DescribeReceive(*receive, status, nullptr);
  return status;
}

void FailReceive(const ops::Operation& receive, ErrorSource* source) {
  CheckInterruption(receive, source);
  FailOn(source, ErrorClass::kTruncate,
         "the message from rank %d with tag %" PRId64 " has %" PRIu64
         " bytes, but count and datatype leave room for %" PRIu64,
         receive.key.source, receive.key.tag, receive.message_bytes, receive.buffer.bytes);
}

PackedCopy::PackedCopy(const ops::Buffer& original)
    : buffer_(ops::Buffer::InSegment(RankPool().Allocate(original.bytes), original.bytes)) {
  std::ignore = ops::RankMemory::Own().Read(original, 0, {buffer_.origin(), buffer_.bytes});
}

PackedCopy::~PackedCopy() { RankPool().Free(buffer_.origin(), buffer_.bytes); }

}  // namespace mpid::lib
