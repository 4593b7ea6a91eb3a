// Error handlers, and the objects that have one.
#pragma once

#include <utility>

#include "clientlib/core/callback.h"
#include "clientlib/core/constants.h"
#include "clientlib/core/object.h"

namespace mpid::lib {

class Errhandler final : public Object {
 public:
  static constexpr HandleKind kKind = HandleKind::kErrhandler;
  using Name = NamedErrhandler;
  static Errhandler* Named(Name name);

  Errhandler(HandleKind serves, ErrorFunction function) : serves_(serves), function_(function) {}

  // Empty for a predefined handler.
  const ErrorFunction& function() const { return function_; }
  // Throws unless it can be the handler of an object of `kind`.
  void RequireServes(HandleKind kind) const;

 private:
  explicit Errhandler(Name name) : Object(name) {}

  HandleKind serves_{};
  ErrorFunction function_;
};

// A communicator, session, window or file.
class ErrorSource : public Object {
 public:
  Errhandler& errhandler() const {
    return errhandler_ ? *errhandler_ : *Errhandler::Named(NamedErrhandler::kAreFatal);
  }
  // Whether it was given one, or has the default.
  bool has_errhandler() const { return static_cast<bool>(errhandler_); }
  void set_errhandler(RefPtr<Errhandler> handler) { errhandler_ = std::move(handler); }

 protected:
  using Object::Object;

 private:
  RefPtr<Errhandler> errhandler_;
};

}  // namespace mpid::lib
