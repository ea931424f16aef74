#include "controlplane/autoscaler/autoscaler.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/containers.h"
#include "base/log.h"
#include "base/text.h"
#include "tools/autoscale/node_groups.h"
#include "tools/autoscale/node_shapes.h"
#include "tools/autoscale/scale_down.h"

namespace kerf {
namespace {

constexpr Millis kBetweenPlans{2000};
constexpr Millis kLongestBetweenPlans{10'000};
// While nothing waits, a plan only learns the nodes' shapes.
constexpr Millis kBetweenIdlePlans{30'000};
// The pause after a plan is at least this many times as long as the plan took.
constexpr std::int64_t kPlanRestFactor = 3;
constexpr Millis kBetweenScans{500};
constexpr Millis kBetweenDrainChoices{15'000};
// A node is opened after this time even if its stand-in cannot be deleted.
constexpr Millis kLongestHandover{10'000};

// No MaintenanceWindow of the API server has a colon in its name.
MaintenanceWindow window_for_termination(const std::string& node, Millis now) {
  return {.name = "termination-notice:" + node, .nodes = {node}, .start = now};
}

// Kerf asks for a node beside an empty one of the same shape only if it cannot use that one, for
// example because of a maintenance window. An autoscaler would see the stand-in fit there.
bool would_take_a_stand_in(const Ledger& ledger, NodeId node,
                           const std::set<const NodeShape*>& awaited) {
  const auto is_of_node = [](const Booking& booking) {
    return !booking.is_a_pod() ||
           booking.constraints->scheduling->lifespan == Lifespan::kPartOfNode;
  };
  return !awaited.empty() && std::ranges::all_of(ledger.bookings(node), is_of_node) &&
         std::ranges::any_of(awaited, [&](const NodeShape* shape) {
           return is_of_shape(ledger.node(node), *shape);
         });
}

}  // namespace

Autoscaler::Autoscaler(Api& api, Informers& informers, const AutoscalerOptions& options,
                       EngineOptions settings)
    : api_(&api),
      settings_(std::move(settings)),
      provisioner_(options.limits, options.mode == AutoscalerOptions::Mode::kProvisioningRequests),
      requests_(api, options),
      marker_(api) {
  informers.subscribe(watched::kNodes, std::bind_front(&Autoscaler::node_changed, this),
                      std::bind_front(&Autoscaler::node_removed, this));
}

void Autoscaler::restore(AutoscalerState state) {
  provisioner_.restore(std::move(state));
  has_caught_up_ = false;
}

void Autoscaler::node_changed(const ObjectUpdate<Node>& node) {
  if (!node.is_valid) return;
  const std::string& name = node.value.name;
  provisioner_.note_node(node.value);
  marker_.node_changed(node.value, node.json);
  const bool has_notice = std::ranges::any_of(kTerminationTaints, [&node](std::string_view key) {
    return has_taint(node.value.taints, key);
  });
  if (has_notice && terminating_nodes_.insert(name).second) {
    unsent_.emplace_back(event::ObjectChanged{window_for_termination(name, api_->now())});
  } else if (!has_notice && terminating_nodes_.erase(name) > 0) {
    unsent_.emplace_back(event::ObjectRemoved{window_for_termination(name, Millis())});
  }
}

void Autoscaler::node_removed(const std::string& name) {
  provisioner_.note_node_removed(name);
  marker_.node_removed(name);
  if (terminating_nodes_.erase(name) > 0) {
    unsent_.emplace_back(event::ObjectRemoved{window_for_termination(name, Millis())});
  }
}

void Autoscaler::adjust_events(std::vector<Event>& events) {
  append(events, std::exchange(unsent_, {}));
  provisioner_.update_holds(events);
  thread_.observe(events);
}

bool Autoscaler::is_plan_due(const Engine& engine) const {
  const bool has_work =
      !state().wanted.empty() || !state().gangs.empty() ||
      std::ranges::any_of(engine.counts().waiting, [](auto pods) { return pods > 0; });
  const Millis now = api_->now();
  if (!has_planned_) return true;
  if (!has_work) return thread_.has_changes() && now >= started_at_ + kBetweenIdlePlans;
  return now >= not_before_ && (thread_.has_changes() || now >= started_at_ + kLongestBetweenPlans);
}

std::optional<std::vector<ScaleUpPlan::Note>> Autoscaler::plan(const Engine& engine, bool may_act) {
  const Millis now = api_->now();
  may_write_ = may_act && has_planned_;
  if (may_act && !std::exchange(has_caught_up_, true)) provisioner_.catch_up(engine.ledger());
  if (std::optional<ScaleUpPlan> plan = thread_.take_plan()) {
    std::vector<ScaleUpPlan::Note> notes = std::move(plan->notes);
    for (const std::string& gang : plan->given_up) {
      log::warn("released the nodes of the gang {}, as the rest cannot be had", in_quotes(gang));
    }
    const std::int64_t last_id = state().last_id;
    provisioner_.apply(std::move(*plan), now);
    log_new_asks(last_id);
    not_before_ = now + std::max(kBetweenPlans, (now - started_at_) * kPlanRestFactor);
    has_planned_ = true;
    shown_.reset();
    return notes;
  }
  if (thread_.is_busy()) return std::nullopt;
  if (may_act && is_plan_due(engine)) {
    started_at_ = now;
    thread_.start(snapshot_for_a_plan(engine, settings_, state(), now));
  } else if (!may_act && thread_.has_changes() && now >= started_at_ + kBetweenPlans) {
    started_at_ = now;
    thread_.start(std::nullopt);
  }
  return std::nullopt;
}

void Autoscaler::log_new_asks(std::int64_t after_id) const {
  std::map<std::pair<std::string, std::string>, std::size_t> counts;
  for (const WantedNode& wanted : state().wanted) {
    if (wanted.id > after_id) ++counts[{wanted.shape, wanted.gang}];
  }
  for (const auto& [key, count] : counts) {
    log::write(log::Level::kInfo, "asked for nodes",
               {{"shape", key.first}, {"nodes", std::to_string(count)}, {"gang", key.second}});
  }
}

void Autoscaler::write(const Engine& engine) {
  if (!may_write_) return;
  const Millis now = api_->now();
  const bool is_scan_due = now >= next_scan_at_;
  if (is_scan_due) {
    next_scan_at_ = now + kBetweenScans;
    for (const auto& [request, cause] : requests_.take_refusals()) {
      provisioner_.note_refused(request, cause);
    }
    provisioner_.expire(now);
    for (const auto& [group, message] : provisioner_.take_failures()) {
      log::warn("{}", message);
      ++failures_[group];
      has_planned_ = false;
    }
  }
  if (shown_ != state().wanted) {
    shown_ = state().wanted;
    requests_.update(state());
  }
  requests_.pump();
  // An autoscaler that saw a node fill up while its stand-in still waited would buy another.
  if (provisioner_.has_ready_nodes() && !ready_since_) ready_since_ = now;
  if (ready_since_ && (requests_.has_no_surplus() || now >= *ready_since_ + kLongestHandover)) {
    provisioner_.open_ready_nodes();
    ready_since_.reset();
  }
  if (is_scan_due) mark_nodes(engine);
  marker_.pump();
}

void Autoscaler::mark_nodes(const Engine& engine) {
  const Ledger& ledger = engine.ledger();
  if (api_->now() >= next_drain_at_) {
    next_drain_at_ = api_->now() + kBetweenDrainChoices;
    draining_.clear();
    for (const NodeId node : choose_nodes_to_drain(ledger, engine.object_store())) {
      draining_.insert(ledger.node(node).name);
    }
  }
  const std::map<std::string, NodeHold> holds = holds_of(state());
  std::set<const NodeShape*> awaited;
  for (const WantedNode& wanted : state().wanted) {
    if (wanted.node.empty()) awaited.insert(find_shape(state().shapes, wanted.shape));
  }
  awaited.erase(nullptr);
  marker_.update([&](const std::string& name) -> NodeMarker::Marks {
    const NodeHold* hold = find_or_null(holds, name);
    const std::optional<NodeId> node = ledger.find_node(name);
    return {.is_protected = hold != nullptr || (node && needs_protection(ledger, *node)),
            .is_kept = hold != nullptr ? !hold->gangs.empty()
                                       : node && would_take_a_stand_in(ledger, *node, awaited),
            .is_draining = hold == nullptr && draining_.contains(name)};
  });
}

void Autoscaler::report(Metrics& page) const {
  std::map<std::string, double> asked;
  for (const NodeShape& shape : state().shapes) {
    asked[shape.group.name] +=
        static_cast<double>(std::ranges::count(state().wanted, shape.name, &WantedNode::shape));
  }
  for (const auto& [group, nodes] : asked) {
    const double* failures = find_or_null(failures_, group);
    page.gauge("kerf_autoscaler_asked_nodes", "Nodes that have been asked for and are not ready.",
               nodes, {{"group", group}});
    page.counter("kerf_autoscaler_failures_total",
                 "Times that nodes were given up because they were not delivered.",
                 failures != nullptr ? *failures : 0, {{"group", group}});
  }
}

}  // namespace kerf
