#include "scheduler/index/domain_room.h"

#include <optional>
#include <span>

namespace kerf {

DomainRoom::DomainRoom(const Ledger& ledger, const TopologyLevel& level, const Request& request)
    : ledger_(&ledger),
      level_(&level),
      shape_(ledger.shape_of(request)),
      seen_(ledger.changes().version()),
      by_rank_(ledger.nodes().in_order().size()) {
  const std::span<const NodeId> nodes = ledger.nodes().in_order();
  ledger.work().add(nodes.size() / 4);
  for (const Domain& domain : level.domains()) {
    std::int64_t room = 0;
    for (const Rank rank : domain.ranks()) {
      by_rank_[rank] = copies_on(ledger.state(nodes[rank]), shape_);
      room += by_rank_[rank];
    }
    tightest_first_.emplace(room, DomainId(by_domain_.size()));
    by_domain_.push_back(room);
  }
}

void DomainRoom::catch_up() {
  ledger_->changes().catch_up(seen_, [this](NodeId node) {
    ledger_->work().add(1);
    const Rank rank = ledger_->nodes().rank_of(node);
    const std::optional<DomainId> domain = level_->domain_of(rank);
    const std::int64_t copies = copies_on(ledger_->state(node), shape_);
    const std::int64_t gain = copies - std::exchange(by_rank_[rank], copies);
    if (!domain || gain == 0) return;
    std::int64_t& room = by_domain_[domain->index()];
    tightest_first_.erase({room, *domain});
    room += gain;
    tightest_first_.emplace(room, *domain);
  });
}

}  // namespace kerf
