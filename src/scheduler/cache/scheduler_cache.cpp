#include "scheduler/cache/scheduler_cache.h"

#include <algorithm>
#include <tuple>

#include "scheduler/cache/rebooking.h"
#include "scheduler/ledger/placeholders.h"

namespace kerf {

void Residents::put_node(Node node) {
  std::optional<GpuHolders> holders = std::exchange(node.holders, std::nullopt);
  auto id = ledger_->find_node(node.name);
  bool changed = false;
  if (id && ledger_->node(*id).resources != node.resources) {
    ledger_->set_resources(*id, node.resources);
    changed = changes_.quota_is_stale = true;
  }
  if (id && ledger_->node(*id).gpu_resources != node.gpu_resources) {
    ledger_->set_gpu_resources(*id, node.gpu_resources);
    changed = true;
  }
  if (!id || ledger_->node(*id) != node) {
    id = ledger_->put_node(std::move(node));
    lose_earmarks(*id);
    changed = changes_.nodes_changed = true;
  }
  const auto known = holders_.extract(*id);
  changed |= known.empty() ? holders.has_value() : known.mapped() != holders;
  if (holders) holders_.emplace(*id, std::move(*holders));
  if (!changed) return;
  book_again(*id);
  changes_.openings.insert(*id);
}

void Residents::remove_node(const std::string& name) {
  const auto node = ledger_->find_node(name);
  if (!node) return;
  for (const Booking& booking : ledger_->bookings(*node)) {
    changes_.departed.push_back(booking.traits);
  }
  ledger_->remove_node(*node);
  holders_.erase(*node);
  lose_earmarks(*node);
  changes_.openings.erase(*node);
  changes_.nodes_changed = true;
}

Node Residents::copy_of(NodeId node) const {
  Node copy = ledger_->node(node);
  if (const auto holders = holders_.find(node); holders != holders_.end()) {
    copy.holders = holders->second;
  }
  return copy;
}

void Residents::set_unused_claim(const std::string& claim, const MaybeAllocation& allocation) {
  const auto old = unused_claims_.find(claim);
  if (old != unused_claims_.end()) {
    if (old->second == allocation) return;
    count_unused({.claim = claim, .allocation = old->second}, -1);
    unused_claims_.erase(old);
  }
  if (!allocation) return;
  unused_claims_.emplace(claim, *allocation);
  count_unused({.claim = claim, .allocation = allocation}, 1);
}

void Residents::count_unused(const DeviceClaimUse& use, int sign) {
  if (sign < 0) changes_.departed.emplace_back(Traits{.device_claims = {use}});
  const std::string& name = (*use.allocation)->reach.node;
  if (name.empty()) return ledger_->hold_unbooked(use, sign);
  Traits traits = *unused_by_node_name_[name];
  sign > 0 ? traits.device_claims.push_back(use) : void(std::erase(traits.device_claims, use));
  unused_by_node_name_[name] = Shared(std::move(traits));
  if (unused_by_node_name_[name].is_default()) unused_by_node_name_.erase(name);
  const auto node = ledger_->find_node(name);
  if (!node) return;
  book_again(*node);
  if (sign < 0) changes_.openings.insert(*node);
}

void Residents::forget_holder(NodeId node, const std::string& uid) {
  if (const auto holders = holders_.find(node); holders != holders_.end()) {
    holders->second.erase(uid);
  }
}

void Residents::lose_earmarks(NodeId node) {
  for (const Booking& earmark : earmarks_on(node)) changes_.lost_earmarks.push_back(earmark.pod);
  earmarks_.erase(node);
}

void Residents::add(PodId id, Entry&& entry) {
  with_run_time_ += entry.traits->tenancy->run_time ? 1 : 0;
  changes_.arrived.push_back(entry.traits);
  by_node_name_[entry.node].insert(id);
  residents_.emplace(id, std::move(entry));
}

void Residents::place(std::span<const Seat> seats, std::span<const Shared<Admission>> admissions,
                      Millis now) {
  Transaction transaction(*ledger_);
  std::set<NodeId> to_book_again;
  for (std::size_t i = 0; i < seats.size(); ++i) {
    const NodeId node = seats[i].decision.node;
    if (seats[i].reservation) to_book_again.insert(node);
    for (const Booking& earmark : earmarks_on(node)) {
      if (earmark.tenure != Tenure::kEarmarked) continue;
      if (ledger_->find_booking(node, earmark.pod) != nullptr) {
        transaction.release(earmark.pod, node);
      }
      to_book_again.insert(node);
    }
    book_seat(seats[i], admissions[i], now, transaction);
  }
  transaction.commit();
  // This may move a guess, so it must not come between two seats.
  for (const NodeId node : to_book_again) book_again(node);
}

void Residents::book_seat(const Seat& seat, Shared<Admission> admission, Millis now,
                          Transaction& transaction) {
  const auto& [member, decision, reservation] = seat;
  const Pod& pod = *member->pod;
  Booking booking = booking_for(member->id, pod, decision);
  booking.since = now;
  std::optional<Booking> left;
  if (reservation) {
    const Booking& reserved = *ledger_->find_booking(decision.node, *reservation);
    if (is_reusable(*reserved.traits)) left = left_beside(reserved, booking);
    transaction.release(*reservation, decision.node);
  }
  transaction.place(decision.node, booking);
  if (left) transaction.record(decision.node, *left);

  const Node& node = ledger_->node(decision.node);
  Entry entry{
      node.name,   {}, booking.traits, std::move(admission), now, requests_.acquire(pod.request),
      pod.priority};
  for (const Slice& slice :
       std::span(decision.gpus).first(decision.gpus.size() - decision.claimed)) {
    entry.gpu_uuids.push_back(node.gpus[slice.gpu].uuid);
  }
  add(member->id, std::move(entry));
}

void Residents::put(PodId id, Resident resident) {
  bool doomed = false;
  if (const auto known = residents_.find(id); known != residents_.end()) {
    Entry& old = known->second;
    if (std::tie(old.node, requests_[old.request], old.gpu_uuids, old.traits, old.starting,
                 old.priority, old.admission) ==
        std::tie(resident.node, resident.request, resident.gpu_uuids, resident.traits,
                 resident.starting, resident.priority, resident.admission)) {
      // A change of its phase frees no room, so nobody has to hear of it.
      const bool is_news = std::exchange(old.pending, resident.pending) != resident.pending;
      if (const auto node = is_news ? ledger_->find_node(old.node) : std::nullopt) {
        book_again(*node);
      }
      return;
    }
    doomed = old.doomed;
    if (old.node == resident.node) resident.since = old.since;
  }
  erase(id);
  const auto node = ledger_->find_node(resident.node);
  add(id, {std::move(resident.node), std::move(resident.gpu_uuids), std::move(resident.traits),
           std::move(resident.admission), resident.since, requests_.acquire(resident.request),
           resident.priority, resident.starting, doomed, resident.pending});
  changes_.quota_is_stale |= !node;
  if (!node) return;

  const NodeState before = ledger_->state(*node);
  book_again(*node);
  // A guess may have moved off a GPU to make way.
  const auto has_not_grown = [](const GpuState& now, const GpuState& then) {
    return now.free <= then.free && now.free_mebibytes <= then.free_mebibytes;
  };
  if (!std::ranges::equal(ledger_->state(*node).gpus, before.gpus, has_not_grown)) {
    changes_.openings.insert(*node);
  }
}

void Residents::erase(PodId id) {
  const auto known = residents_.extract(id);
  if (known.empty()) return;
  requests_.release(known.mapped().request);
  with_run_time_ -= known.mapped().traits->tenancy->run_time ? 1 : 0;
  changes_.departed.push_back(known.mapped().traits);
  const auto neighbours = by_node_name_.find(known.mapped().node);
  neighbours->second.erase(id);
  if (neighbours->second.empty()) by_node_name_.erase(neighbours);
  const auto node = ledger_->find_node(known.mapped().node);
  changes_.quota_is_stale |= !node;
  if (!node) return;
  book_again(*node);
  changes_.openings.insert(*node);
}

void Residents::set_doomed(PodId id, bool doomed) {
  Entry& pod = residents_.at(id);
  pod.doomed = doomed;
  const auto node = ledger_->find_node(pod.node);
  if (!node) return;
  if (pod.traits->tenancy->reservation) return book_again(*node);
  Booking booking = *ledger_->find_booking(*node, id);
  booking.tenure = pod.is_leaving() ? Tenure::kLeaving : Tenure::kRunning;
  Transaction transaction(*ledger_);
  transaction.release(id, *node);
  transaction.record(*node, booking);
  transaction.commit();
}

std::vector<Quota::Stray> Residents::strays() const {
  std::vector<Quota::Stray> strays;
  // In hash order, but they are only summed.
  for (const auto& [node, pods] : by_node_name_) {
    if (ledger_->find_node(node)) continue;
    for (const PodId id : pods) strays.push_back({&request_of(id), &*traits_of(id)});
  }
  return strays;
}

void Residents::add_earmark(NodeId node, Booking booking) {
  Transaction transaction(*ledger_);
  transaction.record(node, booking);
  transaction.commit();
  earmarks_[node].push_back(std::move(booking));
}

void Residents::remove_earmark(NodeId node, PodId pod) {
  const auto on_node = earmarks_.find(node);
  const auto is_its_own = [pod](const Booking& earmark) { return earmark.pod == pod; };
  if (on_node == earmarks_.end() || std::erase_if(on_node->second, is_its_own) == 0) return;
  if (on_node->second.empty()) earmarks_.erase(on_node);
  Transaction transaction(*ledger_);
  changes_.departed.push_back(ledger_->find_booking(node, pod)->traits);
  transaction.release(pod, node);
  transaction.commit();
  changes_.openings.insert(node);
}

std::span<const Booking> Residents::earmarks_on(NodeId node) const {
  const auto on_node = earmarks_.find(node);
  return on_node != earmarks_.end() ? std::span(on_node->second) : std::span<const Booking>();
}

void Residents::book_again(NodeId node) {
  std::vector<Lodger> lodgers;
  if (const auto pods = by_node_name_.find(ledger_->node(node).name); pods != by_node_name_.end()) {
    for (const PodId id : pods->second) {
      const Entry& pod = residents_.at(id);
      const Tenure staying =
          pod.traits->tenancy->reservation ? Tenure::kReserved : Tenure::kRunning;
      lodgers.push_back({id, &requests_[pod.request], pod.gpu_uuids, &pod.traits, pod.starting,
                         pod.priority, pod.since, pod.is_leaving() ? Tenure::kLeaving : staying,
                         &*pod.admission, pod.pending});
    }
  }
  const auto holders = holders_.find(node);
  const auto unused = unused_by_node_name_.find(ledger_->node(node).name);
  rebook(*ledger_, node, lodgers,
         {holders != holders_.end() ? &holders->second : nullptr,
          unused != unused_by_node_name_.end() ? unused->second : Shared<Traits>()},
         earmarks_on(node));
}

}  // namespace kerf
