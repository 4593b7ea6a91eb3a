// The values that a program caches on communicators, datatypes and windows.
#pragma once

#include <optional>
#include <vector>

#include "clientlib/core/callback.h"
#include "clientlib/core/constants.h"
#include "clientlib/core/object.h"

namespace mpid::lib {

// Its number stays usable after it is freed, for as long as an attribute has it.
class Keyval final : public Object {
 public:
  static constexpr HandleKind kKind = HandleKind::kKeyval;
  using Name = NamedKeyval;
  static Keyval* Named(Name name);

  Keyval(HandleKind serves, CopyFunction copy, DeleteFunction erase, void* extra_state)
      : serves_(serves), copy_(copy), erase_(erase), extra_state_(extra_state) {}

  // Throws unless it is a key for objects of `kind`.
  void RequireServes(HandleKind kind) const;

 private:
  friend class Attributes;

  explicit Keyval(Name name);

  HandleKind serves_;
  CopyFunction copy_;
  DeleteFunction erase_;
  void* extra_state_ = nullptr;
};

// The attributes of one object, the `owner` that the callbacks are given. A call throws if the key
// is for another kind of object, or with the code of a callback that fails.
class Attributes {
 public:
  constexpr explicit Attributes(HandleKind owner_kind) : owner_kind_(owner_kind) {}

  bool empty() const { return entries_.empty(); }
  // Finds nothing for a predefined key: the owner's chapter answers those.
  std::optional<void*> Get(const Keyval& key) const;
  void Set(Object& owner, Keyval& key, void* value);
  void Delete(Object& owner, Keyval& key);

  // For a duplicate of the owner. If a callback fails, the copies made so far are deleted.
  void CopyTo(Object& owner, Object& duplicate, Attributes& copies) const;
  // Last set, first deleted. Call it when the program frees the owner.
  void DeleteAll(Object& owner);

 private:
  struct Entry {
    RefPtr<Keyval> key;
    void* value;
  };

  void RequireChangeable(const Keyval& key) const;
  void Remove(const Keyval& key);

  HandleKind owner_kind_;
  std::vector<Entry> entries_;  // In the order in which they were set.
};

}  // namespace mpid::lib
