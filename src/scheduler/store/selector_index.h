#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include "base/containers.h"
#include "model/labels.h"

namespace kerf {

// Finds the values whose label selectors may match an object, without trying every selector.
//
// A selector is filed under one label that it requires: the one under which the fewest others are
// filed. Selectors that require no label are always returned.
template <typename Value>
class SelectorIndex {
 public:
  // An empty `name_space` stands for all. REQUIRES: `value` is not in the index.
  void insert(const std::string& name_space, const LabelSelector& selector, const Value& value) {
    std::vector<Key> best = {{name_space, "", ""}};
    std::optional<std::size_t> fewest;
    for (const Requirement& requirement : selector.requirements) {
      if (requirement.op != Requirement::Operator::kIn) continue;
      std::vector<Key> keys;
      std::size_t others = 0;
      for (const std::string& one : requirement.values) {
        const auto* filed =
            find_or_null(by_label_, keys.emplace_back(name_space, requirement.key, one));
        others += filed != nullptr ? filed->size() : 0;
      }
      if (fewest && *fewest <= others) continue;
      fewest = others;
      best = std::move(keys);
    }
    for (const Key& key : best) by_label_[key].insert(value);
    for_all_namespaces_ += name_space.empty() ? 1 : 0;
    filings_[value] = {std::move(best), name_space.empty()};
  }

  void erase(const Value& value) {
    const auto filing = filings_.extract(value);
    if (filing.empty()) return;
    for (const Key& key : filing.mapped().keys) erase_from_group(by_label_, key, value);
    for_all_namespaces_ -= filing.mapped().is_for_all_namespaces ? 1 : 0;
  }

  bool empty() const { return filings_.empty(); }

  // Calls visit(value) once for each value whose selector matches, and for some others, in no
  // particular order. REQUIRES: `visit` does not change the index.
  template <typename Visit>
  void for_each_candidate(std::string_view name_space, const Labels& labels, Visit visit) const {
    if (empty()) return;
    const auto visit_under = [&](const KeyView& key) {
      if (const auto* filed = find_or_null(by_label_, key)) {
        std::ranges::for_each(*filed, std::ref(visit));
      }
    };
    const auto visit_in = [&](std::string_view scope) {
      visit_under({scope, "", ""});
      for (const auto& [key, value] : labels.entries()) {
        if (!key.empty()) visit_under({scope, key, value});
      }
    };
    if (!name_space.empty()) visit_in(name_space);
    if (for_all_namespaces_ > 0) visit_in("");
  }

 private:
  // A namespace, and the key and the value of a label.
  using Key = std::tuple<std::string, std::string, std::string>;
  using KeyView = std::tuple<std::string_view, std::string_view, std::string_view>;

  struct KeyHash {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    std::size_t operator()(const KeyView& key) const { return absl::Hash<KeyView>()(key); }
  };

  struct Filing {
    std::vector<Key> keys;
    bool is_for_all_namespaces = false;
  };

  absl::flat_hash_map<Key, absl::flat_hash_set<Value>, KeyHash, std::equal_to<>> by_label_;
  absl::flat_hash_map<Value, Filing> filings_;
  int for_all_namespaces_ = 0;
};

}  // namespace kerf
