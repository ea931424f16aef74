#include "scheduler/requeue/offer.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/containers.h"
#include "scheduler/filters/node_rules.h"

namespace kerf {

void Offer::update(bool keeps_earlier, const std::set<NodeId>& nodes,
                   const std::set<QueueId>& queues) {
  reserved_nodes_at_.reset();
  if (!keeps_earlier) {
    nodes_.clear();
    queues_.clear();
  }
  std::erase_if(nodes_, [&](NodeId node) {
    return !context_.ledger->has_node(node) || nodes.contains(node);
  });
  const auto added = nodes_.insert(nodes_.end(), nodes.begin(), nodes.end());
  std::ranges::inplace_merge(nodes_, added);
  last_match_ = 0;
  queues_.insert(queues.begin(), queues.end());
}

bool Offer::frees_quota_of(QueueId queue) const {
  const Quota& quota = *context_.quota;
  const std::vector<QueueId>& path = quota.tree()[queue].path;
  return !queues_.empty() &&
         (quota.has_non_lending_queue() || (!path.empty() && queues_.contains(path.back())));
}

template <typename Test>
bool Offer::any_node(Test test) {
  for (std::size_t seen = 0; seen < nodes_.size(); ++seen) {
    if (test(nodes_[last_match_])) return true;
    if (++last_match_ == nodes_.size()) last_match_ = 0;
  }
  context_.ledger->work().add(nodes_.size() / 8);
  return false;
}

const std::vector<Offer::ReservedNode>& Offer::reserved_nodes() {
  const Ledger& ledger = *context_.ledger;
  const ChangeLog<NodeId>::Version version = ledger.changes().version();
  if (std::exchange(reserved_nodes_at_, version) == version) return reserved_nodes_;
  reserved_nodes_.clear();
  std::map<Nominator::Handle, std::optional<Millis>> times_left;
  for (const NodeId node : nodes_) {
    if (!contains(ledger.bookings(node), BookingState::kBackfillReserved, &Booking::state)) {
      continue;
    }
    ReservedNode& reserved = reserved_nodes_.emplace_back(ReservedNode{ledger.empty_state(node)});
    for (const Booking& booking : ledger.bookings(node)) {
      if (booking.state != BookingState::kBackfillReserved) {
        reserved.state.take(booking);
        continue;
      }
      const Nominator::Handle reservation = backfill_->reservation_with(booking.pod);
      const auto [known, is_new] = times_left.try_emplace(reservation);
      if (is_new) known->second = backfill_->time_left_in(*reservation);
      reserved.time_left = std::max(reserved.time_left, known->second);
      reserved.yields_to_single_pods |= backfill_->yields_to_single_pods(*reservation);
    }
  }
  return reserved_nodes_;
}

bool Offer::may_backfill(std::optional<Millis> run_time, bool is_one_pod, const Shape* shape) {
  if (!run_time && !(is_one_pod && backfill_->has_further_heads())) return false;
  return std::ranges::any_of(reserved_nodes(), [&](const ReservedNode& node) {
    return node.is_open_to(run_time, is_one_pod) && (shape == nullptr || fits(node.state, *shape));
  });
}

bool Offer::has_room(const SmallestJob& job) {
  const Shape& shape = context_.placer->index().shape_of(job.pod.request);
  if (any_node([&](NodeId node) { return fits(context_.ledger->state(node), shape); })) return true;
  return may_backfill(job.run_time, job.is_one_pod, &shape);
}

bool Offer::has_quota(const SmallestJob& job, bool fits_offered_node) {
  const Quota& quota = *context_.quota;
  if (!quota.is_enabled()) return true;
  if (!fits_offered_node && !frees_quota_of(job.queue)) return false;
  const ReservedQuota* ahead = fits_offered_node && may_backfill(job.run_time, false)
                                   ? nullptr
                                   : backfill_->quota_reserved_in(job.queue, nullptr);
  ScoreIndex& index = context_.placer->index();
  const Request& request = job.pod.request;
  const Amounts cost =
      quota.cost_model().least(request, index.shape_of(request), *job.pod.constraints);
  context_.ledger->work().add(3);
  return !refusal_by_quota(quota, job.queue, cost, ahead) &&
         (fits_offered_node || index.fits_anywhere(request));
}

bool Offer::could_help(const SmallestJob& job) {
  return job.want == QueueingHints::Want::kRoom ? has_room(job) : has_quota(job, has_room(job));
}

bool Offer::may_be_used_by(const Pod& pod) {
  const SchedulingPolicy& scheduling = *pod.constraints->scheduling;
  if (!scheduling.gang.empty()) return true;  // The room may suit another member of the gang.
  if (may_backfill(scheduling.run_time, true)) return true;
  const Ledger& ledger = *context_.ledger;
  const Shape& shape = context_.placer->index().shape_of(pod.request);
  const NodeSet* closed = context_.placer->cluster().closed_for_maintenance(*pod.constraints);
  return any_node([&](NodeId node) {
    return fits(ledger.state(node), shape) &&
           (closed == nullptr || !closed->contains(ledger.nodes().rank_of(node))) &&
           selects_node(*pod.constraints->affinity, ledger.node(node)) &&
           !conflict_on_node(ledger, node, *pod.constraints);
  });
}

}  // namespace kerf
