#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "base/lru_cache.h"
#include "scheduler/preemption/victim_estimates.h"

namespace kerf {

// Which pods may be victims. Searches with equal rules share their estimates.
struct VictimRule {
  // The job waits for pods to end, as Backfill's head does. No other field is then set.
  bool waits = false;
  // The job's queue. If absent, the rule allows all that it would allow for any queue.
  std::optional<QueueId> queue;
  bool has_one_queue = false;
  std::int32_t priority = 0;
  Quota::ReclaimRights rights = 0;
  bool keeps_budgets = false;
  bool ignores_min_run_time = false;
  bool counts_unsaved_work = false;

  bool operator==(const VictimRule&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const VictimRule& rule) {
    return Hash::combine(std::move(hash), rule.waits, rule.queue.value_or(QueueTree::kRoot),
                         rule.priority, rule.rights, rule.keeps_budgets);
  }
};

// Keeps the VictimEstimates of the most recent rules and requests, so that a search for victims
// visits only the nodes that have changed since the last one.
//
// Estimates follow the bookings and the quota by themselves. Whatever else may make a pod cheaper
// to evict has to be noted here.
class VictimIndex {
 public:
  VictimIndex(Ledger& ledger, const Quota& quota, const GangTracker& gangs)
      : ledger_(&ledger), quota_(&quota), gangs_(&gangs) {}

  // The result still has to be refreshed. REQUIRES: the quota and the gangs are up to date.
  std::shared_ptr<VictimEstimates> estimates_for(const VictimRule& rule, const Request& request,
                                                 Millis now);

  void note_changed_node(const std::string& name);
  void note_changed_gang(const std::string& name);
  void note_changed_budget(const std::string& name);

  // Both record why a pod on the node may not be a victim, so that the node is estimated again once
  // that may be over.
  void note_protected_by(const DisruptionBudget& budget, NodeId node) {
    nodes_by_budget_[budget.name].insert(node);
  }
  void note_protected_until(Millis time, NodeId node) { nodes_by_time_.emplace(time, node); }

  // When the first of the protections ends that were noted with a time.
  std::optional<Millis> next_end_of_protection() const;

 private:
  static constexpr std::size_t kMaxEstimates = 64;
  // Beyond this many changed gangs, it is quicker to start afresh.
  static constexpr std::size_t kMaxChangedGangs = 16384;

  void clear();
  void follow_quota();
  void mark_changed_nodes();

  Ledger* ledger_;
  const Quota* quota_;
  const GangTracker* gangs_;
  LruCache<std::pair<VictimRule, Request>, VictimEstimates> estimates_{kMaxEstimates};

  std::uint64_t quota_generation_ = 0;  // It also changes with the ledger's layout.
  ChangeLog<QueueId>::Version quota_seen_ = 0;
  std::vector<std::vector<bool>> excess_;  // Quota::excess_of() each queue, as last seen.

  absl::flat_hash_map<std::string, absl::flat_hash_set<NodeId>> nodes_by_budget_;
  absl::btree_set<std::pair<Millis, NodeId>> nodes_by_time_;
  absl::btree_set<NodeId> changed_nodes_;
  absl::btree_set<std::string> changed_gangs_;
};

}  // namespace kerf
