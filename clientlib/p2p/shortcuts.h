// The usual sends and receives: of one run of bytes, with a rank that is named, and with nothing to
// allocate. Entry points try these first (clientlib/generator/shortcuts.py). They only skip the
// checks that cannot fail here, and enter the engine as the full calls do. They throw nothing, and
// have had no effect if they return false.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "clientlib/comm/comm.h"
#include "clientlib/datatype/datatype.h"
#include "clientlib/p2p/operation_request.h"
#include "clientlib/p2p/transfer.h"
#include "clientlib/runtime/driver.h"

namespace mpid::lib::shortcut {

inline bool SendRun(const void* buffer, int64_t count, const Datatype& type, int dest, int tag,
                    const Comm& comm) {
  std::span<const std::byte> data;
  return type.FindRun(buffer, count, data) &&
         Driver().TrySend(comm.peer(dest), KeyOfSend(comm, tag),
                          ops::Buffer::InRank(data.data(), data.size()), ops::Sender::kWaits);
}

inline bool Send(const void* buffer, int64_t count, const Datatype& type, int dest, int tag,
                 const Comm& comm) {
  if (!SendRun(buffer, count, type, dest, tag, comm)) return false;
  Driver().LetAnswerLeave();
  return true;
}

inline bool Isend(const void* buffer, int64_t count, const Datatype& type, int dest, int tag,
                  const Comm& comm, HandleId& request) {
  if (internal::finished_send == nullptr || !SendRun(buffer, count, type, dest, tag, comm))
    return false;
  request = internal::finished_send->AddHandle(Request::kKind);
  return true;
}

inline bool Irecv(void* buffer, int64_t count, const Datatype& type, int source, int tag,
                  Comm& comm, HandleId& request) {
  std::span<const std::byte> room;
  if (!type.FindRun(buffer, count, room) || !MessageRequest::HasSpare()) [[unlikely]] {
    return false;
  }
  ops::Operation& receive = MessageRequest::HandOutSpare(comm, type, request).Awaited();
  receive.PrepareReceive(PatternOf(comm, source, tag),
                         ops::Buffer::InRank(room.data(), room.size()), comm.peer(source));
  Driver().Post(receive);
  return true;
}

}  // namespace mpid::lib::shortcut
