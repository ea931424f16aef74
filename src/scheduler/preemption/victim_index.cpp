#include "scheduler/preemption/victim_index.h"

#include <algorithm>

namespace kerf {

std::shared_ptr<VictimEstimates> VictimIndex::estimates_for(const VictimRule& rule,
                                                            const Request& request, Millis now) {
  if (std::exchange(quota_generation_, quota_->generation()) != quota_->generation()) clear();
  follow_quota();
  while (!nodes_by_time_.empty() && nodes_by_time_.begin()->first <= now) {
    changed_nodes_.insert(nodes_by_time_.begin()->second);
    nodes_by_time_.erase(nodes_by_time_.begin());
  }
  mark_changed_nodes();
  return estimates_.get({rule, request},
                        [&] { return std::make_shared<VictimEstimates>(*ledger_, request); });
}

void VictimIndex::clear() {
  estimates_.clear();
  excess_.clear();
  nodes_by_budget_.clear();
  nodes_by_time_.clear();
  changed_nodes_.clear();
  changed_gangs_.clear();
}

void VictimIndex::follow_quota() {
  if (!quota_->is_enabled()) return;
  if (excess_.empty()) {
    for (std::size_t id = 0; id < quota_->tree().id_limit(); ++id) {
      excess_.push_back(quota_->excess_of(QueueId(id)));
    }
    quota_seen_ = quota_->changes().version();
  }
  NodeSet nodes = ledger_->nodes().none();
  quota_->changes().catch_up(quota_seen_, [&](QueueId id) {
    const std::vector<bool> before = std::exchange(excess_[id.index()], quota_->excess_of(id));
    const bool has_grown = !std::ranges::equal(excess_[id.index()], before, std::less_equal());
    if (has_grown && id != QueueTree::kRoot) quota_->add_nodes_under(id, nodes);
  });
  for (const Rank rank : nodes.ranks()) changed_nodes_.insert(ledger_->nodes().in_order()[rank]);
}

// A gang may be a victim as a whole, so a change to one member concerns the nodes of all.
void VictimIndex::mark_changed_nodes() {
  for (const NodeId node : std::exchange(changed_nodes_, {})) {
    ledger_->work().add(1);
    ledger_->mark_changed(node);
    for (const Booking& booking : ledger_->bookings(node)) {
      const std::string& gang = booking.constraints->scheduling->gang;
      if (!gang.empty()) changed_gangs_.insert(gang);
    }
  }
  for (const std::string& name : std::exchange(changed_gangs_, {})) {
    const GangTracker::Gang* changed = gangs_->find(name);
    if (changed == nullptr) continue;
    for (const GangTracker::Gang* gang : gangs_->group_of(*changed)) {
      ledger_->work().add(gang->members.size());
      for (const auto& [id, member] : gang->members) {
        if (const auto node = ledger_->find_node(member.node)) ledger_->mark_changed(*node);
      }
    }
  }
}

void VictimIndex::note_changed_node(const std::string& name) {
  if (const auto node = estimates_.empty() ? std::nullopt : ledger_->find_node(name)) {
    changed_nodes_.insert(*node);
  }
}

void VictimIndex::note_changed_gang(const std::string& name) {
  if (estimates_.empty()) return;
  changed_gangs_.insert(name);
  if (changed_gangs_.size() > kMaxChangedGangs) clear();
}

void VictimIndex::note_changed_budget(const std::string& name) {
  if (const auto nodes = nodes_by_budget_.extract(name)) {
    changed_nodes_.insert(nodes.mapped().begin(), nodes.mapped().end());
  }
}

std::optional<Millis> VictimIndex::next_end_of_protection() const {
  return nodes_by_time_.empty() ? std::nullopt : std::optional(nodes_by_time_.begin()->first);
}

}  // namespace kerf
