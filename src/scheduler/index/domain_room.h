#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <absl/container/btree_set.h>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// Counts how many pods with one request each domain of a topology level has room for, and keeps the
// domains sorted by that. It is valid until the ledger's layout changes.
class DomainRoom {
 public:
  using TightestFirst = absl::btree_set<std::pair<std::int64_t, DomainId>>;

  DomainRoom(const Ledger& ledger, const TopologyLevel& level, const Request& request);

  // Counts again on the nodes whose bookings have changed.
  void catch_up();

  std::int64_t of(DomainId domain) const { return by_domain_[domain.index()]; }
  const TightestFirst& tightest_first() const { return tightest_first_; }

 private:
  const Ledger* ledger_;
  const TopologyLevel* level_;
  Shape shape_;
  ChangeLog<NodeId>::Version seen_;
  std::vector<std::int64_t> by_rank_;
  std::vector<std::int64_t> by_domain_;
  TightestFirst tightest_first_;
};

}  // namespace kerf
