#include "clientlib/fortran/attributes.h"

#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>

namespace mpid::fortran {
namespace {

static_assert(std::endian::native == std::endian::little,
              "the address of an MPI_Aint also serves as that of a plain INTEGER");

using CopyFunction = void(int* owner, int* key, MPI_Aint* extra_state, MPI_Aint* value,
                          MPI_Aint* copy, int* flag, int* ierror);
using DeleteFunction = void(int* owner, int* key, MPI_Aint* value, MPI_Aint* extra_state,
                            int* ierror);

// The two procedures, their extra state, and whether they take plain INTEGERs.
using Procedures = std::tuple<void*, void*, MPI_Aint, bool>;

struct Cell {
  MPI_Aint value;
  bool shared;
};

struct Registry {
  std::mutex mutex;
  std::map<const void*, std::unique_ptr<Cell>> cells;
  // No callback tells of the end of an attribute whose key C made, and that key's copy callback may
  // pass the address on. So those cells stay, one for each value.
  std::map<MPI_Aint, Cell*> shared_cells;
  std::set<int> keys;
  // Nor does any tell of a key's end. Keys with the same procedures share them.
  std::set<Procedures> procedures;
};

// Never destroyed: programs may finalize while the process exits.
Registry& TheRegistry() {
  static auto* const registry = new Registry;
  return *registry;
}

Cell* AddCell(Registry& registry, MPI_Aint value, bool shared) {
  auto cell = std::make_unique<Cell>(Cell{value, shared});
  Cell* address = cell.get();
  registry.cells[address] = std::move(cell);
  return address;
}

void* Intern(const Procedures& procedures) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  return const_cast<Procedures*>(&*registry.procedures.insert(procedures).first);
}

}  // namespace

void RememberKey(int key) {
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().keys.insert(key);
}

void ForgetKey(int key) {
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().keys.erase(key);
}

void* NewAttribute(int key, MPI_Aint value) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  if (registry.keys.contains(key)) return AddCell(registry, value, false);
  Cell*& cell = registry.shared_cells[value];
  if (cell == nullptr || cell->value != value) cell = AddCell(registry, value, true);
  return cell;
}

MPI_Aint AttributeValue(int key, void* attribute) {
  if (Key(key) == MPI_WIN_SIZE) return *static_cast<MPI_Aint*>(attribute);
  if (IsPredefinedKey(key) && Key(key) != MPI_WIN_BASE) return *static_cast<int*>(attribute);
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.cells.find(attribute);
  return found != registry.cells.end() ? found->second->value
                                       : reinterpret_cast<MPI_Aint>(attribute);
}

void DropAttribute(void* attribute) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.cells.find(attribute);
  if (found != registry.cells.end() && !found->second->shared) registry.cells.erase(found);
}

int CopyAttribute(int owner, int key, void* state, void* attribute, void* copy, int* flag) {
  auto [function, erase, extra_state, narrow] = *static_cast<Procedures*>(state);
  MPI_Aint value = AttributeValue(key, attribute);
  MPI_Aint result = 0;
  int code = MPI_SUCCESS;
  reinterpret_cast<CopyFunction*>(function)(&owner, &key, &extra_state, &value, &result, flag,
                                            &code);
  if (code != MPI_SUCCESS || *flag == 0) return code;
  const auto as_seen = [narrow = narrow](MPI_Aint n) { return narrow ? static_cast<int>(n) : n; };
  // An address that C set is still one to C after it has been copied unchanged.
  if (value == reinterpret_cast<MPI_Aint>(attribute) && as_seen(result) == as_seen(value)) {
    *static_cast<void**>(copy) = attribute;
  } else {
    const std::lock_guard lock(TheRegistry().mutex);
    *static_cast<void**>(copy) = AddCell(TheRegistry(), as_seen(result), false);
  }
  return code;
}

int DeleteAttribute(int owner, int key, void* attribute, void* state) {
  auto [copy, function, extra_state, narrow] = *static_cast<Procedures*>(state);
  MPI_Aint value = AttributeValue(key, attribute);
  int code = MPI_SUCCESS;
  reinterpret_cast<DeleteFunction*>(function)(&owner, &key, &value, &extra_state, &code);
  if (code == MPI_SUCCESS) DropAttribute(attribute);
  return code;
}

void* KeyState(void* copy, void* erase, const MPI_Aint* extra_state) {
  return Intern({copy, erase, *extra_state, false});
}

void* KeyState(void* copy, void* erase, const int* extra_state) {
  return Intern({copy, erase, *extra_state, true});
}

}  // namespace mpid::fortran
