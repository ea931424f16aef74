#include "scheduler/topology/domain_choice.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "base/rounding.h"

namespace kerf {
namespace {

class FillOrder {
 public:
  FillOrder(ClusterIndex& cluster, const RoomWanted& wanted)
      : cluster_(&cluster), wanted_(&wanted) {}

  // Lists the domains under `whole`, of which `copies` are wanted, and then `whole` itself.
  void add(const Domain& whole, std::span<const TopologyLevel* const> levels, std::int64_t copies) {
    if (!levels.empty()) add_children(whole, levels, copies);
    domains_.push_back(&whole);
  }

  std::vector<const Domain*> take() { return std::move(domains_); }

 private:
  using Child = std::pair<std::int64_t, DomainId>;  // A domain, after its room.

  void add_children(const Domain& whole, std::span<const TopologyLevel* const> levels,
                    std::int64_t copies) {
    const TopologyLevel& level = *levels.front();
    const std::shared_ptr<const DomainRoom> room = cluster_->room_for(wanted_->request, level);
    cluster_->ledger().work().add(whole.ranks().size() / 8);
    std::vector<Child> children;
    for (const DomainId id : domains_meeting(level, whole)) {
      if (room->of(id) > 0) children.emplace_back(room->of(id), id);
    }
    std::ranges::stable_sort(children, std::greater(), &Child::first);
    for (auto next = children.begin(); next != children.end(); ++next) {
      if (copies > 0) {
        const auto best = next + position_of_best({next, children.end()}, level, copies);
        std::rotate(next, best, best + 1);
      }
      // The domains beyond those needed only serve members that fail a filter in these.
      add(level[next->second], copies > 0 ? levels.subspan(1) : levels.first(0), copies);
      copies -= next->first;
    }
  }

  // `children` has the roomiest first.
  std::ptrdiff_t position_of_best(std::span<const Child> children, const TopologyLevel& level,
                                  std::int64_t copies) const {
    for (const NodeId node : wanted_->neighbours) {
      const auto own =
          std::ranges::find(children, level.domain_of(cluster_->nodes().rank_of(node)),
                            [](const Child& child) { return std::optional(child.second); });
      if (own != children.end()) return own - children.begin();
    }
    const auto too_small =
        std::ranges::upper_bound(children, copies, std::greater(), &Child::first);
    if (too_small == children.begin()) return 0;
    return std::ranges::lower_bound(children, std::prev(too_small)->first, std::greater(),
                                    &Child::first) -
           children.begin();
  }

  ClusterIndex* cluster_;
  const RoomWanted* wanted_;
  std::vector<const Domain*> domains_;
};

}  // namespace

DomainChoice::Limits DomainChoice::Limits::within(const TopologyLevel& level,
                                                  const Domain& domain) const {
  NodeSet elsewhere = level.labelled();
  domain.remove_from(elsewhere);
  return {(inside & level.labelled()) - elsewhere, inside_or_outside - elsewhere};
}

DomainChoice::Limits DomainChoice::limits(const PlacementContext& context, const Job& job) const {
  if (group_limits) return *group_limits;
  const NodeIndex& nodes = context.ledger->nodes();
  if (domains.empty()) return {nodes.all(), nodes.all()};
  Limits own{nodes.none(), nodes_outside(context, job)};
  domains.back()->add_to(own.inside);
  own.inside_or_outside |= own.inside;
  return own;
}

NodeSet nodes_outside(const PlacementContext& context, const Job& job) {
  const TopologyRules& rules = job.topology;
  const std::string& name =
      rules.required_level.empty() ? rules.preferred_level : rules.required_level;
  const NodeSet& all = context.ledger->nodes().all();
  return name.empty() ? all : all - context.topology().level(name).labelled();
}

RoomWanted RoomWanted::of(std::span<const JobMember* const> members,
                          const std::vector<std::string>& model_names) {
  const Request& largest = members.front()->pod->request;
  MilliGpu total;
  for (const JobMember* member : members) total += member->pod->request.total_gpu();
  return {restricted_to_models(largest, model_names),
          largest.gpu.is_none() ? std::ssize(members)
                                : divide_rounding_up(total.count(), largest.total_gpu().count())};
}

std::vector<const Domain*> fill_order(ClusterIndex& cluster, const Domain& whole,
                                      std::span<const TopologyLevel* const> levels_under,
                                      const RoomWanted& wanted) {
  FillOrder order(cluster, wanted);
  order.add(whole, levels_under, wanted.copies);
  return order.take();
}

std::vector<DomainId> domains_meeting(const TopologyLevel& level, const Domain& domain) {
  std::vector<DomainId> ids;
  for (const Rank rank : domain.ranks()) {
    const std::optional<DomainId> id = level.domain_of(rank);
    if (id && (ids.empty() || ids.back() != *id)) ids.push_back(*id);
  }
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

}  // namespace kerf
