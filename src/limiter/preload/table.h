#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "limiter/preload/system.h"

namespace kerf::limit {

// A hash map keyed by CUDA addresses and handles. std::unordered_map would need the C++ runtime.
template <typename Value>
class Table {
 public:
  Table() = default;
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table() {
    erase_if([](const Value& /*value*/) { return true; });
    std::free(static_cast<void*>(buckets_));
  }

  Value* find(std::uint64_t key) {
    Entry* entry = count_ > 0 ? *link_to(key) : nullptr;
    return entry != nullptr ? &entry->value : nullptr;
  }

  // Inserts a value, whose address is stable until it is removed. REQUIRES: the key is absent.
  Value& put(std::uint64_t key, const Value& value) {
    if (count_++ >= size_) grow();
    auto* entry = make<Entry>();
    *entry = {key, value};
    *link_to(key) = entry;
    return entry->value;
  }

  // Removes and returns the value of `key`, if there is one.
  std::optional<Value> take(std::uint64_t key) {
    if (find(key) == nullptr) return std::nullopt;
    Entry** link = link_to(key);
    const Value value = (*link)->value;
    unlink(link);
    return value;
  }

  // Removes every value for which visit() returns true.
  template <typename Visit>
  void erase_if(Visit visit) {
    for (std::size_t i = 0; i < size_; ++i) {
      for (Entry** link = &buckets_[i]; *link != nullptr;) {
        if (visit((*link)->value)) {
          unlink(link);
        } else {
          link = &(*link)->next;
        }
      }
    }
  }

 private:
  struct Entry {
    std::uint64_t key = 0;
    Value value{};
    Entry* next = nullptr;
  };

  Entry** link_to(std::uint64_t key) {
    // Addresses are aligned, so their low bits would make a poor hash.
    Entry** link = &buckets_[(key * 0x9e3779b97f4a7c15 >> 32) & (size_ - 1)];
    while (*link != nullptr && (*link)->key != key) link = &(*link)->next;
    return link;
  }

  void unlink(Entry** link) {
    Entry* entry = *link;
    *link = entry->next;
    std::free(entry);
    --count_;
  }

  void grow() {
    Entry** old = buckets_;
    const std::size_t old_size = size_;
    size_ = size_ == 0 ? 16 : 4 * size_;
    buckets_ = static_cast<Entry**>(allocate_zeroed(size_ * sizeof(void*)));
    for (std::size_t i = 0; i < old_size; ++i) {
      while (Entry* entry = old[i]) {
        old[i] = entry->next;
        entry->next = nullptr;
        *link_to(entry->key) = entry;
      }
    }
    std::free(static_cast<void*>(old));
  }

  Entry** buckets_ = nullptr;
  std::size_t size_ = 0;
  std::size_t count_ = 0;
};

inline std::uint64_t key_of(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

}  // namespace kerf::limit
