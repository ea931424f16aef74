#include "scheduler/limits/idle_pods.h"

#include <algorithm>
#include <utility>

#include "base/containers.h"
#include "model/priority_class.h"

namespace kerf {

void IdlePods::note_measurement(const std::string& node) {
  if (is_in_use_) changed_nodes_.insert(node);
}

void IdlePods::on_queues_changed() {
  const QueueTree& tree = deps_.quota->tree();
  const bool was_in_use = std::exchange(
      is_in_use_, std::ranges::any_of(tree.top_down(),
                                      [&tree](QueueId id) { return tree[id].idle.has_value(); }));
  if (!was_in_use && !is_in_use_) return;
  for (const auto& [node, pods] : idle_) changed_nodes_.insert(node);
  for (const auto& [node, load] : deps_.object_store->all<NodeLoad>()) changed_nodes_.insert(node);
}

void IdlePods::forget(PodId id) {
  deps_.eligibility->set_idle(id, false);
  if (auto* pods = find_or_null(idle_, deps_.cache->node_of(id))) pods->erase(id);
}

void IdlePods::read_node(const std::string& name, std::set<PodId>& changed) {
  if (const auto old = idle_.extract(name)) {
    for (const auto& [id, measured_at] : old.mapped()) changed.insert(id);
  }
  const auto* load = deps_.object_store->find<NodeLoad>(name);
  const std::optional<NodeId> node = deps_.ledger->find_node(name);
  if (load == nullptr || !node || load->measured_at + kLoadExpiry <= *deps_.now) return;
  for (const Booking& booking : deps_.ledger->bookings(*node)) {
    deps_.ledger->work().add(1);
    // The driver reports no use for a MIG instance or a failed GPU, which must not pass for
    // idleness.
    const auto is_unmeasured = [&](const GpuAllocation& allocation) {
      const Gpu& gpu = deps_.ledger->node(*node).gpus[allocation.gpu];
      return !gpu.mig_profile.empty() || allocation.is_on_demand() || gpu.faulty;
    };
    if (!booking.is_a_pod() || booking.gpus.empty() || booking.vanished_gpus > 0 ||
        std::ranges::any_of(booking.gpus, is_unmeasured) || booking.priority >= kCriticalPriority ||
        booking.constraints->scheduling->other_scheduler ||
        booking.constraints->scheduling->lifespan == Lifespan::kPartOfNode) {
      continue;
    }
    const std::optional<IdlePolicy>& policy =
        deps_.quota->tree()[deps_.quota->queue_of(booking)].idle;
    const auto measured = std::ranges::find(load->pods, booking.constraints->uid, &PodLoad::uid);
    if (policy && measured != load->pods.end() && measured->gpu &&
        measured->gpu->idle >= policy->after) {
      idle_[name][booking.pod] = load->measured_at;
      changed.insert(booking.pod);
    }
  }
}

std::optional<Millis> IdlePods::idle_as_of(const GangTracker::Gang& gang) const {
  std::optional<Millis> oldest;
  for (const auto& [id, member] : gang.members) {
    if (member.state == GangTracker::State::kWaiting || member.totals.gpu == MilliGpu()) continue;
    const auto* pods = find_or_null(idle_, member.node);
    const Millis* measured_at = pods != nullptr ? find_or_null(*pods, id) : nullptr;
    if (measured_at == nullptr) return std::nullopt;
    oldest = std::min(*measured_at, oldest.value_or(*measured_at));
  }
  return oldest;
}

bool IdlePods::apply(PodId id, std::optional<Millis> measured_at) const {
  const QueueTree::Branch& queue =
      deps_.quota->tree()[deps_.quota->queue_of(*deps_.cache->constraints_of(id))];
  if (!measured_at || !queue.idle) {
    deps_.notices->erase(id, EvictionCause::kIdle);
    deps_.eligibility->set_idle(id, false);
    return false;
  }
  const EvictionNotices::Notice* old = deps_.notices->find(id, EvictionCause::kIdle);
  const Millis length =
      deps_.notices->notice_of(id, std::min(EvictionNotices::kUsualNotice, queue.idle->after));
  const Millis at = old != nullptr ? old->at : deps_.notices->end_of_notice(id, length);
  const bool is_confirmed = *measured_at >= at;
  const bool evicts = queue.idle->action == IdlePolicy::Action::kEvict;
  deps_.notices->put({{id, EvictionCause::kIdle, queue.name},
                      at,
                      *deps_.now,
                      is_confirmed && evicts ? std::optional(*deps_.now) : std::nullopt});
  const bool is_a_first_victim = is_confirmed && !evicts;
  return deps_.eligibility->set_idle(id, is_a_first_victim) && is_a_first_victim;
}

bool IdlePods::update() {
  std::set<PodId> changed;
  for (const std::string& node : std::exchange(changed_nodes_, {})) read_node(node, changed);
  bool has_new_victims = false;
  std::set<std::string_view> gangs;
  for (const PodId id : changed) {
    const GangTracker::Gang* gang =
        deps_.gangs->find(deps_.cache->constraints_of(id)->scheduling->gang);
    if (gang == nullptr || gang->spec().minimum == 0) {
      const auto* pods = find_or_null(idle_, deps_.cache->node_of(id));
      const Millis* measured_at = pods != nullptr ? find_or_null(*pods, id) : nullptr;
      has_new_victims |=
          apply(id, measured_at != nullptr ? std::optional(*measured_at) : std::nullopt);
    } else if (gangs.insert(gang->name).second) {
      deps_.ledger->work().add(gang->members.size());
      const std::optional<Millis> measured_at = idle_as_of(*gang);
      for (const auto& [member_id, member] : gang->members) {
        if (deps_.cache->contains(member_id)) has_new_victims |= apply(member_id, measured_at);
      }
    }
  }
  return has_new_victims;
}

}  // namespace kerf
