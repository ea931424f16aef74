#include "scheduler/scoring/ranking_cache.h"

namespace kerf {

Ranking& RankingCache::of(const Request& request) {
  trim();
  if (!latest_first_.empty() && *latest_first_.front().request == request) {
    return latest_first_.front().ranking;
  }
  const auto [slot, added] = by_request_.try_emplace(request);
  if (added) {
    latest_first_.push_front({&slot->first, Ranking(ledger_->shape_of(request))});
    slot->second = latest_first_.begin();
  } else {
    latest_first_.splice(latest_first_.begin(), latest_first_, slot->second);
  }
  return latest_first_.front().ranking;
}

void RankingCache::trim() {
  if (latest_first_.empty()) return;
  // Only the ranking handed out last can have grown.
  Entry& latest = latest_first_.front();
  counted_bytes_ -= latest.counted_bytes;
  latest.counted_bytes = latest.ranking.bytes_used();
  counted_bytes_ += latest.counted_bytes;

  while (counted_bytes_ > budget_bytes_ || latest_first_.size() > kMaxRankings) {
    counted_bytes_ -= latest_first_.back().counted_bytes;
    by_request_.erase(by_request_.find(*latest_first_.back().request));
    latest_first_.pop_back();
  }
}

}  // namespace kerf
