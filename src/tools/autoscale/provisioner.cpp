#include "tools/autoscale/provisioner.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "scheduler/framework/deadline.h"
#include "tools/autoscale/node_groups.h"
#include "tools/autoscale/node_shapes.h"

namespace kerf {
namespace {

constexpr Millis kFirstBackoff{300'000};
constexpr Millis kLongestShapeBackoff{1'800'000};
// It is longer, because each of a gang's attempts pays for the nodes that do come.
constexpr Millis kLongestGangBackoff{7'200'000};
constexpr Millis kFailuresRememberedFor{3'600'000};
// A gang that has all its nodes and yet does not start keeps them for this long after it asked.
constexpr Millis kLongestKeep{1'800'000};

void back_off(Backoff& backoff, Millis now, Millis longest) {
  backoff.until = now + std::min(kFirstBackoff * (std::int64_t{1} << std::clamp<std::int64_t>(
                                                      backoff.failures, 0, 8)),
                                 longest);
  ++backoff.failures;
}

}  // namespace

void Provisioner::restore(AutoscalerState state) {
  state.limits = state_.limits;
  state_ = std::move(state);
  for (WantedNode& wanted : state_.wanted) wanted.request = requests_gangs_ ? wanted.request : 0;
  are_holds_current_ = false;
}

void Provisioner::catch_up(const Ledger& ledger) {
  std::vector<std::string> joined;
  for (const WantedNode& wanted : state_.wanted) {
    if (!wanted.node.empty()) joined.push_back(wanted.node);
  }
  for (const std::string& name : joined) {
    if (const std::optional<NodeId> id = ledger.find_node(name)) {
      note_node(ledger.node(*id));
    } else {
      note_node_removed(name);
    }
  }
  ledger.for_each_node([&](NodeId id) {
    const Node& node = ledger.node(id);
    if (!has_taint(node.taints, names::kStartupTaint)) return;
    highest_ids_[node.name] = state_.last_id;
    note_node(node);
  });
}

GangScaleUp* Provisioner::find_gang(const std::string& name) {
  const auto found = std::ranges::find(state_.gangs, name,
                                       [](const GangScaleUp& one) { return one.gangs.front(); });
  return found != state_.gangs.end() ? &*found : nullptr;
}

void Provisioner::take_gangs_from(ScaleUpPlan& plan, Millis now) {
  for (const std::string& gang : plan.given_up) {
    back_off(state_.gang_backoffs[gang], now, kLongestGangBackoff);
  }
  for (GangScaleUp& gang : plan.gangs) {
    const GangScaleUp* old = find_gang(gang.gangs.front());
    if (old != nullptr) {
      gang = {std::move(gang.gangs), std::move(gang.kept), old->asked_at, old->asks,
              old->failed_shapes};
    } else {
      gang.asked_at = now;
    }
  }
  state_.gangs = std::move(plan.gangs);
}

void Provisioner::apply(ScaleUpPlan plan, Millis now) {
  state_.shapes = std::move(plan.shapes);
  take_gangs_from(plan, now);
  std::map<std::int64_t, std::string> gangs_by_id;
  for (const WantedNode& wanted : plan.wanted) {
    gangs_by_id[wanted.id] = wanted.gang;
    const std::string* opened = find_or_null(opened_, wanted.id);
    if (GangScaleUp* gang = opened != nullptr ? find_gang(wanted.gang) : nullptr) {
      gang->kept.push_back(*opened);
    }
  }
  opened_.clear();
  // A node that has joined stays closed until it is ready, even if nothing needs it any more.
  std::erase_if(state_.wanted, [&](const WantedNode& wanted) {
    return !gangs_by_id.contains(wanted.id) && wanted.node.empty();
  });
  for (WantedNode& wanted : state_.wanted) wanted.gang = gangs_by_id[wanted.id];

  std::map<std::string, std::int64_t> requests;  // By gang.
  for (WantedNode& wanted : plan.wanted) {
    if (wanted.id != 0) continue;
    wanted.id = ++state_.last_id;
    wanted.asked_at = now;
    if (GangScaleUp* gang = find_gang(wanted.gang)) {
      const auto [request, is_new] = requests.try_emplace(wanted.gang, wanted.id);
      gang->asks += is_new ? 1 : 0;
      gang->asked_at = now;
      wanted.request = requests_gangs_ ? request->second : 0;
    }
    state_.wanted.push_back(std::move(wanted));
  }
  are_holds_current_ = false;
}

void Provisioner::note_node(const Node& node) {
  const auto own = std::ranges::find(state_.wanted, node.name, &WantedNode::node);
  WantedNode* match = own != state_.wanted.end() ? &*own : nullptr;
  std::int64_t& highest_id = highest_ids_.try_emplace(node.name, state_.last_id).first->second;
  if (match == nullptr && highest_id > 0) {
    // A node goes to the ask that is hardest to meet: one for a zone, and then one for a gang.
    const auto rank_of = [this](const WantedNode& one) {
      return std::pair(find_shape(state_.shapes, one.shape)->selector.entries().size(),
                       !one.gang.empty());
    };
    for (WantedNode& wanted : state_.wanted) {
      const NodeShape* shape = wanted.node.empty() && wanted.id <= highest_id
                                   ? find_shape(state_.shapes, wanted.shape)
                                   : nullptr;
      if (shape != nullptr && (match == nullptr || rank_of(wanted) > rank_of(*match)) &&
          is_of_shape(node, *shape)) {
        match = &wanted;
      }
    }
    // Otherwise it is tried again, since a node without a cloud's labels shows its shape late.
    if (match != nullptr || state_.wanted.empty()) highest_id = 0;
  }
  if (match == nullptr) return;
  const NodeShape* shape = find_shape(state_.shapes, match->shape);
  match->node = node.name;
  match->is_ready = shape == nullptr || is_ready(node, *shape);
  are_holds_current_ = false;
}

void Provisioner::note_node_removed(const std::string& name) {
  highest_ids_.erase(name);
  for (GangScaleUp& gang : state_.gangs) std::erase(gang.kept, name);
  for (WantedNode& wanted : state_.wanted) {
    if (wanted.node != name) continue;
    wanted.node.clear();
    wanted.is_ready = false;
  }
  are_holds_current_ = false;
}

bool Provisioner::has_ready_nodes() const {
  return std::ranges::any_of(state_.wanted, &WantedNode::is_ready);
}

void Provisioner::open_ready_nodes() {
  for (const WantedNode& wanted : state_.wanted) {
    if (!wanted.is_ready) continue;
    opened_[wanted.id] = wanted.node;
    state_.shape_backoffs.erase(wanted.shape);
    if (GangScaleUp* gang = find_gang(wanted.gang)) gang->kept.push_back(wanted.node);
    are_holds_current_ = false;
  }
  std::erase_if(state_.wanted, std::mem_fn(&WantedNode::is_ready));
}

void Provisioner::give_up_on(const std::string& shape,
                             const std::function<bool(const WantedNode&)>& is_lost,
                             const std::string& cause) {
  const auto goes = [&](const WantedNode& wanted) {
    return wanted.shape == shape && !wanted.is_ready && is_lost(wanted);
  };
  for (const WantedNode& wanted : state_.wanted) {
    GangScaleUp* gang = goes(wanted) ? find_gang(wanted.gang) : nullptr;
    if (gang != nullptr && !contains(gang->failed_shapes, shape)) {
      gang->failed_shapes.push_back(shape);
    }
  }
  const std::size_t lost = std::erase_if(state_.wanted, goes);
  const NodeShape* known = find_shape(state_.shapes, shape);
  failures_.push_back({known != nullptr ? known->group.name : shape,
                       fmt::format("gave up on {} of the shape {}: {}", count_of(lost, "node"),
                                   in_quotes(shape), cause)});
  are_holds_current_ = false;
}

// The cloud may still have nodes for a smaller request, so the shape does not back off.
void Provisioner::note_refused(std::int64_t request, const std::string& cause) {
  const auto is_refused = [request](const WantedNode& wanted) {
    return wanted.request == request && wanted.node.empty();
  };
  std::set<std::string> shapes;
  for (const WantedNode& wanted : state_.wanted) {
    if (is_refused(wanted)) shapes.insert(wanted.shape);
  }
  for (const std::string& shape : shapes) give_up_on(shape, is_refused, cause);
}

Millis Provisioner::deadline_of(const WantedNode& wanted) const {
  const NodeShape* shape = find_shape(state_.shapes, wanted.shape);
  return wanted.asked_at + (shape != nullptr ? shape->group.timeout : NodeGroup().timeout);
}

void Provisioner::expire(Millis now) {
  std::set<std::string> overdue;
  std::set<std::string> awaited;
  for (const WantedNode& wanted : state_.wanted) {
    if (!wanted.is_ready && deadline_of(wanted) <= now) overdue.insert(wanted.shape);
    awaited.insert(wanted.gang);
  }
  const auto is_lost = [&](const WantedNode& wanted) {
    return wanted.node.empty() || deadline_of(wanted) <= now;
  };
  for (const std::string& shape : overdue) {
    Backoff& backoff = state_.shape_backoffs[shape];
    back_off(backoff, now, kLongestShapeBackoff);
    give_up_on(shape, is_lost,
               fmt::format("they were not ready in time. None will be asked for in the next {}",
                           rough_duration(backoff.until - now)));
  }
  const auto is_stuck = [&](const GangScaleUp& gang) {
    return gang.asked_at + kLongestKeep <= now && !awaited.contains(gang.gangs.front());
  };
  if (std::erase_if(state_.gangs, is_stuck) > 0) are_holds_current_ = false;
  for (auto* backoffs : {&state_.shape_backoffs, &state_.gang_backoffs}) {
    std::erase_if(*backoffs, [now](const auto& one) {
      return one.second.until + kFailuresRememberedFor <= now;
    });
  }
}

std::optional<Millis> Provisioner::next_deadline(Millis now) const {
  std::optional<Millis> first;
  const auto consider = [&](Millis time) {
    if (time > now) set_if_earlier(first, time);
  };
  for (const WantedNode& wanted : state_.wanted) consider(deadline_of(wanted));
  for (const GangScaleUp& gang : state_.gangs) consider(gang.asked_at + kLongestKeep);
  for (const auto* backoffs : {&state_.shape_backoffs, &state_.gang_backoffs}) {
    for (const auto& [name, backoff] : *backoffs) consider(backoff.until);
  }
  return first;
}

void Provisioner::update_holds(std::vector<Event>& events) {
  if (std::exchange(are_holds_current_, true)) return;
  std::map<std::string, NodeHold> holds = holds_of(state_);
  for (const auto& [node, hold] : holds) {
    const NodeHold* old = find_or_null(holds_, node);
    if (old == nullptr || *old != hold) events.emplace_back(event::ObjectChanged{hold});
  }
  for (const auto& [node, hold] : holds_) {
    if (!holds.contains(node)) events.emplace_back(event::ObjectRemoved{hold});
  }
  holds_ = std::move(holds);
}

}  // namespace kerf
