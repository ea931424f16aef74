#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "scheduler/filters/node_filter.h"
#include "scheduler/filters/node_rules.h"
#include "scheduler/ledger/transaction.h"
#include "support/scheduler/arbitrary.h"
#include "support/scheduler/builders.h"

namespace kerf::test {
namespace {

std::string AnyValue() { return AnyOf<std::string>({"1", "2", "3"}); }

Labels AnyLabelsOf(const std::vector<std::string>& keys) {
  std::vector<Labels::Entry> entries;
  for (const std::string& key : keys) {
    if (!OneIn(5)) entries.emplace_back(key, AnyValue());
  }
  return Labels(std::move(entries));
}

LabelSelector AnySelectorOf(const std::vector<std::string>& keys) {
  using enum Requirement::Operator;
  LabelSelector selector;
  for (int left = Between(0, 2); left > 0; --left) {
    const auto op =
        AnyOf<Requirement::Operator>({kIn, kIn, kIn, kNotIn, kExists, kDoesNotExist, kAbove});
    Requirement& requirement =
        selector.requirements.emplace_back(Requirement{AnyOf(keys), op, {AnyValue()}});
    if (op != kAbove && OneIn(3)) requirement.values.push_back(AnyValue());
  }
  return selector;
}

PodAffinityTerm AnyPodTerm() {
  return {AnyOf<std::string>({"zone", "rack"}), AnySelectorOf({"app", "tier"}),
          AnyOf<std::vector<std::string>>({{"one"}, {"one"}, {"two"}, {"one", "two"}})};
}

Pod AnyLabelledPod() {
  Affinity affinity;
  if (OneIn(3)) affinity.node_selector = AnySelectorOf({"zone", "rack"});
  if (OneIn(2)) affinity.pod_anti_affinity = {AnyPodTerm()};
  return {.constraints =
              Shared(PodConstraints{.name_space = AnyOf<std::string>({"one", "one", "two"}),
                                    .labels = AnyLabelsOf({"app", "tier"}),
                                    .affinity = Shared(affinity)})};
}

// Whether the anti-affinity of `owner` on one node forbids `other` on another.
bool Forbids(const PodConstraints& owner, const Node& own_node, const PodConstraints& other,
             const Node& other_node) {
  return std::ranges::any_of(owner.affinity->pod_anti_affinity, [&](const PodAffinityTerm& term) {
    const std::string* here = own_node.labels.find(term.topology_key);
    const std::string* there = other_node.labels.find(term.topology_key);
    return here != nullptr && there != nullptr && *here == *there &&
           term.pods->matches(other.labels) &&
           std::ranges::count(term.namespaces, other.name_space) > 0;
  });
}

// The reference for the indexes: it compares the pod with every booking.
bool PlainlyAllows(const Ledger& ledger, NodeId id, const PodConstraints& pod) {
  const Node& node = ledger.node(id);
  for (const NodeId other : ledger.nodes_in_order()) {
    for (const Booking& booking : ledger.bookings(other)) {
      if (Forbids(pod, node, *booking.constraints, ledger.node(other)) ||
          Forbids(*booking.constraints, ledger.node(other), pod, node)) {
        return false;
      }
    }
  }
  return selects_node(*pod.affinity, node);
}

RC_GTEST_PROP(PodIndex, FollowsTransactionsAndRulesOutWhatAPlainScanWould, ()) {
  Ledger ledger(NodeOrder::kByName);
  const auto put_any_node = [&ledger] {
    ANode node("node-" + std::to_string(Between(1, 6)));
    node.labels = AnyLabelsOf({"zone", "rack"});
    ledger.put_node(node);
  };
  for (int left = Between(1, 6); left > 0; --left) put_any_node();
  const ObjectStore store;
  ClusterIndex index(ledger, store);
  // Pods must recur, or no count would ever have to catch up.
  const std::vector<Pod> pods{AnyLabelledPod(), AnyLabelledPod(), AnyLabelledPod()};

  for (std::size_t left = 12; left > 0; --left) {
    if (OneIn(10)) put_any_node();
    Transaction transaction(ledger);
    const NodeId changed = AnyOf(ledger.nodes_in_order());
    if (!ledger.bookings(changed).empty() && OneIn(2)) {
      transaction.release(ledger.bookings(changed).front().pod, changed);
    }
    if (!OneIn(4)) {
      transaction.record(changed, {.pod = PodId(left), .constraints = AnyOf(pods).constraints});
    }

    const Pod& pod = AnyOf(pods);
    const NodeFilter filter(index, pod);
    const NodeSet candidates = filter.candidates().value_or(ledger.nodes().all());
    for (const NodeId node : ledger.nodes_in_order()) {
      const bool is_allowed = PlainlyAllows(ledger, node, *pod.constraints);
      RC_ASSERT(candidates.contains(ledger.nodes().rank_of(node)) == is_allowed);
      RC_ASSERT(filter.filter_failure(node).has_value() != is_allowed);
    }
    if (!OneIn(3)) transaction.commit();
  }
}

}  // namespace
}  // namespace kerf::test
