// The standard's named constants, in values of our own. Each ABI maps its values to these.
#pragma once

#include <cstdint>

#include "ops/names.h"

namespace mpid::lib {

inline constexpr int kAnySource = ops::kAnySource;
inline constexpr int kProcNull = -2;
inline constexpr int kRoot = -3;
inline constexpr int kAnyTag = ops::kAnyTag;
inline constexpr int kLargestTag = INT32_MAX;
inline constexpr int kUndefined = -32766;
inline constexpr int kDefaultDarg = INT32_MIN;  // MPI_DISTRIBUTE_DFLT_DARG

// The addresses of these stand for MPI_IN_PLACE and MPI_BUFFER_AUTOMATIC.
inline char in_place_mark;
inline char automatic_buffer_mark;
inline void* InPlace() { return &in_place_mark; }
inline void* AutomaticBuffer() { return &automatic_buffer_mark; }
inline bool IsInPlace(const void* buffer) { return buffer == InPlace(); }

enum class HandleKind : uint8_t {
  kComm,
  kGroup,
  kDatatype,
  kOp,
  kErrhandler,
  kInfo,
  kWin,
  kFile,
  kRequest,
  kMessage,
  kSession,
  kKeyval
};
inline constexpr int kHandleKindCount = static_cast<int>(HandleKind::kKeyval) + 1;

enum class NamedComm : uint8_t { kWorld, kSelf };

enum class NamedGroup : uint8_t { kEmpty };

enum class NamedErrhandler : uint8_t { kAreFatal, kReturn, kAbort };

enum class NamedInfo : uint8_t { kEnv };

enum class NamedMessage : uint8_t { kNoProc };

// In the order of ops::ReduceOp.
enum class NamedOp : uint8_t {
  kMax,
  kMin,
  kSum,
  kProd,
  kLand,
  kLor,
  kLxor,
  kBand,
  kBor,
  kBxor,
  kMaxloc,
  kMinloc,
  kReplace,
  kNoOp
};
inline constexpr int kNamedOpCount = static_cast<int>(NamedOp::kNoOp) + 1;

enum class NamedType : uint8_t {
  kChar,
  kSignedChar,
  kUnsignedChar,
  kWchar,
  kShort,
  kUnsignedShort,
  kInt,
  kUnsigned,
  kLong,
  kUnsignedLong,
  kLongLongInt,
  kUnsignedLongLong,
  kFloat,
  kDouble,
  kLongDouble,
  kInt8T,
  kInt16T,
  kInt32T,
  kInt64T,
  kUint8T,
  kUint16T,
  kUint32T,
  kUint64T,
  kCBool,
  kCFloatComplex,
  kCDoubleComplex,
  kCLongDoubleComplex,
  kAint,
  kOffset,
  kCount,
  kByte,
  kPacked,
  kLb,
  kUb,
  kCxxBool,
  kCxxFloatComplex,
  kCxxDoubleComplex,
  kCxxLongDoubleComplex,
  kCharacter,
  kInteger,
  kReal,
  kLogical,
  kComplex,
  kDoublePrecision,
  kDoubleComplex,
  kInteger1,
  kInteger2,
  kInteger4,
  kInteger8,
  kInteger16,
  kReal2,
  kReal4,
  kReal8,
  kReal16,
  kComplex4,
  kComplex8,
  kComplex16,
  kComplex32,
  kLogical1,
  kLogical2,
  kLogical4,
  kLogical8,
  kLogical16,
  kCFloat16,
  kFloatInt,
  kDoubleInt,
  kLongInt,
  kShortInt,
  kLongDoubleInt,
  k2Int,
  k2Integer,
  k2Real,
  k2DoublePrecision
};
inline constexpr int kNamedTypeCount = static_cast<int>(NamedType::k2DoublePrecision) + 1;

enum class NamedKeyval : uint8_t {
  kTagUb,
  kHost,
  kIo,
  kWtimeIsGlobal,
  kUniverseSize,
  kLastUsedCode,
  kAppnum,
  kWinBase,
  kWinSize,
  kWinDispUnit,
  kWinCreateFlavor,
  kWinModel,
  kImpiClientSize,
  kImpiClientColor,
  kImpiHostSize,
  kImpiHostColor,
  kLamUniverseNcpus,
  kLamUniverseNnodes,
  kLamColl,
  kLamCollAssociative,
  kLamCollCrossover,
  kLamCollReduceCrossover,
  kLamCollPoolSize,
  kLamCollSegments
};
inline constexpr int kNamedKeyvalCount = static_cast<int>(NamedKeyval::kLamCollSegments) + 1;

enum class ThreadLevel : uint8_t { kSingle, kFunneled, kSerialized, kMultiple };

enum class Comparison : uint8_t { kIdent, kCongruent, kSimilar, kUnequal };

enum class SplitType : uint8_t { kUndefined, kShared, kHwGuided, kHwUnguided, kResourceGuided };

enum class TopologyKind : uint8_t { kNone, kGraph, kCart, kDistGraph };

enum class TypeClass : uint8_t { kReal, kInteger, kComplex };

enum class Order : uint8_t { kC, kFortran };

enum class Distribution : uint8_t { kBlock, kCyclic, kNone };

enum class Combiner : uint8_t {
  kNamed,
  kDup,
  kContiguous,
  kVector,
  kHvectorInteger,
  kHvector,
  kIndexed,
  kHindexedInteger,
  kHindexed,
  kIndexedBlock,
  kStructInteger,
  kStruct,
  kSubarray,
  kDarray,
  kF90Real,
  kF90Complex,
  kF90Integer,
  kResized,
  kHindexedBlock,
  kValueIndex
};

// Also holds the codes that a program adds or returns from a callback, as their own numbers.
enum class ErrorClass : int32_t {
  kSuccess,
  kBuffer,
  kCount,
  kType,
  kTag,
  kComm,
  kRank,
  kRoot,
  kGroup,
  kOp,
  kTopology,
  kDims,
  kArg,
  kUnknown,
  kTruncate,
  kOther,
  kIntern,
  kInStatus,
  kPending,
  kRequest,
  kAccess,
  kAmode,
  kBadFile,
  kConversion,
  kDupDatarep,
  kFileExists,
  kFileInUse,
  kFile,
  kInfo,
  kInfoKey,
  kInfoValue,
  kInfoNokey,
  kIo,
  kName,
  kNoMem,
  kNotSame,
  kNoSpace,
  kNoSuchFile,
  kPort,
  kQuota,
  kReadOnly,
  kService,
  kSpawn,
  kUnsupportedDatarep,
  kUnsupportedOperation,
  kWin,
  kBase,
  kLocktype,
  kKeyval,
  kRmaConflict,
  kRmaSync,
  kSize,
  kDisp,
  kAssert,
  kRmaRange,
  kRmaAttach,
  kRmaShared,
  kRmaFlavor,
  kSession,
  kProcAborted,
  kValueTooLarge,
  kErrhandler,
  kAbi,
  kToolMemory,
  kToolNotInitialized,
  kToolCannotInit,
  kToolInvalidIndex,
  kToolInvalidItem,
  kToolInvalidHandle,
  kToolOutOfHandles,
  kToolOutOfSessions,
  kToolInvalidSession,
  kToolSetNotNow,
  kToolSetNever,
  kToolNoStartStop,
  kToolNoWrite,
  kToolNoAtomic,
  kToolInvalidName,
  kToolInvalid,
  kToolNotSupported,
  kToolNotAccessible,
  kProcFailed,
  kProcFailedPending,
  kRevoked,
  kLocaldead,
  kRemotedead,
  kEpoch,
  kFlags,
  kSysresource,
  kTypenotsup,
  kValue
};
inline constexpr int kErrorClassCount = static_cast<int>(ErrorClass::kValue) + 1;

}  // namespace mpid::lib
