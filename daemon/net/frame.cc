#include "daemon/net/frame.h"

#include <cstring>
#include <stdexcept>

#include "ops/rma/access.h"

namespace mpid::daemon {
namespace {

struct Head {
  ops::ProcessId from;
  ops::ProcessId to;
  uint32_t kind;
  uint32_t size;  // Of the record.
};

template <typename... Records>
bool IsOneOf(const Head& head) {
  return ((head.kind == static_cast<uint32_t>(Records::kKind) && head.size >= sizeof(Records)) ||
          ...);
}

bool MayCross(const Head& head) {
  return IsOneOf<ops::EagerRecord, ops::RtsRecord, ops::CtsRecord, ops::DataRecord, ops::FinRecord,
                 ops::CreditRecord, ops::CancelRecord, ops::FetchRecord, ops::FillRecord,
                 ops::AccessRecord, ops::AnswerRecord>(head) &&
         head.size <= shm::Record::kMaxSize;
}

}  // namespace

uint64_t BytesInFrame(uint64_t record_bytes) {
  return sizeof(Head) + record_bytes - sizeof(shm::Record);
}

Frame FrameOf(ops::ProcessId from, ops::ProcessId to, const shm::Record& record) {
  return {from,
          to,
          static_cast<ops::RecordKind>(record.kind()),
          {reinterpret_cast<const std::byte*>(&record + 1), record.size() - sizeof record}};
}

void CheckRecord(const shm::Record& record, uint64_t bytes) {
  if (record.size() != bytes || !MayCross({.kind = record.kind(), .size = record.size()})) {
    throw std::runtime_error("another worker has sent a malformed record");
  }
}

[[gnu::flatten]] void AppendFrame(const Frame& frame, Batch& batch) {
  const Head head{frame.from, frame.to, static_cast<uint32_t>(frame.kind),
                  static_cast<uint32_t>(sizeof(shm::Record) + frame.body.size())};
  const std::span<const std::byte> bytes = std::as_bytes(std::span(&head, 1));
  batch.insert(batch.end(), bytes.begin(), bytes.end());
  batch.insert(batch.end(), frame.body.begin(), frame.body.end());
}

Frame TakeFrame(std::span<const std::byte>& batch) {
  Head head{};
  if (batch.size() >= sizeof head) std::memcpy(&head, batch.data(), sizeof head);
  if (!MayCross(head) || head.size - sizeof(shm::Record) > batch.size() - sizeof head) {
    throw std::runtime_error("another worker has sent a malformed frame");
  }
  const auto body = batch.subspan(sizeof head, head.size - sizeof(shm::Record));
  batch = batch.subspan(sizeof head + body.size());
  return {head.from, head.to, static_cast<ops::RecordKind>(head.kind), body};
}

}  // namespace mpid::daemon
