#include "clientlib/io/datarep.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <variant>
#include <vector>

#include "clientlib/core/error.h"
#include "clientlib/core/info.h"
#include "clientlib/datatype/constructors.h"
#include "clientlib/datatype/predefined.h"
#include "ops/datatype/external32.h"

namespace mpid::lib {
namespace {

std::deque<Datarep>& Known() {
  static auto& known = *new std::deque<Datarep>{
      {"native"}, {"internal"}, {"external32", Datarep::Kind::kExternal32}};
  return known;
}

const Datarep* Find(std::string_view name) {
  // MPICH takes the standard's own names in any case.
  const auto found = std::find_if(Known().begin(), Known().end(), [name](const Datarep& known) {
    return known.kind == Datarep::Kind::kRegistered ? known.name == name
                                                    : EqualIgnoringCase(known.name, name);
  });
  return found == Known().end() ? nullptr : &*found;
}

// Gives a constructor's arguments back, in the order of the call.
class Arguments {
 public:
  explicit Arguments(const Recipe& recipe) : recipe_(recipe) {}

  template <typename T = int>
  T Integer() {
    const RecipeInteger& value = recipe_.integers[integers_++];
    if constexpr (std::is_same_v<T, int>) {
      if (std::holds_alternative<DefaultDarg>(value)) return kDefaultDarg;
    }
    return std::get<T>(value);
  }
  int64_t Count() { return recipe_.large_counts.empty() ? Integer() : Address(); }
  int64_t Address() {
    return (recipe_.large_counts.empty() ? recipe_.addresses : recipe_.large_counts)[addresses_++];
  }

  template <typename T>
  std::vector<T> Several(int64_t count, T (Arguments::*next)()) {
    std::vector<T> values(count);
    for (T& value : values) value = (this->*next)();
    return values;
  }
  // These last as long as this does.
  IntArray Counts(int64_t count) { return Keep(Several(count, &Arguments::Count)); }
  IntArray Addresses(int64_t count) { return Keep(Several(count, &Arguments::Address)); }

 private:
  IntArray Keep(std::vector<int64_t> values) {
    const std::vector<int64_t>& kept = kept_.emplace_back(std::move(values));
    return {kept.data(), kept.size()};
  }

  const Recipe& recipe_;
  size_t integers_ = 0;
  size_t addresses_ = 0;
  std::vector<std::vector<int64_t>> kept_;
};

RefPtr<Datatype> RemakeDarray(Arguments& in, Datatype& old) {
  const int size = in.Integer();
  const int rank = in.Integer();
  const int axes = in.Integer();
  const IntArray sizes = in.Counts(axes);
  const std::vector distributions = in.Several(axes, &Arguments::Integer<Distribution>);
  const std::vector arguments = in.Several(axes, &Arguments::Integer<int>);
  const std::vector grid = in.Several(axes, &Arguments::Integer<int>);
  return TypeDarray(true, {size, rank, sizes, distributions, arguments, grid, in.Integer<Order>()},
                    old);
}

// Calls the constructor again on other types. So what counts in elements is scaled, and what counts
// in bytes is not (section 14.5.1).
RefPtr<Datatype> Remake(const Recipe& recipe, const std::vector<Datatype*>& types) {
  using enum Combiner;
  const Combiner how = recipe.combiner;
  Arguments in(recipe);
  Datatype& old = *types[0];
  if (how == kDup) return &old;
  if (how == kDarray) return RemakeDarray(in, old);
  if (how == kResized) {
    const int64_t lower = in.Address();
    return TypeResized(true, old, lower, in.Address());
  }
  if (how == kSubarray) {
    const int axes = in.Integer();
    const IntArray sizes = in.Counts(axes);
    const IntArray subsizes = in.Counts(axes);
    const IntArray starts = in.Counts(axes);
    return TypeSubarray(true, sizes, subsizes, starts, in.Integer<Order>(), old);
  }
  const int64_t count = in.Count();
  if (how == kContiguous) return TypeContiguous(true, count, old);
  if (how == kIndexed || how == kHindexed || how == kStruct) {
    const IntArray lengths = in.Counts(count);
    if (how == kIndexed) return TypeIndexed(true, lengths, in.Counts(count), old);
    if (how == kHindexed) return TypeHindexed(true, lengths, in.Addresses(count), old);
    return TypeStruct(true, lengths, in.Addresses(count), types);
  }
  const int64_t length = in.Count();
  if (how == kVector) return TypeVector(true, count, length, in.Count(), old);
  if (how == kHvector) return TypeHvector(true, count, length, in.Address(), old);
  if (how == kIndexedBlock) return TypeIndexedBlock(true, length, in.Counts(count), old);
  return TypeHindexedBlock(true, length, in.Addresses(count), old);
}

int64_t ItemsOf(const Datatype& type) {
  return static_cast<int64_t>(type.map().signature().scalars());
}

// Makes the file's forms of types. It keeps them, since a type may use another many times over.
class Scaler {
 public:
  explicit Scaler(const Datarep& datarep) : datarep_(datarep) {}

  Datatype& InFile(Datatype& type) {
    if (!made_.contains(&type)) made_.emplace(&type, Make(type));
    return *made_[&type];
  }

  // How many whole items the first `bytes` of the type's data in the file hold.
  int64_t ItemsIn(Datatype& type, int64_t bytes) {
    if (bytes == 0) return 0;
    const int64_t size = InFile(type).size();
    int64_t items = bytes / size * ItemsOf(type);
    bytes %= size;
    const Recipe& recipe = type.recipe();
    if (recipe.types.empty()) {
      const std::vector<Datatype*> pair = MembersOfPair(type);
      return items + (!pair.empty() && bytes >= InFile(*pair[0]).size() ? 1 : 0);
    }
    if (recipe.combiner != Combiner::kStruct) return items + ItemsIn(*recipe.types[0], bytes);
    Arguments in(recipe);
    in.Count();
    for (const RefPtr<Datatype>& part : recipe.types) {
      const int64_t taken = std::min(bytes, in.Count() * InFile(*part).size());
      items += ItemsIn(*part, taken);
      bytes -= taken;
    }
    return items;
  }

 private:
  RefPtr<Datatype> Make(Datatype& type) {
    std::vector<Datatype*> parts;
    for (const RefPtr<Datatype>& part : type.recipe().types) parts.push_back(&InFile(*part));
    if (!parts.empty()) return Remake(type.recipe(), parts);
    if (type.size() == 0) return &type;
    const std::vector<Datatype*> pair = MembersOfPair(type);
    const int64_t bytes =
        pair.empty() ? ExtentOf(type) : InFile(*pair[0]).size() + InFile(*pair[1]).size();
    return TypeContiguous(true, bytes, *Datatype::Named(NamedType::kByte));
  }

  int64_t ExtentOf(Datatype& basic) const {
    if (datarep_.kind == Datarep::Kind::kExternal32) return datarep_.SizeInFile(basic);
    int64_t extent = 0;
    const ErrorClass code = datarep_.extent(basic, extent, datarep_.extra_state);
    if (code != ErrorClass::kSuccess || extent <= 0) {
      Fail(extent == kUndefined ? ErrorClass::kValueTooLarge : ErrorClass::kConversion,
           "the extent function of datarep \"%s\" gave no extent for %s", datarep_.name.c_str(),
           basic.name().c_str());
    }
    return extent;
  }

  const Datarep& datarep_;
  std::unordered_map<const Datatype*, RefPtr<Datatype>> made_;
};

// In as few calls as the function's count allows, each of whole elements but the last.
void Convert(const Datarep& datarep, const ConversionFunction& function, void* memory,
             Datatype& type, int64_t items, std::byte* file) {
  if (items == 0) return;
  const int64_t elements = function.largest_count / ItemsOf(type);
  if (elements == 0) {
    Fail(ErrorClass::kValueTooLarge,
         "datatype has more items than an int counts; use MPI_Register_datarep_c");
  }
  const int64_t size = datarep.SizeInFile(type);
  for (int64_t position = 0; position < items;) {
    const int64_t count = std::min(items - position, elements * ItemsOf(type));
    if (function(memory, type, count, file + position / ItemsOf(type) * size, position,
                 datarep.extra_state) != ErrorClass::kSuccess) {
      Fail(ErrorClass::kConversion, "a conversion function of datarep \"%s\" failed",
           datarep.name.c_str());
    }
    position += count;
  }
}

const ops::Layout& LayoutOf(const ops::Buffer& buffer) {
  static constexpr ops::Layout kBytes{.root = {.stride = 1, .item_bytes = 1}};
  return buffer.layout ? *buffer.layout : kBytes;
}

}  // namespace

const Datarep& Datarep::Named(std::string_view name) {
  const Datarep* datarep = Find(name);
  if (datarep == nullptr) {
    Fail(ErrorClass::kUnsupportedDatarep,
         "datarep is \"%s\", which is not native, internal or external32, nor registered",
         std::string(name).c_str());
  }
  return *datarep;
}

void Datarep::Register(std::string_view name, ConversionFunction read, ConversionFunction write,
                       ExtentFunction extent, void* extra_state, size_t longest_name) {
  if (name.empty() || name.size() > longest_name) {
    Fail(ErrorClass::kArg, "datarep has %zu characters; it must have 1 to %zu", name.size(),
         longest_name);
  }
  if (const Datarep* taken = Find(name)) {
    Fail(ErrorClass::kDupDatarep, "datarep \"%s\" exists already", taken->name.c_str());
  }
  Known().push_back({std::string(name), Kind::kRegistered, read, write, extent, extra_state});
}

RefPtr<Datatype> Datarep::InFile(Datatype& type) const {
  if (kind == Kind::kNative) return &type;
  Scaler scaler(*this);
  return &scaler.InFile(type);
}

int64_t Datarep::SizeInFile(Datatype& type) const {
  if (kind != Kind::kExternal32) return InFile(type)->size();
  return static_cast<int64_t>(type.map().signature().external_size());
}

void Datarep::Encode(const void* memory, int64_t count, Datatype& type, std::byte* file) const {
  if (kind == Kind::kRegistered) {
    return Convert(*this, write, const_cast<void*>(memory), type, count * ItemsOf(type), file);
  }
  const ops::Buffer data = type.BufferAt(memory, count);
  ops::PackExternal32(LayoutOf(data), type.map().signature(), data.origin(), data.bytes, file);
}

int64_t Datarep::Decode(std::byte* file, int64_t file_bytes, void* memory, int64_t count,
                        Datatype& type) const {
  if (file_bytes == 0) return 0;
  const ops::Signature& signature = type.map().signature();
  const int64_t items = file_bytes == count * SizeInFile(type)
                            ? count * ItemsOf(type)
                            : Scaler(*this).ItemsIn(type, file_bytes);
  const int64_t bytes = *signature.BytesOf(items);
  if (kind == Kind::kRegistered) {
    Convert(*this, read, memory, type, items, file);
  } else {
    const ops::Buffer data = type.BufferAt(memory, count);
    ops::UnpackExternal32(LayoutOf(data), signature, data.origin(), bytes, file);
  }
  return bytes;
}

}  // namespace mpid::lib
