#include "clientlib/io/exchange.h"

#include <algorithm>
#include <cstring>

#include "clientlib/runtime/runtime.h"
#include "ops/engine/valgrind.h"

namespace mpid::lib {
namespace {

using ops::io::KeyOf;
using ops::io::Reply;
using ops::io::Span;

static_assert(ops::io::kFileCounter < kFirstFreeContext);

int64_t next_tag = 0;

}  // namespace

void Exchange::Free::operator()(std::byte* block) const { RankPool().Free(block, bytes); }

ops::Buffer Exchange::NewBlock(uint64_t bytes) {
  blocks_.emplace_back(static_cast<std::byte*>(RankPool().Allocate(bytes)), Free{bytes});
  return ops::Buffer::InSegment(blocks_.back().get(), bytes);
}

void Exchange::AddData(const ServedFile& file, bool write, const ops::Buffer& data,
                       uint64_t position, Span& span) {
  const uint64_t skip = span.position - position;
  ops::Buffer part = data;
  part.bytes = span.bytes;
  if (!data.layout) part.address += skip;
  span.tag = next_tag++;
  ops::Operation& operation = *operations_.emplace_back();
  if (write) {
    operation.PrepareSend(file.server, KeyOf(Self(), span.tag), part, false);
  } else {
    operation.PrepareReceive(KeyOf(Self(), span.tag), part, file.server);
  }
  if (data.layout) operation.skip = skip;
  if (!write && ops::valgrind::running) ops::valgrind::NoteWritten(data, skip, span.bytes);
  ++data_count_;
}

void Exchange::AddRequest(const ServedFile& file, ops::io::Request request,
                          std::span<const Span> spans, const ops::Layout* layout) {
  request.client = Self();
  request.reply_tag = next_tag++;
  request.file = file.number;
  request.span_count = spans.size();
  uint64_t layout_bytes = 0;
  if (std::any_of(spans.begin(), spans.end(), [](const Span& span) { return !span.one_run; })) {
    if (NodeOf(file.server) == NodeOf(Self())) {
      request.layout = shm::RefTo(layout).offset();
    } else {
      layout_bytes = layout->byte_size();
    }
  }
  const ops::Buffer reply = NewBlock(sizeof(Reply));
  replies_.push_back(new (reply.origin()) Reply);
  operations_.emplace_back()->PrepareReceive(KeyOf(Self(), request.reply_tag), reply, file.server);

  const ops::Buffer message = NewBlock(sizeof request + spans.size_bytes() + layout_bytes);
  auto* head = new (message.origin()) ops::io::Request(request);
  void* tail =
      std::uninitialized_copy(spans.begin(), spans.end(), reinterpret_cast<Span*>(head + 1));
  if (layout_bytes != 0) std::memcpy(tail, layout, layout_bytes);
  operations_.emplace_back()->PrepareSend(file.server, ops::io::kRequestKey, message, false);
}

void Exchange::Post() {
  const ops::RankDriver::Visit visit(Driver());
  for (const OwnedOperation& operation : operations_) Driver().Post(*operation);
}

bool Exchange::IsComplete() {
  while (complete_count_ < operations_.size() && operations_[complete_count_]->IsDone()) {
    ++complete_count_;
  }
  return complete_count_ == operations_.size();
}

Reply Exchange::reply() const {
  for (const OwnedOperation& operation : operations_) {
    if (operation->fault == ops::Fault::kLost) return {.error = ops::io::kLostError};
  }
  Reply chosen;
  for (const Reply* reply : replies_) {
    if (chosen.error == 0) chosen = *reply;
  }
  return chosen;
}

uint64_t Exchange::bytes_moved() const {
  uint64_t bytes = 0;
  for (size_t i = 0; i < data_count_; ++i) {
    const ops::Operation& operation = *operations_[i];
    bytes +=
        operation.kind == ops::OperationKind::kReceive ? operation.bytes : operation.buffer.bytes;
  }
  return bytes;
}

Reply Ask(const ServedFile& file, const ops::io::Request& request) {
  Exchange exchange;
  exchange.AddRequest(file, request);
  const ops::RankDriver::Visit visit(Driver());
  exchange.Post();
  Driver().WaitUntil([&exchange] { return exchange.IsComplete(); });
  Driver().endpoint().by_worker.Count(ops::Work::kFileRequests);
  return exchange.reply();
}

}  // namespace mpid::lib
