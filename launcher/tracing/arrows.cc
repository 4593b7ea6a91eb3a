#include "launcher/tracing/arrows.h"

namespace mpid::launcher {

void Arrows::Add(uint64_t envelope, const End& end, TraceFile& file) {
  if (gave_up()) return;
  std::list<End>& earlier = waiting_[envelope];
  if (earlier.empty() || earlier.front().is_send == end.is_send) {
    earlier.push_back(end);
    ++waiting_count_;
    return;
  }
  const End send = end.is_send ? end : earlier.front();
  const End receive = end.is_send ? earlier.front() : end;
  earlier.pop_front();
  --waiting_count_;
  if (earlier.empty()) waiting_.erase(envelope);
  if (send.hidden || receive.hidden) return;
  if (send.at.time < receive.at.time) {
    file.AddArrow(send.at, receive.at);
  } else {
    ++backwards_;
  }
}

}  // namespace mpid::launcher
