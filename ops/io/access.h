// One server's share of one read or write, by one rank or by many. It works through the windows in
// ascending order, a few at a time, so that one is exchanged with the ranks while another is with
// the storage. The engine scatters and gathers each span by its rank's view.
//
//   write: exchanging -> storing -> finished       read: storing -> exchanging -> finished
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "ops/endpoint/counters.h"
#include "ops/io/coverage.h"
#include "ops/io/placement.h"
#include "ops/io/server_port.h"
#include "ops/io/storage.h"

namespace mpid::ops::io {

// What a server has asked of its storage.
struct Traffic {
  Tally reads;
  Tally writes;
  Tally bytes_read;
  Tally bytes_written;
};

// What a server's accesses share.
struct Workshop {
  ServerPort port;
  Storage& storage;
  Coverage coverage;
  Traffic traffic;
};

class Access {
 public:
  // With an `error`, it only matches the parties' messages, and then tells them that.
  Access(Workshop& shop, int fd, std::vector<Petition> petitions, int error);

  // False if nothing happened.
  bool Advance();
  bool finished() const { return next_part_ == parts_.size() && windows_.empty(); }
  // Tells every party how it went.
  void Answer();

 private:
  struct Part {
    const Petition* petition;
    const Span* span;
  };
  enum class Stage : uint8_t { kExchanging, kStoring, kFinished };
  struct Window {
    Stage stage{};
    std::span<const Part> parts;
    Pooled<std::byte> image;
    Transfer transfer;
    Done stored{false};
    std::vector<Pooled<Operation>> exchanges;  // One for each part that has begun.
    size_t exchanged = 0;
  };

  static Placement PlacementOf(const Part& part);
  static uint64_t BytesBefore(const Part& part, uint64_t end_of_file);

  void OpenWindow();
  bool Advance(Window& window);
  bool Exchange(Window& window);
  void BeginExchange(Window& window, const Part& part);
  void Store(Window& window);

  Workshop& shop_;
  const int fd_;
  const std::vector<Petition> petitions_;
  const Request& first_;
  const bool write_;
  std::vector<Part> parts_;  // By window.
  size_t next_part_ = 0;
  std::deque<Window> windows_;
  int error_;
};

}  // namespace mpid::ops::io
