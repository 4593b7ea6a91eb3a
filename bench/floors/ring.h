// The least that passing bytes through shared memory takes.
#pragma once

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>

namespace floors {

using Bytes = std::span<char>;
inline constexpr size_t kKib = 1 << 10;
inline constexpr size_t kMib = 1 << 20;

inline void Require(bool holds, const char* what) {
  if (holds) return;
  std::perror(what);
  std::_Exit(1);
}

// Fragments in shared memory, in one direction. The flag shares a line with the first bytes.
class Ring {
 public:
  static constexpr size_t kLargest = 128 * kKib;

  // `yields`: the other end is on the same core.
  static Ring& New(size_t fragment, uint64_t slots, bool yields) {
    void* memory = mmap(nullptr, sizeof(Ring) + slots * Stride(fragment), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    Require(memory != MAP_FAILED, "mmap");
    return *new (memory) Ring(fragment, slots, yields);
  }

  // These call `fill` or `drain` with each fragment of a message, and its offset.
  template <typename Fill>
  void Write(size_t bytes, Fill fill) {
    for (size_t at = 0; at < bytes; at += fragment_) {
      while (written_ - known_read_ == slots_) {
        known_read_ = read_.load(std::memory_order_acquire);
        if (written_ - known_read_ == slots_) Pause();
      }
      fill(Data(written_, bytes - at), at);
      Flag(written_).store(written_ + 1, std::memory_order_release);
      ++written_;
    }
  }
  template <typename Drain>
  void Read(size_t bytes, Drain drain) {
    for (size_t at = 0; at < bytes; at += fragment_) {
      const uint64_t turn = read_.load(std::memory_order_relaxed);
      while (Flag(turn).load(std::memory_order_acquire) != turn + 1) Pause();
      drain(Data(turn, bytes - at), at);
      read_.store(turn + 1, std::memory_order_release);
    }
  }
  void Write(Bytes from) {
    Write(from.size(), [from](Bytes to, size_t at) { memcpy(to.data(), &from[at], to.size()); });
  }
  void Read(Bytes to) {
    Read(to.size(), [to](Bytes from, size_t at) { memcpy(&to[at], from.data(), from.size()); });
  }

 private:
  using Word = std::atomic<uint64_t>;

  Ring(size_t fragment, uint64_t slots, bool yields)
      : fragment_(fragment), slots_(slots), yields_(yields) {}
  static size_t Stride(size_t fragment) { return (sizeof(Word) + fragment + 63) / 64 * 64; }
  char* Slot(uint64_t turn) {
    return reinterpret_cast<char*>(this + 1) + (turn & (slots_ - 1)) * Stride(fragment_);
  }
  Word& Flag(uint64_t turn) { return *reinterpret_cast<Word*>(Slot(turn)); }
  Bytes Data(uint64_t turn, size_t left) {
    return {Slot(turn) + sizeof(Word), std::min(left, fragment_)};
  }
  void Pause() const {
    if (yields_) sched_yield();
  }

  const size_t fragment_;
  const uint64_t slots_;  // A power of two.
  const bool yields_;
  alignas(128) uint64_t written_ = 0;
  uint64_t known_read_ = 0;
  alignas(128) Word read_{0};
};

// A ring towards each side.
struct Rings {
  explicit Rings(size_t fragment = 8, uint64_t slots = 128, bool yields = false)
      : to{&Ring::New(fragment, slots, yields), &Ring::New(fragment, slots, yields)} {}

  void Bounce(int side, Bytes data) const {
    if (side == 0) to[1]->Write(data);
    to[side]->Read(data);
    if (side == 1) to[0]->Write(data);
  }
  void Meet(int side) const {
    std::array<char, 8> word{};
    to[1 - side]->Write(word);
    to[side]->Read(word);
  }

  std::array<Ring*, 2> to;
};

}  // namespace floors
