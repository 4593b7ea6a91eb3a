#include "daemon/net/ucx/handshake.h"

#include <array>
#include <cstring>
#include <initializer_list>

namespace mpid::daemon::ucx {
namespace {

using crypto::Key;

Handshake::Bytes Join(std::initializer_list<Key> keys) {
  const std::span<const std::byte> bytes = std::as_bytes(std::span(keys.begin(), keys.size()));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

Keyring::Entry Keyring::Entry::Of(const std::string& secret) {
  return {crypto::Derive(secret, "name of admission"), crypto::Derive(secret, "admission")};
}

void Keyring::Add(uint64_t peer, const std::string& secret) {
  if (secret != secret_) given_[peer] = Entry::Of(secret);
}

const Keyring::Entry* Keyring::Find(const Key& name) const {
  if (name == own_.name) return &own_;
  for (const auto& [peer, entry] : given_) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

Handshake::Bytes Handshake::Greet(const Keyring& keys) {
  has_greeted_ = true;
  callers_nonce_ = crypto::RandomKey();
  return Join({keys.own().name, callers_nonce_});
}

size_t Handshake::wanted() const {
  const size_t keys = role_ == Role::kCaller ? 3 : awaited_proof_ ? 1 : 2;
  return keys * sizeof(Key) - heard_.size();
}

Key Handshake::Proof(const Key& key, Role by, const std::string& listener) const {
  Bytes context = Join({callers_nonce_, listeners_nonce_});
  for (const char letter : listener) context.push_back(static_cast<std::byte>(letter));
  return crypto::Derive(key, by == Role::kCaller ? "caller" : "listener", context);
}

Handshake::Bytes Handshake::Hear(std::span<const std::byte> bytes, const Keyring& keys,
                                 const std::string& listener) {
  heard_.insert(heard_.end(), bytes.begin(), bytes.end());
  if (wanted() != 0) return {};
  std::array<Key, 3> said{};
  std::memcpy(said.data(), heard_.data(), heard_.size());
  heard_.clear();
  if (awaited_proof_) {
    state_ = crypto::IsSame(said[0], *awaited_proof_) ? State::kProved : State::kRefused;
    return {};
  }
  const auto& [name, nonce, proof] = said;
  const Keyring::Entry* entry = keys.Find(name);
  if (role_ == Role::kListener) {
    if (entry == nullptr) entry = &keys.own();
    callers_nonce_ = nonce;
    listeners_nonce_ = crypto::RandomKey();
    awaited_proof_ = Proof(entry->key, Role::kCaller, listener);
    return Join({entry->name, listeners_nonce_, Proof(entry->key, Role::kListener, listener)});
  }
  listeners_nonce_ = nonce;
  if (!has_greeted_ || entry == nullptr ||
      !crypto::IsSame(proof, Proof(entry->key, Role::kListener, listener))) {
    Refuse();
    return {};
  }
  state_ = State::kProved;
  return Join({Proof(entry->key, Role::kCaller, listener)});
}

}  // namespace mpid::daemon::ucx
