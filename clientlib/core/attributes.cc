#include "clientlib/core/attributes.h"

#include <array>

#include "clientlib/core/error.h"

namespace mpid::lib {

Keyval::Keyval(Name name)
    : Object(name),
      serves_(name >= Name::kWinBase && name <= Name::kWinModel ? HandleKind::kWin
                                                                : HandleKind::kComm) {}

Keyval* Keyval::Named(Name name) {
  static std::array<Keyval*, kNamedKeyvalCount> keys;
  Keyval*& key = keys[static_cast<size_t>(name)];
  if (key == nullptr) key = new Keyval(name);
  return key;
}

void Keyval::RequireServes(HandleKind kind) const {
  if (serves_ != kind) {
    Fail(ErrorClass::kKeyval, "the key was made for a %s, not for a %s", NounFor(serves_),
         NounFor(kind));
  }
}

std::optional<void*> Attributes::Get(const Keyval& key) const {
  key.RequireServes(owner_kind_);
  for (const Entry& entry : entries_) {
    if (entry.key.get() == &key) return entry.value;
  }
  return std::nullopt;
}

void Attributes::Set(Object& owner, Keyval& key, void* value) {
  // LAM's programs ask for a kind of collectives with these. There is one kind, and it stays.
  if (key.predefined() && key.predefined_name<NamedKeyval>() >= NamedKeyval::kLamColl) {
    return key.RequireServes(owner_kind_);
  }
  Entry entry{&key, value};
  Delete(owner, key);
  entries_.push_back(std::move(entry));
}

void Attributes::Delete(Object& owner, Keyval& key) {
  RequireChangeable(key);
  const std::optional<void*> value = Get(key);
  if (!value) return;
  // The callback may free the key, and read or change the owner's attributes.
  const RefPtr<Keyval> held = &key;
  const ErrorClass code =
      key.erase_ ? key.erase_(owner, key, *value, key.extra_state_) : ErrorClass::kSuccess;
  if (code != ErrorClass::kSuccess) Fail(code, "an attribute's delete callback failed");
  Remove(key);
}

void Attributes::CopyTo(Object& owner, Object& duplicate, Attributes& copies) const {
  // Over a copy of the list, which the callbacks may change.
  for (const Entry& entry : std::vector<Entry>(entries_)) {
    Keyval& key = *entry.key;
    const std::optional<void*> value = Get(key);
    if (!value || !key.copy_) continue;
    void* copy = nullptr;
    bool keep = false;
    const ErrorClass code = key.copy_(owner, key, key.extra_state_, *value, copy, keep);
    if (code != ErrorClass::kSuccess) {
      copies.DeleteAll(duplicate);
      Fail(code, "an attribute's copy callback failed");
    }
    if (keep) copies.entries_.push_back({&key, copy});
  }
}

void Attributes::DeleteAll(Object& owner) {
  while (!entries_.empty()) Delete(owner, *entries_.back().key);
}

void Attributes::RequireChangeable(const Keyval& key) const {
  key.RequireServes(owner_kind_);
  if (key.predefined()) Fail(ErrorClass::kKeyval, "a predefined attribute cannot be changed");
}

void Attributes::Remove(const Keyval& key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.key.get() == &key; });
}

}  // namespace mpid::lib
