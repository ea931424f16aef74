#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include <absl/container/node_hash_map.h>

namespace kerf {

// Maps equal values to one small, reference-counted id. Each acquire() must be matched by a
// release(). Freed ids are reused, so ids stay dense and can index a vector.
template <typename Value, typename Id>
class Interner {
 public:
  Interner() = default;
  Interner(const Interner&) = delete;
  Interner& operator=(const Interner&) = delete;
  Interner(Interner&&) noexcept = default;
  Interner& operator=(Interner&&) noexcept = default;
  ~Interner() = default;

  Id acquire(const Value& value) {
    const auto [entry, added] = ids_.try_emplace(value);
    if (added) {
      entry->second = unused_id();
      slots_[entry->second.index()].value = &entry->first;
    }
    ++slots_[entry->second.index()].holders;
    return entry->second;
  }

  void release(Id id) {
    Slot& slot = slots_[id.index()];
    if (--slot.holders > 0) return;
    ids_.erase(ids_.find(*slot.value));
    slot.value = nullptr;
    freed_.push_back(id);
  }

  bool is_held(Id id) const { return slots_[id.index()].value != nullptr; }

  // REQUIRES: is_held(id).
  const Value& operator[](Id id) const { return *slots_[id.index()].value; }

  std::size_t size() const { return ids_.size(); }

  // Returns an upper bound on all ids that have been given out so far.
  std::size_t id_limit() const { return slots_.size(); }

 private:
  struct Slot {
    const Value* value = nullptr;
    std::size_t holders = 0;
  };

  Id unused_id() {
    if (freed_.empty()) {
      slots_.emplace_back();
      return Id(slots_.size() - 1);
    }
    const Id id = freed_.back();
    freed_.pop_back();
    return id;
  }

  absl::node_hash_map<Value, Id> ids_;
  std::vector<Slot> slots_;
  std::vector<Id> freed_;
};

}  // namespace kerf
