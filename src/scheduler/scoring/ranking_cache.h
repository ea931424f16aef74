#pragma once

#include <cstddef>
#include <list>

#include <absl/container/node_hash_map.h>

#include "scheduler/scoring/ranking.h"

namespace kerf {

// Keeps the Rankings of the most recently used requests, within a memory budget.
class RankingCache {
 public:
  static constexpr std::size_t kMaxRankings = 2048;

  RankingCache(const Ledger& ledger, std::size_t budget_bytes)
      : ledger_(&ledger), budget_bytes_(budget_bytes) {}

  // Finds or creates the request's ranking. The result is valid until the next call.
  Ranking& of(const Request& request);

 private:
  struct Entry {
    const Request* request = nullptr;
    Ranking ranking;
    std::size_t counted_bytes = 0;
  };

  void trim();

  const Ledger* ledger_;
  std::size_t budget_bytes_;
  std::size_t counted_bytes_ = 0;
  std::list<Entry> latest_first_;
  absl::node_hash_map<Request, std::list<Entry>::iterator> by_request_;
};

}  // namespace kerf
