// A rank's side of ops/io/protocol.h: all the messages of one access or worker request.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "clientlib/runtime/driver.h"
#include "ops/io/protocol.h"

namespace mpid::lib {

// A file as one node's server knows it.
struct ServedFile {
  ops::ProcessId server;
  int32_t number = 0;
};

// Nothing is under way until Post, and from then it must live until it is complete.
class Exchange {
 public:
  // `data` is the whole access, which starts at `position` of the view. Gives the span its tag.
  void AddData(const ServedFile& file, bool write, const ops::Buffer& data, uint64_t position,
               ops::io::Span& span);
  // Fills in who asks, and about what.
  void AddRequest(const ServedFile& file, ops::io::Request request,
                  std::span<const ops::io::Span> spans = {}, const ops::Layout* layout = nullptr);
  void Post();

  bool IsComplete();
  // The rest is for when it is complete. The first reply with an error, or else the last.
  ops::io::Reply reply() const;
  uint64_t bytes_moved() const;

 private:
  struct Free {
    void operator()(std::byte* block) const;
    uint64_t bytes;
  };

  ops::Buffer NewBlock(uint64_t bytes);

  std::deque<OwnedOperation> operations_;  // Those for data come first.
  size_t data_count_ = 0;
  size_t complete_count_ = 0;
  std::vector<std::unique_ptr<std::byte, Free>> blocks_;
  std::vector<const ops::io::Reply*> replies_;
};

// Waits for the answer to a request that moves no data.
ops::io::Reply Ask(const ServedFile& file, const ops::io::Request& request);

}  // namespace mpid::lib
