// Sends and receives of described buffers, on any plane. They check no arguments.
#pragma once

#include <cstdint>

#include "clientlib/comm/comm.h"
#include "clientlib/comm/health.h"
#include "clientlib/core/status.h"
#include "clientlib/request/request.h"
#include "ops/buffer.h"
#include "ops/endpoint/operation.h"
#include "ops/engine/valgrind.h"
#include "ops/names.h"

namespace mpid::lib {

void SendAndWait(ops::ProcessId to, const ops::MatchKey& key, const ops::Buffer& data);
// Throws if the message is longer than the buffer, or if `from`, its sender, is lost.
Status ReceiveAndWait(const ops::MatchKey& pattern, const ops::Buffer& into,
                      ops::ProcessId from = {});

inline ops::MatchKey KeyOfSend(const Comm& comm, int tag) {
  return {comm.context(), tag, comm.rank()};
}
inline ops::MatchKey PatternOf(const Comm& comm, int source, int tag) {
  return {comm.context(), tag, source};
}
inline ops::ProcessId SenderOf(const Comm& comm, int source) {
  return source >= 0 ? comm.peer(source) : ops::ProcessId{};
}

// What a receive or probe from MPI_PROC_NULL gives.
inline void DescribeNoProcess(Status& status) { status.source = kProcNull; }

[[noreturn, gnu::cold]] void FailReceive(const ops::Operation& receive, ErrorSource* source);

// Of a complete receive. Throws if it has failed.
inline void DescribeReceive(const ops::Operation& receive, Status& status, ErrorSource* source) {
  if (receive.cancelled) [[unlikely]] {
    status.cancelled = true;
    return;
  }
  DescribeMessage(receive, status);
  if (ops::valgrind::running) [[unlikely]] {
    ops::valgrind::NoteWritten(receive.buffer, 0, receive.bytes);
  }
  if (receive.fault != ops::Fault::kNone) FailReceive(receive, source);
}

// A packed copy of a buffer, in the segment, where receivers and the worker read it in place.
class PackedCopy {
 public:
  explicit PackedCopy(const ops::Buffer& original);
  PackedCopy(const PackedCopy&) = delete;
  PackedCopy& operator=(const PackedCopy&) = delete;
  ~PackedCopy();

  const ops::Buffer& buffer() const { return buffer_; }

 private:
  ops::Buffer buffer_;
};

}  // namespace mpid::lib
