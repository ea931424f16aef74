#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "scheduler/scoring/pod_fit.h"
#include "scheduler/scoring/rejection_cache.h"
#include "scheduler/scoring/score_index.h"

namespace kerf {

// Finds the best node for one pod: of the nodes that pass all filters, those that meet its
// Preferences best, and of those the one that the scoring policy ranks first. A pod without GPUs
// gets a node without GPUs if one of those suits it. It is valid until the ledger changes.
class NodeSearch {
 public:
  struct Dependencies {
    ClusterIndex* cluster;
    ScoreIndex* scores;
    RejectionCache* rejections;
    // The work that may still be spent on nodes that fail a filter. Once it is not above zero,
    // every node is taken to fail.
    std::int64_t* patience;
    bool ignores_preferences;
  };

  // A null `among` stands for all nodes. REQUIRES: the pod's volumes have no problem().
  NodeSearch(Dependencies deps, const PodFit& pod_fit, const NodeSet* among);

  // Searches for one variant of the pod's claims, or with null for the pod's own request.
  std::optional<ScoreIndex::Found> run(const PodFit::Variant* variant);

  // Whether a node with room has failed a filter that NodeFilter::candidates() does not cover.
  bool has_rejected_a_node() const { return has_rejected_a_node_; }

 private:
  std::optional<ScoreIndex::Found> search_by_tiers();
  std::optional<ScoreIndex::Found> search_sparing_gpu_nodes(const NodeSet* nodes);
  std::optional<ScoreIndex::Found> search(const NodeSet* nodes);
  bool passes(NodeId node);

  Dependencies deps_;
  const PodFit* pod_fit_;
  const NodeSet* among_;
  std::optional<NodeSet> candidates_;
  bool has_rejected_a_node_ = false;

  // These describe the current call of run().
  const PodFit::Variant* variant_ = nullptr;
  const Request* request_ = nullptr;
  std::shared_ptr<RejectionCache::Rejections> rejections_;
  bool has_trusted_the_cache_ = false;
};

}  // namespace kerf
