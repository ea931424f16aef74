#include "scheduler/ledger/ledger.h"

#include <algorithm>

#include "base/error.h"
#include "model/limits.h"
#include "scheduler/ledger/placeholders.h"

namespace kerf {

NodeId Ledger::put_node(Node node) {
  KERF_CHECK(node.gpus.size() <= kMaxDevicesPerNode);
  ++layout_version_;
  node_index_.reset();
  const auto [entry, added] = ids_by_name_.try_emplace(node.name, accounts_.size());
  if (added && unused_ids_.empty()) {
    accounts_.emplace_back();
  } else if (added) {
    entry->second = unused_ids_.back();
    unused_ids_.pop_back();
  }

  Account& account = accounts_[entry->second.index()];
  if (added) {
    account.added_at = layout_version_;
  } else {
    release_names(account.empty);
  }
  account.empty = acquire_names(node);
  account.state = account.empty;
  drop_bookings(entry->second);
  account.node = std::move(node);
  return entry->second;
}

void Ledger::remove_node(NodeId id) {
  ++layout_version_;
  node_index_.reset();
  Account& account = accounts_[id.index()];
  release_names(account.empty);
  ids_by_name_.erase(account.node.name);

  drop_bookings(id);
  account = Account();
  unused_ids_.push_back(id);
}

NodeState Ledger::acquire_names(const Node& node) {
  NodeState empty{.free_cpu = node.cpu,
                  .free_memory = node.memory,
                  .free_pod_slots = node.max_pods,
                  .taints = taint_sets_.acquire(node.taints)};
  for (const Gpu& gpu : node.gpus) {
    empty.gpus.push_back({models_.acquire(GpuKind::of(gpu)),
                          GpuDemand::whole(1).mebibytes_of(gpu.memory),
                          gpu.healthy ? kWholeGpu : MilliGpu()});
  }
  empty.summarise_gpus();
  return empty;
}

void Ledger::release_names(const NodeState& empty) {
  taint_sets_.release(empty.taints);
  for (const GpuState& gpu : empty.gpus) models_.release(gpu.model);
}

std::optional<NodeId> Ledger::find_node(const std::string& name) const {
  const auto entry = ids_by_name_.find(name);
  if (entry == ids_by_name_.end()) return std::nullopt;
  return entry->second;
}

bool Ledger::is_before(NodeId a, NodeId b) const {
  return order_ == NodeOrder::kByName
             ? node(a).name < node(b).name
             : accounts_[a.index()].added_at < accounts_[b.index()].added_at;
}

std::vector<NodeId> Ledger::nodes_in_order() const {
  std::vector<NodeId> nodes;
  nodes.reserve(ids_by_name_.size());
  for_each_node([&nodes](NodeId id) { nodes.push_back(id); });
  std::ranges::sort(nodes, [this](NodeId a, NodeId b) { return is_before(a, b); });
  return nodes;
}

Overbooking Ledger::overbooking(NodeId id) const {
  const Account& account = accounts_[id.index()];
  return account.overbooked ? Overbooking::of(account.empty, account.bookings) : Overbooking();
}

const Booking* Ledger::find_booking(NodeId id, PodId pod) const {
  const auto all = bookings(id);
  const auto place = std::ranges::lower_bound(all, pod, {}, &Booking::pod);
  return place != all.end() && place->pod == pod ? &*place : nullptr;
}

Shape Ledger::shape_of(const Request& request) const {
  Shape shape{.cpu = request.cpu, .memory = request.memory, .gpu = request.gpu};
  for (std::size_t i = 0; i < models_.id_limit(); ++i) {
    const ModelId id(i);
    const bool accepted = models_.is_held(id) && models_[id].suits(request);
    shape.mebibytes_by_model.push_back(accepted ? request.gpu.mebibytes_of(models_[id].memory)
                                                : Shape::kNotAccepted);
    const MigProfile* profile = accepted ? models_[id].mig_profile_for(request) : nullptr;
    if (profile == nullptr) continue;
    shape.gpu.each =
        std::min(shape.profiles_by_model.empty() ? kWholeGpu : shape.gpu.each, profile->part());
    shape.mebibytes_by_model.back() =
        GpuDemand::share(profile->part()).mebibytes_of(models_[id].memory);
    shape.profiles_by_model.resize(models_.id_limit());
    shape.profiles_by_model[i] = {models_[id].mig_profiles, profile};
  }
  for (std::size_t i = 0; i < taint_sets_.id_limit(); ++i) {
    const TaintSetId id(i);
    const bool tolerated =
        taint_sets_.is_held(id) && tolerates_all(request.tolerations, taint_sets_[id]);
    shape.tolerated_taint_sets.push_back(tolerated ? 1 : 0);
  }
  return shape;
}

const NodeIndex& Ledger::nodes() const {
  if (!node_index_ || !node_index_->describes(*this)) node_index_.emplace(*this);
  return *node_index_;
}

void Ledger::add_booking(NodeId id, const Booking& booking) {
  Account& account = accounts_[id.index()];
  const auto place = std::ranges::lower_bound(account.bookings, booking.pod, {}, &Booking::pod);
  KERF_CHECK(place == account.bookings.end() || place->pod != booking.pod);
  account.bookings.insert(place, booking);
  count(id, booking, 1);
  if (booking.constraints->resource_claims.empty()) {
    const bool had_room = account.state.has_room_for(booking);
    account.state.take(booking);
    if (!had_room) account.close_if_overbooked();
  } else {
    assign_claimed_gpus(id);
    account.add_up();
    account.close_if_overbooked();
  }
  mark_changed(id);
}

Booking Ledger::remove_booking(NodeId id, PodId pod) {
  Account& account = accounts_[id.index()];
  const auto place = std::ranges::lower_bound(account.bookings, pod, {}, &Booking::pod);
  KERF_CHECK(place != account.bookings.end() && place->pod == pod);
  Booking removed = std::move(*place);
  account.bookings.erase(place);
  count(id, removed, -1);
  if (removed.claimed > 0) assign_claimed_gpus(id);
  // The state is recomputed, since adding the booking back would be wrong on an overbooked node.
  account.add_up();
  if (account.overbooked || removed.claimed > 0) account.close_if_overbooked();
  mark_changed(id);
  return removed;
}

void Ledger::clear_bookings(NodeId id) {
  Account& account = accounts_[id.index()];
  for (const Booking& booking : account.bookings) count(id, booking, -1);
  account.bookings.clear();
  account.state = account.empty;
  account.overbooked = false;
  mark_changed(id);
}

void Ledger::Account::add_up() {
  state = empty;
  for (const Booking& booking : bookings) state.take(booking);
}

void Ledger::Account::close_if_overbooked() {
  const auto overbooking = Overbooking::of(empty, bookings, Overbooking::Counted::kAlsoTerminating);
  overbooked = overbooking.exists();
  if (overbooked) overbooking.close(state);
}

void Ledger::assign_claimed_gpus(NodeId id) {
  Account& account = accounts_[id.index()];
  std::vector<const ResourceClaimUse*> assigned;
  const auto assign_to = [&](Booking& booking) {
    GpuAllocations gpus(booking.gpus.begin(), booking.gpus.end() - booking.claimed);
    const std::size_t own = gpus.size();
    for (const ResourceClaimUse& use : booking.constraints->resource_claims) {
      const auto is_the_same = [&use](const ResourceClaimUse* other) {
        return other->claim == use.claim &&
               (*other->allocation)->has_the_devices_of(**use.allocation);
      };
      if (!use.allocation || (use.is_real() && std::ranges::any_of(assigned, is_the_same))) {
        continue;
      }
      if (use.is_real()) assigned.push_back(&use);
      add_claimed_gpus(account.node, **use.allocation, gpus);
    }
    if (gpus == booking.gpus) return;
    if (observer_ != nullptr) observer_->count(id, booking, -1);
    booking.claimed = static_cast<std::uint16_t>(gpus.size() - own);
    booking.gpus = std::move(gpus);
    if (observer_ != nullptr) observer_->count(id, booking, 1);
  };
  // Pods come before placeholders, so that a shared claim is charged to a pod's queue.
  for (const bool pods : {true, false}) {
    for (Booking& booking : account.bookings) {
      if (booking.is_a_pod() == pods && !booking.constraints->resource_claims.empty()) {
        assign_to(booking);
      }
    }
  }
}

// The observer is not notified, since the node that these bookings refer to is being replaced.
void Ledger::drop_bookings(NodeId id) {
  Account& account = accounts_[id.index()];
  for (const Booking& booking : account.bookings) count_in_totals(booking, -1);
  account.bookings.clear();
  account.overbooked = false;
}

void Ledger::hold_unbooked(const ResourceClaimUse& use, int sign) {
  held_devices_.count({.pod = Booking::kUnknownPods,
                       .constraints = Shared(PodConstraints{.resource_claims = {use}})},
                      sign);
}

void Ledger::count(NodeId id, const Booking& booking, int change) {
  work_.add(3);
  count_in_totals(booking, change);
  if (observer_ != nullptr) observer_->count(id, booking, change);
}

void Ledger::count_in_totals(const Booking& booking, int change) {
  held_devices_.count(booking, change);
  if (!booking.constraints->affinity->pod_anti_affinity.empty()) with_anti_affinity_ += change;
  if (!booking.is_a_placeholder()) return;
  placeholders_ += change;
  if (has_one_sided_constraints(*booking.constraints)) constrained_placeholders_ += change;
}

}  // namespace kerf
