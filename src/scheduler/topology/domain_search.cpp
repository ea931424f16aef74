#include "scheduler/topology/domain_search.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "model/gpu_name.h"
#include "scheduler/topology/capacity_counter.h"

namespace kerf {
namespace {

std::optional<DomainId> domain_of_anchor(const Ledger& ledger, const Job& job,
                                         const TopologyLevel& level) {
  return job.anchor ? level.domain_of(ledger.nodes().rank_of(job.anchor->node)) : std::nullopt;
}

class DomainSearch {
 public:
  using Visit = absl::FunctionRef<bool(const DomainChoice&)>;

  DomainSearch(const PlacementContext& context, const Job& job, Visit visit)
      : context_(context),
        job_(&job),
        visit_(visit),
        required_(&required_level(*context.ledger, job)) {
    for (const std::vector<std::string>& names : model_choices(context, job)) {
      models_.push_back({names, CapacityCounter(context, job, names, Occupancy::kCurrent)});
    }
  }

  bool run() const {
    const TopologyRules& rules = job_->topology;
    if (rules.preferred_level.empty()) {
      return any_tightest_first(*required_, [&](const Model& model, DomainId id) {
        if (!is_open_to(*context_.ledger, *job_, id) ||
            !model.counter.might_hold((*required_)[id])) {
          return false;
        }
        if (rules.required_level.empty()) return visit_({{}, model.names});
        return visit_({{&(*required_)[id]}, model.names});
      });
    }
    const TopologyLevel& preferred =
        context_.ledger->nodes().level(rules.preferred_level, rules.required_level);
    const std::optional<DomainId> anchored = domain_of_anchor(*context_.ledger, *job_, preferred);
    const auto visit_one = [&](const Model& model, DomainId id) {
      const Domain& domain = preferred[id];
      return is_open_to(*context_.ledger, *job_, *required_->domain_of(domain.ranks().front())) &&
             model.counter.might_hold(domain) && visit_({{&domain}, model.names});
    };
    const auto visit_anchored = [&](const Model& model, DomainId id) {
      return id == anchored && visit_one(model, id);
    };
    const auto visit_other = [&](const Model& model, DomainId id) {
      return id != anchored && visit_one(model, id);
    };
    const auto visit_several = [&](const Model& model, DomainId id) {
      return is_open_to(*context_.ledger, *job_, id) &&
             model.counter.might_hold((*required_)[id]) &&
             visit_(spread_over(preferred, anchored, (*required_)[id], model));
    };
    return (anchored && any_tightest_first(preferred, visit_anchored)) ||
           any_tightest_first(preferred, visit_other) ||
           any_tightest_first(*required_, visit_several);
  }

 private:
  struct Model {
    std::vector<std::string> names;
    CapacityCounter counter;
  };

  // Calls `visit` for each model and each domain that has room for the job's largest members, until
  // that returns true.
  bool any_tightest_first(const TopologyLevel& level,
                          absl::FunctionRef<bool(const Model&, DomainId)> visit) const {
    if (models_.empty()) return false;
    if (models_.front().counter.largest() == nullptr ||
        (models_.size() == 1 && level.domains().size() == 1)) {
      for (const Model& model : models_) {
        for (std::size_t id = 0; id < level.domains().size(); ++id) {
          if (visit(model, DomainId(id))) return true;
        }
      }
      return false;
    }
    // The sorted lists of all models are merged.
    struct Cursor {
      const Model* model;
      std::shared_ptr<const DomainRoom> room;
      DomainRoom::TightestFirst::const_iterator next;
    };
    std::vector<Cursor> cursors;
    for (const Model& model : models_) {
      const CapacityCounter::Kind& largest = *model.counter.largest();
      auto room = context_.placer->cluster().room_for(largest.request, level);
      const auto first = room->tightest_first().lower_bound({largest.count, DomainId(0)});
      cursors.push_back({&model, std::move(room), first});
    }
    while (true) {
      std::erase_if(cursors,
                    [](const Cursor& one) { return one.next == one.room->tightest_first().end(); });
      if (cursors.empty()) return false;
      Cursor& tightest =
          *std::ranges::min_element(cursors, {}, [](const Cursor& one) { return one.next->first; });
      if (visit(*tightest.model, (tightest.next++)->second)) return true;
    }
  }

  // The choice that fills the preferred domains within `whole` one after another, the roomiest
  // first.
  static DomainChoice spread_over(const TopologyLevel& preferred, std::optional<DomainId> anchored,
                                  const Domain& whole, const Model& model) {
    std::set<DomainId> within;
    for (const Rank rank : whole.ranks()) {
      if (const auto id = preferred.domain_of(rank)) within.insert(*id);
    }
    std::multimap<std::pair<bool, std::int64_t>, const Domain*, std::greater<>> roomiest_first;
    for (const DomainId id : within) {
      roomiest_first.emplace(std::pair(id == anchored, model.counter.roominess(preferred[id])),
                             &preferred[id]);
    }
    DomainChoice choice{{}, model.names};
    for (const auto& [order, domain] : roomiest_first) choice.domains.push_back(domain);
    choice.domains.push_back(&whole);
    return choice;
  }

  PlacementContext context_;
  const Job* job_;
  Visit visit_;
  const TopologyLevel* required_;
  std::vector<Model> models_;
};

}  // namespace

NodeSet DomainChoice::nodes_for(const Ledger& ledger, const Job& job, const Pod& member) const {
  if (domains.empty()) return ledger.nodes().all();
  NodeSet nodes = job.may_stay_outside(member) ? nodes_outside(ledger, job) : ledger.nodes().none();
  domains.back()->add_to(nodes);
  return nodes;
}

NodeSet nodes_outside(const Ledger& ledger, const Job& job) {
  const TopologyRules& rules = job.topology;
  const std::string& key =
      rules.required_level.empty() ? rules.preferred_level : rules.required_level;
  return key.empty() ? ledger.nodes().none()
                     : ledger.nodes().all() - ledger.nodes().level(key).labelled();
}

std::set<std::vector<std::string>> model_choices(const PlacementContext& context, const Job& job) {
  if (!job.topology.one_model || job.first().pod->request.gpu.is_none()) return {{}};
  const Booking* anchor =
      job.anchor ? context.ledger->find_booking(job.anchor->node, job.anchor->pod) : nullptr;
  if (anchor != nullptr && !anchor->gpus.empty()) {
    const Gpu& gpu = context.ledger->node(job.anchor->node).gpus[anchor->gpus.front().gpu];
    return {{model_name(gpu.product, gpu.total_memory())}};
  }
  std::set<std::vector<std::string>> choices;
  for (const CostModel::GpuType& gpu_type : context.quota->cost_model().gpu_types()) {
    choices.insert({gpu_type.model_name});
  }
  return choices;
}

const TopologyLevel& required_level(const Ledger& ledger, const Job& job) {
  const std::string& key = job.topology.required_level;
  return key.empty() ? ledger.nodes().whole_cluster() : ledger.nodes().level(key);
}

bool is_open_to(const Ledger& ledger, const Job& job, DomainId domain) {
  return !job.anchor || domain_of_anchor(ledger, job, required_level(ledger, job)) == domain;
}

bool any_domain_choice(const PlacementContext& context, const Job& job,
                       absl::FunctionRef<bool(const DomainChoice&)> visit) {
  return DomainSearch(context, job, visit).run();
}

bool could_ever_fit(const PlacementContext& context, const Job& job) {
  const TopologyLevel& level = required_level(*context.ledger, job);
  for (const std::vector<std::string>& models : model_choices(context, job)) {
    const CapacityCounter counter(context, job, models, Occupancy::kEmpty);
    for (std::size_t id = 0; id < level.domains().size(); ++id) {
      if (is_open_to(*context.ledger, job, DomainId(id)) &&
          counter.might_hold(level.domains()[id])) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace kerf
