// The program's own functions, each with an adapter that calls it in its ABI or language.
#pragma once

#include <cstdint>

#include "clientlib/core/constants.h"
#include "clientlib/core/object.h"
#include "clientlib/core/status.h"

namespace mpid::lib {

class Datatype;
class Keyval;

using AnyFunction = void (*)();

template <typename Signature>
struct Callback;

// The library's lock is let go during a call: the function may need a lock of the program's own,
// such as an interpreter's, that a thread holds while it calls MPI.
template <typename Result, typename... Args>
struct Callback<Result(Args...)> {
  Result operator()(Args... args) const { return adapter(function, args...); }
  explicit operator bool() const { return function != nullptr; }

  AnyFunction function = nullptr;
  Result (*adapter)(AnyFunction, Args...) = nullptr;
};

struct UserFunction : Callback<void(const void* in, void* inout, int64_t count, Datatype& type)> {
  int64_t largest_count = 0;  // For one call.
};

using CopyFunction = Callback<ErrorClass(Object& owner, Keyval& key, void* extra_state, void* value,
                                         void*& copy, bool& keep)>;
using DeleteFunction =
    Callback<ErrorClass(Object& owner, Keyval& key, void* value, void* extra_state)>;

// `source` is null in a call that failed to make it. The handler may change the call's result.
using ErrorFunction = Callback<ErrorClass(Object* source, ErrorClass code)>;

using GrequestQueryFunction = Callback<ErrorClass(void* extra_state, Status& status)>;
using GrequestFreeFunction = Callback<ErrorClass(void* extra_state)>;
using GrequestCancelFunction = Callback<ErrorClass(void* extra_state, bool complete)>;

}  // namespace mpid::lib
