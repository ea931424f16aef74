#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <utility>

#include <absl/container/node_hash_map.h>

#include "base/containers.h"

namespace kerf {

// Keeps the most recently used values, up to a fixed number. A value that is dropped lives on for
// as long as a caller holds it.
template <typename Key, typename Value>
class LruCache {
 public:
  explicit LruCache(std::size_t capacity) : capacity_(capacity) {}

  // Returns the key's value. If there is none, make() is called for a std::shared_ptr to a new one.
  template <typename Make>
  std::shared_ptr<Value> get(Key key, Make make) {
    const auto [slot, is_new] = by_key_.try_emplace(std::move(key));
    if (!is_new) {
      latest_first_.splice(latest_first_.begin(), latest_first_, slot->second);
      return latest_first_.front().second;
    }
    latest_first_.emplace_front(&slot->first, make());
    slot->second = latest_first_.begin();
    if (latest_first_.size() > capacity_) {
      by_key_.erase(by_key_.find(*latest_first_.back().first));
      latest_first_.pop_back();
    }
    return latest_first_.front().second;
  }

  bool contains(const Key& key) const { return by_key_.contains(key); }
  bool empty() const { return by_key_.empty(); }

  void clear() {
    by_key_.clear();
    latest_first_.clear();
  }

 private:
  using Entries = std::list<std::pair<const Key*, std::shared_ptr<Value>>>;

  std::size_t capacity_;
  Entries latest_first_;
  absl::node_hash_map<Key, typename Entries::iterator> by_key_;
};

}  // namespace kerf
