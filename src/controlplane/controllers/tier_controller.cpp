#include "controlplane/controllers/tier_controller.h"

#include <algorithm>
#include <optional>
#include <variant>
#include <vector>

#include "base/json_output.h"
#include "k8s/objects/load_codec.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {
namespace {

constexpr Millis kBetweenSyncs{500};
constexpr Millis kBetweenPatchesOfANode{2000};
constexpr Millis kPatchTimeout{5000};

Load& amounts_of(Reclaimed& reclaimed, Tier tier) {
  return tier == Tier::kMid ? reclaimed.mid : reclaimed.batch;
}

void set_tier_resources(Reclaimed amounts, Node& node) {
  const auto set = [&node](std::string_view name, std::int64_t amount) {
    node.resources.erase(std::string(name));
    if (amount > 0) node.resources.emplace(name, amount);
  };
  for (const TierResources& names : kTierResources) {
    set(names.cpu, amounts_of(amounts, names.tier).cpu.count());
    set(names.memory, amounts_of(amounts, names.tier).memory.count());
  }
}

void add_tier_use(const ResourceUse& use, Reclaimed& total) {
  for (const TierResources& names : kTierResources) {
    if (use.name == names.cpu) amounts_of(total, names.tier).cpu += MilliCpu(use.amount);
    if (use.name == names.memory) amounts_of(total, names.tier).memory += Bytes(use.amount);
  }
}

}  // namespace

TierController::TierController(const ControllerContext& context)
    : Controller({.writes = {"nodes/status", "pods/eviction"},
                  .needs_current = {KindId::kNodeUsages},
                  .needs_whole_cluster = true,
                  // The previous leader may have lowered a tier's capacity.
                  .listed_on_takeover = {KindId::kNodes}}),
      api_(context.api),
      view_(context.view),
      ledger_(context.ledger),
      patches_(*context.api, 4),
      evictor_(*context.api, *context.view, *context.events, *context.workload_events) {}

void TierController::watch(Informers& informers) {
  informers.subscribe(watched::kNodes, std::bind_front(&TierController::node_changed, this),
                      [this](const std::string& name) { nodes_.erase(name); });
  informers.subscribe(watched::kNodeUsages, std::bind_front(&TierController::usage_changed, this),
                      [this](const std::string& name) { usages_.erase(name); });
}

void TierController::node_changed(const ObjectUpdate<Node>& node) {
  nodes_[node.value.name].capacity.observe(read_reclaimed(node.json["status"]["allocatable"]),
                                           node.json["metadata"]["resourceVersion"].text(),
                                           api_->now());
}

void TierController::usage_changed(const ObjectUpdate<NodeLoad>& update) {
  const NodeLoad& usage = update.value;
  usages_[usage.name] = {
      .measured_at = update.is_valid ? std::min(usage.measured_at, api_->now()) : Millis(),
      .reclaimed = usage.reclaimed,
      .to_evict = usage.to_evict};
}

const NodeLoad* TierController::fresh_usage_of(const std::string& node) const {
  const auto usage = usages_.find(node);
  return usage != usages_.end() && api_->now() < usage->second.measured_at + kLoadExpiry
             ? &usage->second
             : nullptr;
}

Reclaimed TierController::measured_on(const std::string& node) const {
  const NodeLoad* usage = fresh_usage_of(node);
  return usage != nullptr ? usage->reclaimed : Reclaimed();
}

// The sum includes binds in flight and reservations, whose pods the kubelet has yet to admit.
Reclaimed TierController::booked_on(const std::string& node) const {
  Reclaimed total;
  const std::optional<NodeId> id = ledger_->find_node(node);
  if (!id) return total;
  for (const Booking& booking : ledger_->bookings(*id)) {
    for (const ResourceUse& use : booking.constraints->resources) add_tier_use(use, total);
  }
  return total;
}

void TierController::adjust_events(std::vector<Event>& events) {
  const Millis now = api_->now();
  for (Event& event : events) {
    if (auto* changed = std::get_if<event::NodeChanged>(&event)) {
      Node& node = changed->node;
      const auto entry = nodes_.find(node.name);
      if (entry == nodes_.end()) continue;  // A later event removes the node.
      set_tier_resources(entry->second.capacity.update_usable(measured_on(node.name), now), node);
      entry->second.last_sent = node;
    } else if (const auto* removed = std::get_if<event::NodeRemoved>(&event)) {
      // The view also withdraws a Node that it cannot read.
      const auto entry = nodes_.find(removed->name);
      if (entry != nodes_.end()) entry->second.last_sent.reset();
    }
  }
  if (now < next_adjustment_) return;
  next_adjustment_ = now + kBetweenSyncs;
  for (auto& [name, node] : nodes_) {
    const Reclaimed before = node.capacity.usable();
    if (node.capacity.update_usable(measured_on(name), now) == before || !node.last_sent) continue;
    set_tier_resources(node.capacity.usable(), *node.last_sent);
    events.emplace_back(event::NodeChanged{*node.last_sent});
  }
}

void TierController::pump() {
  if (api_->now() >= next_sync_) {
    next_sync_ = api_->now() + kBetweenSyncs;
    const bool may_patch = patches_.is_idle();
    for (auto& [name, node] : nodes_) {
      evict_named_pods(name);
      if (!may_patch || api_->now() < node.next_write) continue;
      if (!node.capacity.is_out_of_step(measured_on(name))) continue;
      node.next_write = api_->now() + kBetweenPatchesOfANode;
      advertise(name);
    }
  }
  evictor_.pump();
  patches_.pump();
}

void TierController::advertise(const std::string& node) {
  const auto prepare = [this, node]() -> std::optional<HttpRequest> {
    const auto entry = nodes_.find(node);
    if (entry == nodes_.end()) return std::nullopt;
    TierCapacity& capacity = entry->second.capacity;
    const std::optional<Reclaimed> amounts =
        capacity.start_write(measured_on(node), booked_on(node));
    if (!amounts) return std::nullopt;
    const JsonValue resources = JsonValue::parse(encode_reclaimed(*amounts));
    const JsonValue patch = {{"metadata", {{"resourceVersion", capacity.resource_version()}}},
                             {"status", {{"capacity", resources}, {"allocatable", resources}}}};
    HttpRequest request =
        merge_patch("/api/v1/nodes/" + url_escape(node) + "/status", to_json_text(patch));
    request.timeout = kPatchTimeout;
    return request;
  };
  const auto on_response = [this](const HttpResponse& response) {
    const bool may_yet_apply = !response.ok() && !is_client_error(response);
    if (may_yet_apply) in_doubt_until_ = api_->now() + kPatchTimeout;
    // After a conflict the watch brings the newer Node, and the next sync starts from that.
    if (response.status != 409) {
      problem_.check(check_response(response), "cannot advertise a node's tiers");
    }
    return WriteQueue::Verdict::kDone;
  };
  patches_.push({prepare, on_response});
}

void TierController::evict_named_pods(const std::string& node) {
  const NodeLoad* usage = fresh_usage_of(node);
  if (usage == nullptr) return;
  for (const std::string& uid : usage->to_evict) {
    if (evictor_.is_evicting(uid)) continue;
    evictor_.evict(
        {.find_pod = std::bind_front(&TierController::find_victim, this, node, uid),
         .reason = "Reclaimed",
         .message = "Evicted because its node needs back the memory that it had borrowed."});
  }
}

const ObjectRef* TierController::find_victim(const std::string& node,
                                             const std::string& uid) const {
  const NodeLoad* usage = fresh_usage_of(node);
  return usage != nullptr && std::ranges::count(usage->to_evict, uid) > 0
             ? view_->find_tier_pod(uid, node)
             : nullptr;
}

}  // namespace kerf
