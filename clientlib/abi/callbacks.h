// Adapters that call the program's C functions for the typed layer.
#pragma once

#include <cstdint>
#include <limits>

#include "clientlib/abi/handles.h"
#include "clientlib/abi/statuses.h"
#include "clientlib/core/attributes.h"
#include "clientlib/core/callback.h"
#include "clientlib/runtime/call_scope.h"

namespace mpid::lib::abi {

template <typename Function>
AnyFunction Erase(Function* function) {
  return reinterpret_cast<AnyFunction>(function);
}

template <typename Function>
AnyFunction EraseRequired(Function* function, const char* name) {
  if (function == nullptr) FailNull(name);
  return Erase(function);
}

template <typename Pointer, typename... Args>
auto Call(AnyFunction function, Args... args) {
  const CallScope::Released released;
  return reinterpret_cast<Pointer>(function)(args...);
}

template <typename Count, typename Type = Datatype>
UserFunction ReadUserFunction(void (*function)(void*, void*, Count*, MPI_Datatype*),
                              const char* name) {
  const auto adapter = [](AnyFunction any, const void* in, void* inout, int64_t count, Type& type) {
    LentHandle<MPI_Datatype, Type> handle(&type);
    auto length = static_cast<Count>(count);
    Call<decltype(function)>(any, const_cast<void*>(in), inout, &length, &handle.get());
  };
  return {{EraseRequired(function, name), adapter}, std::numeric_limits<Count>::max()};
}

template <typename Owner, typename C>
CopyFunction ReadCopyFunction(int (*function)(C, int, void*, void*, void*, int*),
                              const char* /*name*/) {
  // In the standard ABI it is no function's address.
  if (Erase(function) == Erase(MPI_COMM_DUP_FN)) {
    return {Erase(function),
            [](AnyFunction, Object&, Keyval&, void*, void* value, void*& copy, bool& keep) {
              copy = value;
              keep = true;
              return ErrorClass::kSuccess;
            }};
  }
  return {Erase(function), [](AnyFunction any, Object& owner, Keyval& key, void* extra_state,
                              void* value, void*& copy, bool& keep) {
            LentHandle<C, Owner> handle(static_cast<Owner*>(&owner));
            int flag = 0;
            const int code = Call<decltype(function)>(any, handle.get(), static_cast<int>(key.id()),
                                                      extra_state, value, &copy, &flag);
            keep = flag != 0;
            return ReadError(code);
          }};
}

template <typename Owner, typename C>
DeleteFunction ReadDeleteFunction(int (*function)(C, int, void*, void*), const char* /*name*/) {
  return {Erase(function),
          [](AnyFunction any, Object& owner, Keyval& key, void* value, void* extra_state) {
            LentHandle<C, Owner> handle(static_cast<Owner*>(&owner));
            return ReadError(Call<decltype(function)>(any, handle.get(), static_cast<int>(key.id()),
                                                      value, extra_state));
          }};
}

template <typename Source, typename C>
ErrorFunction ReadErrorFunction(void (*function)(C*, int*, ...), const char* name) {
  return {EraseRequired(function, name), [](AnyFunction any, Object* source, ErrorClass error) {
            LentHandle<C, Source> handle(static_cast<Source*>(source));
            int code = WriteEnum(error);
            Call<decltype(function)>(any, &handle.get(), &code);
            return ReadError(code);
          }};
}

inline GrequestQueryFunction ReadQueryFunction(MPI_Grequest_query_function* function,
                                               const char* name) {
  return {EraseRequired(function, name), [](AnyFunction any, void* extra_state, Status& status) {
            MPI_Status c{};
            StoreStatus(c, status);
            const int code = Call<MPI_Grequest_query_function*>(any, extra_state, &c);
            status = ReadStatus(&c, "status");
            return ReadError(code);
          }};
}

inline GrequestFreeFunction ReadFreeFunction(MPI_Grequest_free_function* function,
                                             const char* name) {
  return {EraseRequired(function, name), [](AnyFunction any, void* extra_state) {
            return ReadError(Call<MPI_Grequest_free_function*>(any, extra_state));
          }};
}

inline GrequestCancelFunction ReadCancelFunction(MPI_Grequest_cancel_function* function,
                                                 const char* name) {
  return {
      EraseRequired(function, name), [](AnyFunction any, void* extra_state, bool complete) {
        return ReadError(Call<MPI_Grequest_cancel_function*>(any, extra_state, complete ? 1 : 0));
      }};
}

}  // namespace mpid::lib::abi
