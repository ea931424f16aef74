#include "tools/autoscale/simulated_cloud.h"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "k8s/fields/names.h"
#include "scheduler/defrag/defrag.h"
#include "scheduler/framework/deadline.h"
#include "tools/autoscale/node_groups.h"
#include "tools/autoscale/node_shapes.h"
#include "tools/autoscale/scale_down.h"
#include "tools/snapshot/node_copies.h"

namespace kerf {
namespace {

constexpr Millis kScanInterval{10'000};
constexpr Millis kBetweenScaleDowns{30'000};
// The live scheduler chooses more often, which would take most of a long replay's time.
constexpr Millis kBetweenDrainChoices{300'000};

}  // namespace

SimulatedCloud::SimulatedCloud(const Replay& replay, CloudOptions options)
    : settings_(replay.engine), options_(std::move(options)) {
  const NodeGroups groups = NodeGroups::among(replay.objects);
  for (const NodeGroup& group : groups.configured()) {
    launch(groups_[group.name] = {group}, group.min_nodes, Millis(), Millis());
  }
}

std::optional<std::size_t> SimulatedCloud::find_rental(const std::string& node) const {
  const std::size_t* position = find_or_null(running_, node);
  return position != nullptr ? std::optional(*position) : std::nullopt;
}

void SimulatedCloud::on_step(const ReplayStep& step) {
  bool has_changed_room = false;
  for (const Event& event : step.events) {
    has_changed_room |= std::holds_alternative<event::PodRemoved>(event);
    if (!std::holds_alternative<event::PodTerminating>(event)) observed_.apply(event);
  }
  bool is_any_refused = false;
  for (const Action& action : step.actions) {
    is_any_refused |= std::holds_alternative<action::Wait>(action);
    const auto* bind = std::get_if<action::Bind>(&action);
    if (bind == nullptr) continue;
    observed_.apply(event::PodBound{bind->pod, as_bound(*bind, *step.engine, step.now)});
    empty_since_.erase(step.engine->ledger().node(bind->node).name);
    has_changed_room = true;
  }
  if (is_any_refused || (has_changed_room && depends_on_room_)) {
    set_if_earlier(plan_at_, next_multiple(step.now, kScanInterval));
  }
  if (!has_changed_room) return;
  set_if_earlier(scale_down_at_, next_multiple(step.now, kBetweenScaleDowns));
  set_if_earlier(drain_at_, next_multiple(step.now, kBetweenDrainChoices));
  if (options_.defrag_every) {
    set_if_earlier(defrag_at_, next_multiple(step.now, *options_.defrag_every));
  }
}

std::optional<Millis> SimulatedCloud::next_time() const {
  std::optional<Millis> next = provisioner_.next_deadline(acted_at_);
  for (const std::optional<Millis> time : {plan_at_, scale_down_at_, drain_at_, defrag_at_}) {
    set_if_earlier(next, time);
  }
  if (!booting_.empty()) set_if_earlier(next, booting_.begin()->first);
  for (const StockOut& one : options_.stock_outs) {
    if (one.until > acted_at_ && !provisioner_.state().wanted.empty()) {
      set_if_earlier(next, one.until);
    }
  }
  return next;
}

bool SimulatedCloud::expects_more_stock() const {
  return std::ranges::any_of(options_.stock_outs,
                             [this](const StockOut& one) { return one.until > acted_at_; });
}

std::vector<ReplayCloud::Move> SimulatedCloud::act(Millis now, Engine& engine,
                                                   std::vector<Event>& events) {
  const auto is_due = [now](std::optional<Millis>& time) {
    return time && *time <= now && std::exchange(time, std::nullopt);
  };
  const std::optional<Millis> deadline = provisioner_.next_deadline(std::exchange(acted_at_, now));
  provisioner_.expire(now);
  failures_ += provisioner_.take_failures().size();
  if (is_due(plan_at_) || (deadline && *deadline <= now)) plan(now, engine);
  launch_what_is_wanted(now);
  // The other steps read the engine, so each waits until it has seen the events of the one before.
  finish_booting(now, events);
  provisioner_.update_holds(events);
  if (!events.empty()) {
    set_if_earlier(scale_down_at_, next_multiple(now, kBetweenScaleDowns));
    set_if_earlier(drain_at_, next_multiple(now, kBetweenDrainChoices));
  } else if (is_due(scale_down_at_)) {
    remove_empty_nodes(now, engine, events);
  } else if (is_due(drain_at_)) {
    mark_draining_nodes(engine, events);
  } else if (is_due(defrag_at_)) {
    return plan_moves(engine);
  }
  return {};
}

void SimulatedCloud::plan(Millis now, const Engine& engine) {
  Snapshot snapshot = snapshot_for_a_plan(engine, settings_, provisioner_.state(), now);
  // With nothing waiting, the plan only cancels what has been asked for.
  if (!observed_.waiting_ids().empty()) observed_.copy_into(snapshot);
  ScaleUpPlan plan = snapshot.waiting.empty() ? ScaleUpPlan{provisioner_.state().shapes}
                                              : plan_scale_up(std::move(snapshot));
  depends_on_room_ = !plan.gangs.empty() ||
                     !std::ranges::all_of(plan.notes, &ScaleUpPlan::Note::awaits_nodes) ||
                     !engine.object_store().all<Queue>().empty();
  provisioner_.apply(std::move(plan), now);
}

// The nodes that are launched together fill whole racks.
void SimulatedCloud::launch(Group& group, std::int64_t count, Millis now, Millis ready_at) {
  const NodeGroup& spec = group.spec;
  const std::int64_t first = group.launched;
  for (std::int64_t i = 0; i < count; ++i) {
    Node node =
        empty_copy_of(*spec.node_template, fmt::format("{}-{}", spec.name, ++group.launched));
    if (!spec.rack_label.empty()) {
      const std::string rack = fmt::format("{}-{}", spec.name, first + (i / spec.nodes_per_rack));
      node.labels = node.labels.with(Labels({{spec.rack_label, rack}}));
    }
    const std::int64_t price = price_of(spec, node);
    booting_.emplace(ready_at, rentals_.size());
    rentals_.push_back({std::move(node), spec.name, price, now});
    ++group.nodes;
    ++group.booting;
  }
}

void SimulatedCloud::launch_what_is_wanted(Millis now) {
  const AutoscalerState& state = provisioner_.state();
  std::map<std::pair<std::string, std::string>, std::int64_t> wanted;  // By group and gang.
  for (const WantedNode& one : state.wanted) {
    ++wanted[{find_shape(state.shapes, one.shape)->group.name, one.gang}];
  }
  std::map<std::string, std::int64_t> coming;
  for (const auto& [name, group] : groups_) coming[name] = group.booting;
  for (const auto& [key, count] : wanted) {
    Group& group = groups_.at(key.first);
    std::int64_t most = group.spec.max_nodes;
    for (const StockOut& one : options_.stock_outs) {
      if (one.group == key.first && one.from <= now && now < one.until) {
        most = std::min(most, one.most_nodes);
      }
    }
    const std::int64_t covered = std::min(count, coming[key.first]);
    coming[key.first] -= covered;
    launch(group, std::min(count - covered, most - group.nodes), now, now + group.spec.boot_time);
  }
}

void SimulatedCloud::finish_booting(Millis now, std::vector<Event>& events) {
  while (!booting_.empty() && booting_.begin()->first <= now) {
    const std::size_t position = booting_.extract(booting_.begin()).mapped();
    const Rental& rental = rentals_[position];
    --groups_.at(rental.group).booting;
    running_[rental.node.name] = position;
    provisioner_.note_node(rental.node);
    events.emplace_back(event::NodeChanged{rental.node});
    set_if_earlier(plan_at_, next_multiple(now, kScanInterval));
  }
  provisioner_.open_ready_nodes();
}

void SimulatedCloud::remove_empty_nodes(Millis now, const Engine& engine,
                                        std::vector<Event>& events) {
  const Ledger& ledger = engine.ledger();
  std::erase_if(running_, [&](const auto& entry) {
    const auto& [name, position] = entry;
    const auto holds_room = [](const Booking& booking) {
      return booking.state != BookingState::kBackfillReserved;
    };
    Group& group = groups_.at(rentals_[position].group);
    if (std::ranges::any_of(ledger.bookings(*ledger.find_node(name)), holds_room) ||
        group.nodes <= group.spec.min_nodes ||
        engine.object_store().find<NodeHold>(name) != nullptr) {
      empty_since_.erase(name);
      return false;
    }
    const Millis due =
        empty_since_.try_emplace(name, now).first->second + options_.scale_down_after;
    if (now < due) {
      set_if_earlier(scale_down_at_, due);
      return false;
    }
    rentals_[position].until = now;
    --group.nodes;
    empty_since_.erase(name);
    provisioner_.note_node_removed(name);
    events.emplace_back(event::NodeRemoved{name});
    if (depends_on_room_) set_if_earlier(plan_at_, next_multiple(now, kScanInterval));
    return true;
  });
}

void SimulatedCloud::mark_draining_nodes(const Engine& engine, std::vector<Event>& events) {
  const Ledger& ledger = engine.ledger();
  const NodeSet draining =
      ledger.nodes().set_of(choose_nodes_to_drain(ledger, engine.object_store()));
  for (const auto& [name, position] : running_) {
    const NodeId id = *ledger.find_node(name);
    const bool drains = draining.contains(ledger.nodes().rank_of(id));
    if (drains == has_taint(ledger.node(id).soft_taints, names::kDrainingTaint)) continue;
    Node node = rentals_[position].node;
    if (drains) {
      node.soft_taints.push_back({std::string(names::kDrainingTaint), "", "PreferNoSchedule"});
    }
    events.emplace_back(event::NodeChanged{std::move(node)});
  }
}

std::vector<ReplayCloud::Move> SimulatedCloud::plan_moves(Engine& engine) {
  const std::vector<NodeId> draining = draining_nodes(engine.ledger());
  if (draining.empty()) return {};
  engine.report();  // This brings the quota and the gangs up to date.
  const DefragPlan plan =
      plan_defrag(engine.planning(), {.drain = draining}, {.assumes_movable = true},
                  std::numeric_limits<std::int32_t>::max());
  std::vector<Move> moves;
  for (const DefragStep& step : plan.steps) {
    for (const auto& move : step.moves) {
      moves.push_back({move.pod, engine.ledger().node(move.to).name});
    }
  }
  return moves;
}

}  // namespace kerf
