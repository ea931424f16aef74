#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/node_hash_map.h>

#include "model/pod.h"
#include "scheduler/index/domain_counts.h"
#include "scheduler/index/label_index.h"
#include "scheduler/index/pod_query.h"

namespace kerf {

// Keeps counts of the booked pods by topology domain, for affinity, anti-affinity and spread.
//
// The pods of a query are counted when it is first asked, on only those nodes that the LabelIndex
// names. From then on, each pod that comes or goes updates only the counts whose selectors may
// match it. So the cost of a placement does not depend on how many pods are running.
//
// It is valid until the ledger's layout or a Namespace changes; see ClusterIndex.
class PodIndex {
 public:
  // Beyond this many different queries, all their counts are dropped and made again when needed.
  static constexpr std::size_t kMaxQueries = 8192;

  // Counts are valid until the ledger changes.
  using Counts = std::shared_ptr<const DomainCounts>;

  PodIndex(const Ledger& ledger, const ObjectStore& object_store)
      : ledger_(&ledger), object_store_(&object_store), pods_(ledger) {}
  PodIndex(const PodIndex&) = delete;
  PodIndex& operator=(const PodIndex&) = delete;
  ~PodIndex() = default;

  // The counts as `pod` sees them, which is without the reservations that it may take.
  Counts count(PodQuery query, const Pod& pod);

  // A required anti-affinity term of booked pods, and how many pods of each domain have it.
  struct AntiAffinity {
    const PodAffinityTerm* term = nullptr;
    Counts pods;
  };
  // The terms that select `pod`, in no particular order.
  std::vector<AntiAffinity> anti_affinity_against(const Pod& pod);

  // Placeholders with the same required affinity or spread, such as the members of a gang.
  struct Placeholders {
    const PodConstraints* constraints = nullptr;  // Those of one of them.
    // How many of them each domain has, for each of their spread constraints and affinity terms.
    std::vector<Counts> by_spread_rule;
    std::vector<Counts> by_affinity_term;
  };
  // The groups whose required affinity or spread counts `pod`, the oldest first.
  std::vector<Placeholders> constrained_placeholders(const Pod& pod);
  // The constraints of one placeholder of each such group, including the reservations that the pod
  // may take.
  std::vector<Shared<PodConstraints>> placeholders_counting(const PodConstraints& pod);

 private:
  struct Tally {
    std::shared_ptr<DomainCounts> counts;
    // The counted bookings that are reservations, each with how often it is counted.
    std::map<std::pair<PodId, Rank>, std::pair<Shared<PodConstraints>, int>> reservations;
    std::int64_t pods = 0;

    void add(Rank node, const IndexedPod& pod, int sign);
    Counts as_seen_by(const Pod& pod) const;
    bool is_all_reserved_for(const Pod& pod) const;
  };
  using Queries = absl::node_hash_map<PodQuery, Tally>;
  using Terms = absl::node_hash_map<PodAffinityTerm, Tally>;

  struct PlaceholderGroup {
    std::uint64_t number = 0;  // Groups are numbered in the order of their creation.
    Shared<PodConstraints> constraints;
    std::vector<Tally> tallies;  // For the spread constraints, and then for the affinity terms.
  };
  // The key is the placeholders' affinity, and whether their affinity terms select themselves.
  using PlaceholderGroups = absl::node_hash_map<std::pair<Affinity, bool>, PlaceholderGroup>;

  void catch_up();
  std::vector<const PlaceholderGroup*> groups_counting(const PodConstraints& pod);
  void count_placeholder(Rank node, const IndexedPod& pod, int sign);
  void count_anti_affinity(Rank node, const IndexedPod& pod, int sign);
  Tally empty_tally(const std::optional<std::string>& topology_key,
                    const std::optional<NodeSet>& nodes) const;
  void start_counting(Queries::value_type& entry);

  const Ledger* ledger_;
  const ObjectStore* object_store_;
  BookingFollower pods_;
  LabelIndex labels_{*ledger_, pods_};
  Queries queries_;
  SelectorIndex<Queries::value_type*> queries_by_selector_;
  Terms anti_affinity_;
  SelectorIndex<Terms::value_type*> anti_affinity_by_selector_;
  PlaceholderGroups placeholders_;
  std::uint64_t groups_created_ = 0;
  // Each entry is a group, and the position of one of its tallies.
  SelectorIndex<std::pair<const PlaceholderGroup*, std::size_t>> placeholders_by_selector_;
};

}  // namespace kerf
