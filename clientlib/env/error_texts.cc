#include "clientlib/env/error_texts.h"

namespace mpid::lib {

const char* ErrorText(ErrorClass error_class) {
  using enum ErrorClass;
  // clang-format off
  switch (error_class) {
    case kSuccess: return "no error";
    case kBuffer: return "invalid buffer";
    case kCount: return "invalid count";
    case kType: return "invalid datatype";
    case kTag: return "invalid tag";
    case kComm: return "invalid communicator";
    case kRank: return "invalid rank";
    case kRoot: return "invalid root";
    case kGroup: return "invalid group";
    case kOp: return "invalid reduction operation";
    case kTopology: return "invalid topology";
    case kDims: return "invalid dimensions";
    case kArg: return "invalid argument";
    case kUnknown: return "unknown error";
    case kTruncate: return "message truncated";
    case kOther: return "error of no other class";
    case kIntern: return "internal error";
    case kInStatus: return "the error is in a status";
    case kPending: return "request still pending";
    case kRequest: return "invalid request";
    case kAccess: return "permission denied";
    case kAmode: return "invalid access mode";
    case kBadFile: return "invalid file name";
    case kConversion: return "a data conversion function failed";
    case kDupDatarep: return "data representation already registered";
    case kFileExists: return "file exists";
    case kFileInUse: return "file in use";
    case kFile: return "invalid file handle";
    case kInfo: return "invalid info object";
    case kInfoKey: return "invalid info key";
    case kInfoValue: return "invalid info value";
    case kInfoNokey: return "no such info key";
    case kIo: return "input or output failed";
    case kName: return "service name not published";
    case kNoMem: return "out of memory";
    case kNotSame: return "the ranks' calls or arguments differ";
    case kNoSpace: return "no space left";
    case kNoSuchFile: return "no such file";
    case kPort: return "invalid port name";
    case kQuota: return "quota exceeded";
    case kReadOnly: return "read-only file or file system";
    case kService: return "invalid service name";
    case kSpawn: return "processes could not be started";
    case kUnsupportedDatarep: return "unsupported data representation";
    case kUnsupportedOperation: return "unsupported operation";
    case kWin: return "invalid window";
    case kBase: return "invalid base address";
    case kLocktype: return "invalid lock type";
    case kKeyval: return "invalid attribute key";
    case kRmaConflict: return "conflicting accesses to a window";
    case kRmaSync: return "one-sided call outside its epoch";
    case kSize: return "invalid size";
    case kDisp: return "invalid displacement";
    case kAssert: return "invalid assertion";
    case kRmaRange: return "access outside the window";
    case kRmaAttach: return "memory cannot be attached";
    case kRmaShared: return "memory cannot be shared";
    case kRmaFlavor: return "wrong flavour of window";
    case kSession: return "invalid session";
    case kProcAborted: return "a peer has aborted";
    case kValueTooLarge: return "value too large for its type";
    case kErrhandler: return "invalid error handler";
    case kAbi: return "ABI setting refused";
    case kToolMemory: return "tool interface: out of memory";
    case kToolNotInitialized: return "tool interface not initialized";
    case kToolCannotInit: return "tool interface cannot be initialized";
    case kToolInvalidIndex: return "tool interface: invalid index";
    case kToolInvalidItem: return "tool interface: invalid item";
    case kToolInvalidHandle: return "tool interface: invalid handle";
    case kToolOutOfHandles: return "tool interface: no handle left";
    case kToolOutOfSessions: return "tool interface: no session left";
    case kToolInvalidSession: return "tool interface: invalid session";
    case kToolSetNotNow: return "control variable cannot be set now";
    case kToolSetNever: return "control variable can no longer be set";
    case kToolNoStartStop: return "performance variable cannot be started or stopped";
    case kToolNoWrite: return "performance variable cannot be written";
    case kToolNoAtomic: return "performance variable cannot be read and reset at once";
    case kToolInvalidName: return "tool interface: no such name";
    case kToolInvalid: return "tool interface: invalid use";
    case kToolNotSupported: return "tool interface: not supported";
    case kToolNotAccessible: return "tool interface: not accessible";
    case kProcFailed: return "a process has failed";
    case kProcFailedPending: return "a possible sender has failed";
    case kRevoked: return "communicator revoked";
    case kLocaldead: return "a local process has died";
    case kRemotedead: return "a remote process has died";
    case kEpoch: return "invalid epoch";
    case kFlags: return "invalid flags";
    case kSysresource: return "out of a system resource";
    case kTypenotsup: return "unsupported datatype";
    case kValue: return "invalid value";
  }
  // clang-format on
  return "";
}

}  // namespace mpid::lib
