// A file server's way into the engine. It runs an endpoint of its own as a rank would, with all of
// its buffers in the segment; nobody else advances that endpoint, so it needs no baton.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ops/endpoint/actor.h"
#include "ops/engine/engine.h"
#include "ops/io/protocol.h"

namespace mpid::ops::io {

struct ReturnToPool {
  void operator()(void* memory) const { pool->Free(memory, bytes); }

  shm::Pool* pool = nullptr;
  uint64_t bytes = 0;
};
template <typename T>
using Pooled = std::unique_ptr<T, ReturnToPool>;

// A request with what follows it.
struct Petition {
  const Request& request() const { return *reinterpret_cast<const Request*>(block.get()); }
  std::span<const Span> spans() const {
    return {reinterpret_cast<const Span*>(&request() + 1), request().span_count};
  }
  // Only if some span is not one run.
  shm::Ref<const Layout> layout() const {
    if (request().layout != 0) return shm::Ref<const Layout>(request().layout);
    return shm::RefTo(reinterpret_cast<const Layout*>(spans().data() + spans().size()));
  }

  Pooled<std::byte> block;
};

class ServerPort {
 public:
  ServerPort(const Site& site, Endpoint& endpoint) : actor_(Actor::Rank(site, endpoint)) {}

  Pooled<std::byte> Allocate(uint64_t bytes) {
    return {static_cast<std::byte*>(actor_.pool().Allocate(bytes)), {&actor_.pool(), bytes}};
  }
  template <typename T>
  Pooled<T> New() {
    return {new (actor_.pool().Allocate(sizeof(T))) T, {&actor_.pool(), sizeof(T)}};
  }
  void Post(Operation& operation) { Start(actor_, operation); }

  void Answer(const Request& request, const Reply& reply) {
    Outgoing& outgoing = replies_.emplace_back(Outgoing{Allocate(sizeof reply), New<Operation>()});
    new (outgoing.data.get()) Reply(reply);
    outgoing.send->PrepareSend(request.client, KeyOf(request.client, request.reply_tag),
                               Buffer::InSegment(outgoing.data.get(), sizeof reply), false);
    Post(*outgoing.send);
  }

  // False if nothing happened.
  bool Advance() {
    bool advanced = Progress(actor_);
    // Its only rank tasks are notices, which need nothing but to be finished.
    for (shm::Queue& rank_tasks = actor_.endpoint().rank_tasks;
         const shm::Record* record = rank_tasks.Front();) {
      RankTask& task = *As<RankTaskRecord>(*record).task;
      rank_tasks.Pop(*record);
      FinishRankTask(actor_, task);
      advanced = true;
    }
    std::erase_if(replies_, [](const Outgoing& outgoing) { return outgoing.send->IsDone(); });
    return advanced;
  }

 private:
  struct Outgoing {
    Pooled<std::byte> data;
    Pooled<Operation> send;
  };

  Actor actor_;
  std::vector<Outgoing> replies_;
};

}  // namespace mpid::ops::io
