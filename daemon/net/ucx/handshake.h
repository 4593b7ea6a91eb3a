// How the two ends of one of UCX's TCP connections prove that they share a key, with its I/O passed
// in. A proof covers both nonces and the listener's address, so it serves no other connection.
//
//   caller                                   listener
//   the name of its own key, a nonce    ->
//                                       <-   the name of the key to use, a nonce, a proof
//   a proof                             ->
//
// In one job both have the same key. Of two jobs, at least one has been given the other's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/crypto/keys.h"

namespace mpid::daemon::ucx {

// The keys that one transport admits.
class Keyring {
 public:
  struct Entry {
    static Entry Of(const std::string& secret);

    crypto::Key name;
    crypto::Key key;
  };

  explicit Keyring(const std::string& secret) : secret_(secret), own_(Entry::Of(secret)) {}

  void Add(uint64_t peer, const std::string& secret);
  void Remove(uint64_t peer) { given_.erase(peer); }

  const Entry& own() const { return own_; }
  // Null if it has none of that name.
  const Entry* Find(const crypto::Key& name) const;

 private:
  const std::string secret_;
  const Entry own_;
  std::map<uint64_t, Entry> given_;
};

class Handshake {
 public:
  using Bytes = std::vector<std::byte>;
  enum class Role { kCaller, kListener };
  enum class State { kUnderWay, kProved, kRefused };

  explicit Handshake(Role role) : role_(role) {}

  // For a caller: what it sends first.
  Bytes Greet(const Keyring& keys);
  bool has_greeted() const { return has_greeted_; }

  // How many bytes to read next. None beyond them is the handshake's.
  size_t wanted() const;
  // Takes up to so many, and returns what to send. `listener` is its address, alike at both ends.
  Bytes Hear(std::span<const std::byte> bytes, const Keyring& keys, const std::string& listener);

  Role role() const { return role_; }
  State state() const { return state_; }
  void Refuse() { state_ = State::kRefused; }

 private:
  crypto::Key Proof(const crypto::Key& key, Role by, const std::string& listener) const;

  const Role role_;
  State state_ = State::kUnderWay;
  bool has_greeted_ = false;
  crypto::Key callers_nonce_{};
  crypto::Key listeners_nonce_{};
  std::optional<crypto::Key> awaited_proof_;  // By a listener that has answered.
  Bytes heard_;
};

}  // namespace mpid::daemon::ucx
