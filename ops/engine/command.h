// What a rank asks of the worker in daemon mode, instead of taking the baton and doing it itself.
#pragma once

#include <cstdint>

#include "shm/queue.h"

namespace mpid::ops {

enum class CommandKind : uint8_t {
  kStart = 1,
  kStartWithData,  // A small send, followed by its packed bytes.
  kCancel,
  kFinishRankTask,
};

struct Command {
  shm::Record record;
  uint64_t subject;  // A link to the operation or rank task.
};

}  // namespace mpid::ops
