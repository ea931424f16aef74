#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "model/pod.h"
#include "scheduler/store/selector_index.h"

namespace kerf {

// Indexes those who wait for a constraint to be satisfied, by what could satisfy it. A watcher is
// one pod, or all pods with one affinity signature.
class ConstraintWatchers {
 public:
  struct Watcher {
    bool is_a_signature = false;
    std::uint64_t number = 0;  // The signature's number, or the pod's id.

    static Watcher of(PodId pod) { return {false, pod.index()}; }
    auto operator<=>(const Watcher&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Watcher& watcher) {
      return Hash::combine(std::move(hash), watcher.is_a_signature, watcher.number);
    }
  };
  using Test = absl::FunctionRef<bool(const PodConstraints&)>;

  // If `only_for_claims`, the watcher waits for one of its PersistentVolumeClaims to become usable.
  // REQUIRES: the watcher is not in the index.
  void insert(Watcher watcher, Shared<PodConstraints> constraints, bool only_for_claims);
  void erase(Watcher watcher);
  bool empty() const { return by_watcher_.empty(); }

  // Each of these lists, in order, watchers whose constraints pass `test`.
  //
  // all() tests every watcher. Unless `with_claims`, it skips those that wait only for a
  // PersistentVolumeClaim.
  std::vector<Watcher> all(bool with_claims, Test test) const;
  // This looks at the watchers that use the PersistentVolumeClaim.
  std::vector<Watcher> using_claim(const std::string& claim, Test test) const;
  // This looks at the watchers whose terms may select `other`, that its anti-affinity may select,
  // or that may compete with it for a claim or a device.
  std::vector<Watcher> concerned_by(const PodConstraints& other, Test test) const;

 private:
  // What a watcher has: a label's key and value, or a kind of claim and its name. An empty name
  // stands for any.
  using WatchKey = std::pair<std::string, std::string>;
  using Watchers = absl::btree_set<Watcher>;

  static std::vector<WatchKey> watch_keys_of(const PodConstraints& pod);
  void add_having(const WatchKey& watch_key, Watchers& found) const;
  void add_selected_by(const PodAffinityTerm& term, Watchers& found) const;
  std::vector<Watcher> passing(const Watchers& watchers, Test test) const;

  absl::btree_map<Watcher, Shared<PodConstraints>> by_watcher_;
  Watchers for_any_change_;
  absl::flat_hash_map<WatchKey, Watchers> by_watch_key_;
  // Each entry is a watcher, and the position of one of its terms.
  SelectorIndex<std::pair<Watcher, std::size_t>> by_term_;
};

}  // namespace kerf
