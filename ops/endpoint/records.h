// What endpoints say to each other. The same records cross a node through the segment, and the
// network through two workers, in order for each pair of processes.
//
//   eager:     Eager ->
//   starved:   RTS ->, <- Fetch, Fill ->, <- FIN
//   pipeline:  RTS ->, <- CTS, Data -> ... Data ->
//              Between nodes the RTS may bring the first bytes. If that is all, FIN is the answer.
//   CMA:       RTS ->, <- Share, (each copies what it can claim), Copied ->, <- FIN
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ops/endpoint/cell_pool.h"
#include "ops/endpoint/operation.h"
#include "ops/endpoint/troubles.h"
#include "ops/names.h"
#include "shm/queue.h"

namespace mpid::ops {

enum class RecordKind : uint8_t {
  kEager = 1,
  kRts,
  kCts,
  kData,
  kShare,
  kCopied,
  kFin,
  kCredit,
  kCancel,
  kFetch,
  kFill,
  kAccess,  // These three are in ops/rma/access.h.
  kAnswer,
  kDirect,  // This and the rest pass between a rank and its worker, and never cross the network.
  kNotice,
  kPeer,
  kCell,
  kRoom,
};

// A MatchKey, packed around the record's first word so that 32 bytes of data share its line.
struct KeyedRecord {
  MatchKey key() const { return {context, MatchedPartOf(tag), source}; }
  void set_key(const MatchKey& key) {
    source = key.source;
    tag = key.tag;
    context = key.context;
  }

  shm::Record record;
  int32_t source;
  int64_t tag;
  Context context;
};

// The whole message follows.
struct EagerRecord : KeyedRecord {
  static constexpr RecordKind kKind = RecordKind::kEager;
};

// The first bytes of the message may follow.
struct RtsRecord : KeyedRecord {
  static constexpr RecordKind kKind = RecordKind::kRts;
  Rendezvous rendezvous;
};

// Asks for the bytes from `offset` to `end` as Data, after which the send is complete.
struct CtsRecord {
  static constexpr RecordKind kKind = RecordKind::kCts;
  shm::Record record;
  bool in_place;  // A sender that sees both buffers is to copy, and send one empty Data.
  uint64_t send;
  uint64_t receive;
  uint64_t offset;
  uint64_t end;
};

// A fragment follows, on a cache line of its own.
struct alignas(shm::kCacheLine) DataRecord {
  static constexpr RecordKind kKind = RecordKind::kData;
  shm::Record record;
  uint64_t receive;
  uint64_t offset;
};

// The receiver has begun to copy; a sender that is awake may join in.
struct ShareRecord {
  static constexpr RecordKind kKind = RecordKind::kShare;
  shm::Record record;
  uint64_t send;
  uint64_t receive;
  uint64_t address;
  uint64_t bytes;
};

struct CopiedRecord {
  static constexpr RecordKind kKind = RecordKind::kCopied;
  shm::Record record;
  bool failed;
  uint64_t receive;
  uint64_t bytes;
};

struct FinRecord {
  static constexpr RecordKind kKind = RecordKind::kFin;
  shm::Record record;
  bool cancelled;
  uint64_t send;
};

// Gives back room for Eager and Data records that have been delivered.
struct CreditRecord {
  static constexpr RecordKind kKind = RecordKind::kCredit;
  shm::Record record;
  uint64_t eager;
  uint64_t pipeline;
};

// Withdraws an RTS, if it is still unmatched.
struct CancelRecord {
  static constexpr RecordKind kKind = RecordKind::kCancel;
  shm::Record record;
  bool once_closed;  // Not before the receiver has finalized too.
  uint64_t send;
};

// Asks for the data of an RTS that has no receive yet.
struct FetchRecord {
  static constexpr RecordKind kKind = RecordKind::kFetch;
  shm::Record record;
  uint64_t send;
};

// The whole of that data follows.
struct FillRecord {
  static constexpr RecordKind kKind = RecordKind::kFill;
  shm::Record record;
  uint64_t send;
};

struct NoticeRecord {
  static constexpr RecordKind kKind = RecordKind::kNotice;
  shm::Record record;
  Notice notice;
};

// The records that follow in a gateway's channel are to or from this process.
struct PeerRecord {
  static constexpr RecordKind kKind = RecordKind::kPeer;
  shm::Record record;
  ProcessId peer;
};

// Stands for the record in a cell, which its reader returns.
struct CellRecord {
  static constexpr RecordKind kKind = RecordKind::kCell;
  shm::Record record;
  shm::Ref<Cell> cell;
};

// The gateway has returned a cell that the rank was waiting for.
struct RoomRecord {
  static constexpr RecordKind kKind = RecordKind::kRoom;
  shm::Record record;
};

template <typename T>
const T& As(const shm::Record& record) {
  return reinterpret_cast<const T&>(record);
}

// What follows a record.
template <typename T>
std::byte* PayloadRoom(T& record) {
  return reinterpret_cast<std::byte*>(&record + 1);
}
template <typename T>
std::span<const std::byte> Payload(const T& record) {
  return {reinterpret_cast<const std::byte*>(&record + 1), record.record.size() - sizeof(T)};
}

}  // namespace mpid::ops
