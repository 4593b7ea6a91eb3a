#include "clientlib/runtime/runtime.h"

#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "clientlib/runtime/call_scope.h"
#include "clientlib/runtime/driver.h"
#include "clientlib/runtime/fork.h"
#include "ops/endpoint/node.h"
#include "shm/segment.h"

namespace mpid::lib {
namespace {

void EndJob(const char* cause) {
  Job().Abort(1, "rank " + std::to_string(Job().rank()) + " cannot go on: " + cause);
}

// Never destroyed: the program may call MPI from its own destructors and exit handlers.
struct Runtime {
  std::unique_ptr<Attachment> attachment = Attachment::Open();
  std::vector<shm::UniqueFd> descriptors = attachment->TakeDescriptors();
  // It takes its own, which leaves an eventfd for each of the worker's threads.
  std::unique_ptr<shm::Segment> segment =
      shm::Segment::Map(attachment->segment_keys(), descriptors,
                        [this](uint64_t size) { attachment->GrowSegment(size); });
  ops::Node& node = segment->root<ops::Node>();
  ops::ProcessId self{attachment->world(), static_cast<uint32_t>(attachment->rank())};
  ops::Site site{node, shm::Numbers(descriptors)};
  ops::RankDriver driver{site, *node.EndpointOf(self), EndJob};
  uint64_t next_context = kFirstFreeContext;
};

Runtime* runtime = nullptr;

// The node needs one copy, which the first rank to start makes.
void PublishFunctionNames(ops::Node& node) {
  if (node.function_names.load(std::memory_order_relaxed) != 0) return;
  const char* end = kFunctionNames;
  while (*end != '\0') end += std::strlen(end) + 1;
  const auto size = static_cast<size_t>(end - kFunctionNames) + 1;
  auto* copy = static_cast<char*>(shm::Pool().Allocate(size));  // It outlasts a spawned world.
  std::memcpy(copy, kFunctionNames, size);
  // Pairs with the worker's load.
  node.function_names.store(shm::RefTo(copy).offset(), std::memory_order_release);
}

void ShareDriver() { Driver().ShareBetweenThreads({CallScope::UnlockAll, CallScope::Relock}); }

}  // namespace

void StartRuntime() {
  if (runtime != nullptr) return;
  runtime = new Runtime;
  internal::driver = &runtime->driver;
  PublishFunctionNames(runtime->node);
  if (Self().world != runtime->node.options.world) {
    // All that a spawned rank takes from the segment goes back with its world.
    RankPool().RecordIn(runtime->node.worlds.Find(Self().world)->ledger);
  }
  CallScope::ShowIn(Driver().endpoint().call);
  Driver().OnStall([] { Job().TellOfStall(); });
  PrepareForFork();
  if (CallScope::concurrent()) ShareDriver();
}

bool RuntimeStarted() { return runtime != nullptr; }

void AllowConcurrentCalls() {
  CallScope::BecomeConcurrent();
  if (runtime != nullptr) ShareDriver();
}

Attachment& Job() { return *runtime->attachment; }
ops::ProcessId Self() { return runtime->self; }
uint32_t NodeOf(ops::ProcessId process) { return runtime->node.NodeOf(process); }
bool DaemonProgress() { return runtime->node.options.daemon_progress; }
const ops::Profile& NodeProfile() { return runtime->node.options.profile; }
ops::Domain DomainOf(ops::ProcessId process) { return runtime->node.EndpointOf(process)->domain; }
shm::Pool& RankPool() { return internal::rank_pool; }
ops::Context NewContext() { return ops::Context::Make(Self(), runtime->next_context++); }

}  // namespace mpid::lib
