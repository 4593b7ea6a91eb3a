#include "clientlib/abi/entry.h"

#include <memory>
#include <new>

#include "clientlib/comm/comm.h"
#include "clientlib/env/abort.h"
#include "clientlib/env/error_codes.h"
#include "clientlib/io/null_file.h"
#include "clientlib/runtime/fork.h"
#include "clientlib/runtime/runtime.h"
#include "shm/segment.h"

namespace mpid::lib::abi {
namespace {

// An error that belongs to no object goes to MPI_COMM_SELF since MPI 4.0. Programs from before that
// set a handler only on MPI_COMM_WORLD, and get that one.
ErrorSource* DefaultSource() {
  Comm* self = Comm::Named(NamedComm::kSelf);
  return self != nullptr && self->has_errhandler() ? self : Comm::Named(NamedComm::kWorld);
}

ErrorSource* FindSource(HandleKind kind, uint32_t handle) {
  if (kind == HandleKind::kComm) return Find<Comm>(handle);
  const HandleTable::Slot* slot = HandleTable::Find(kind, handle);
  return slot != nullptr && slot->handles != 0 ? static_cast<ErrorSource*>(slot->object) : nullptr;
}

ErrorClass Run(const RefPtr<Errhandler>& handler, ErrorSource* source, ErrorClass code,
               const std::string& message) {
  if (handler->function()) return handler->function()(source, code);
  if (handler->predefined_name<NamedErrhandler>() == NamedErrhandler::kReturn) return code;
  const char* spelling = Spelling(code);
  const int number = WriteEnum(code);
  const int status = spelling != nullptr && number != 0 ? number : 1;
  const std::string reason =
      message + " (" + (spelling != nullptr ? spelling : "code " + std::to_string(number)) + ")";
  if (IsForkedChild()) AbortProcess(status, reason);
  Abort(status, reason);
}

std::string Caller(const char* function) {
  return RuntimeStarted() ? function + (" on rank " + std::to_string(Job().rank())) : function;
}

}  // namespace

Error* Capture(const std::exception& exception) noexcept {
  try {
    if (const auto* error = dynamic_cast<const Error*>(&exception)) return new Error(*error);
    const bool no_memory = dynamic_cast<const std::bad_alloc*>(&exception) != nullptr ||
                           dynamic_cast<const std::length_error*>(&exception) != nullptr;
    if (no_memory) return new Error(ErrorClass::kNoMem, "out of memory");
    const bool no_segment = dynamic_cast<const shm::SegmentError*>(&exception) != nullptr;
    return new Error(no_segment ? ErrorClass::kNoMem : ErrorClass::kOther, exception.what());
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

int Raise(Error* error, const char* function, HandleKind kind, uint32_t handle) {
  const std::unique_ptr<Error> owned(error);
  if (Observer* observer = CallScope::observer()) observer->OnFailure();
  const AnytimeScope scope;  // Calls that need no lock to succeed need it here.
  const ErrorClass code = error != nullptr ? error->code() : ErrorClass::kNoMem;
  std::string message;
  try {
    message = Caller(function) + ": " + (error != nullptr ? error->what() : "out of memory");
    RememberError(code, message);
  } catch (const std::bad_alloc&) {
    message = "out of memory";  // Short enough to need none.
  }
  ErrorSource* source = error != nullptr ? error->source() : nullptr;
  Errhandler* handler = kind == HandleKind::kErrhandler ? Find<Errhandler>(handle) : nullptr;
  if (handler == nullptr) {
    if (source == nullptr) source = FindSource(kind, handle);
    if (source == nullptr && kind != HandleKind::kFile) source = DefaultSource();
    handler = source != nullptr           ? &source->errhandler()
              : kind == HandleKind::kFile ? NullFileErrhandler().get()
                                          : Errhandler::Named(NamedErrhandler::kAreFatal);
  }
  return WriteEnum(Run(handler, source, code, message));
}

void CallErrhandler(ErrorSource& source, ErrorClass code) {
  Run(&source.errhandler(), &source, code,
      Caller("the program") + " raised an error: " + Describe(code));
}

}  // namespace mpid::lib::abi
