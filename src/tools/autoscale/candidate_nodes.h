#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tools/snapshot/dry_run.h"

namespace kerf {

// The nodes that a plan may use, as empty nodes in a DryRun: those that have been asked for
// already, and a stock of each shape. A ledger takes no new node during a trial placement, so they
// are all added beforehand.
class CandidateNodes {
 public:
  struct Candidate {
    NodeId node;
    std::size_t shape = 0;               // A position in `shapes`.
    const WantedNode* wanted = nullptr;  // Null for one of the stock.
  };

  // `dry_run` and `shapes` must outlive this object. Wanted nodes of unavailable shapes are left
  // out.
  CandidateNodes(DryRun& dry_run, std::span<const NodeShape> shapes);

  // Makes the stock of each shape at least that large. REQUIRES: no Transaction is open.
  void stock_up(std::span<const std::size_t> sizes);

  std::span<const NodeShape> shapes() const { return shapes_; }
  const std::vector<Candidate>& wanted() const { return wanted_; }
  // Consecutive nodes of a stock are in one rack, if the group has racks.
  const std::vector<Candidate>& stock_of(std::size_t shape) const { return stocks_[shape]; }

  // Whether the shape is in a backoff, and how often it has failed of late.
  bool is_unavailable(std::size_t shape) const { return backoffs_[shape].until > dry_run_->now(); }
  std::int64_t failures_of(std::size_t shape) const { return backoffs_[shape].failures; }

 private:
  std::string add(std::size_t shape, const std::string& rack);

  DryRun* dry_run_;
  std::span<const NodeShape> shapes_;
  std::vector<Backoff> backoffs_;  // By shape.
  std::vector<Candidate> wanted_;
  std::vector<std::vector<Candidate>> stocks_;
  std::size_t added_ = 0;
};

// How many more nodes the groups' maximums and the AutoscalerLimits allow.
class NodeAllowance {
 public:
  NodeAllowance(const Snapshot& snapshot, std::span<const NodeShape> shapes);

  std::size_t left_of(std::size_t shape) const;
  // Counts one node as asked for. REQUIRES: left_of(shape) > 0.
  void take(std::size_t shape);

 private:
  std::span<const NodeShape> shapes_;
  std::vector<std::size_t> group_of_shape_;
  std::vector<std::int64_t> nodes_left_;  // By group.
  std::int64_t gpus_left_ = 0;
  std::int64_t asks_left_ = 0;
};

}  // namespace kerf
