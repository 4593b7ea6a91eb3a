// A batch from another worker is a signal, is refused, or is frames that make up the same batch.
#include <stdexcept>

#include "daemon/net/frame.h"
#include "daemon/net/link_watch.h"
#include "tests/fuzz.h"

void mpid::FuzzOne(std::string_view input) {
  const std::span<const std::byte> batch = std::as_bytes(std::span(input));
  daemon::LinkWatch watch(0, 2, {.on_rank_lost = [](ops::ProcessId /*unused*/) {}});
  if (!watch.NoteArrival({.node = 1}, batch)) return;
  daemon::Batch again;
  try {
    for (std::span<const std::byte> rest = batch; !rest.empty();) {
      const daemon::Frame frame = daemon::TakeFrame(rest);
      // Its payload's size is found by a subtraction.
      REQUIRE(frame.kind != ops::RecordKind::kEager ||
              sizeof(shm::Record) + frame.body.size() >= sizeof(ops::EagerRecord));
      REQUIRE(frame.kind != ops::RecordKind::kNotice);
      daemon::AppendFrame(frame, again);
    }
  } catch (const std::runtime_error&) {
    return;
  }
  REQUIRE(std::equal(again.begin(), again.end(), batch.begin(), batch.end()));
}
