#include "scheduler/topology/domain_search.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "base/containers.h"
#include "model/gpu_name.h"
#include "scheduler/scoring/preferences.h"
#include "scheduler/topology/capacity_counter.h"
#include "scheduler/topology/domain_packer.h"

namespace kerf {
namespace {

// At a level that the job has not named, it tries only this many domains before it goes on to the
// next wider level. They have room by count, so they fail only if a filter is in the way.
constexpr int kTriesPerLevel = 16;

const TopologyLevel* preferred_level(const PlacementContext& context, const Job& job) {
  if (job.topology.preferred_level.empty()) return nullptr;
  const Topology& topology = context.topology();
  const TopologyLevel& level = topology.level(job.topology.preferred_level);
  return contains(topology.levels_under(job.topology.required_level), &level)
             ? &level
             : &topology.intersection(required_level(context, job), level);
}

class DomainSearch {
 public:
  using Visit = absl::FunctionRef<bool(const DomainChoice&)>;

  DomainSearch(const PlacementContext& context, const Job& job, Levels levels, Visit visit)
      : context_(context), job_(&job), visit_(visit), required_(&required_level(context, job)) {
    if (levels == Levels::kNarrowestFirst) narrower_ = narrower_levels(context, job);
    std::vector<const JobMember*> members;
    members.reserve(job.required.size());
    for (const JobMember& member : job.required) members.push_back(&member);
    for (const std::vector<std::string>& names : model_choices(context, job)) {
      models_.push_back({names, CapacityCounter(context, job, names, Occupancy::kCurrent),
                         RoomWanted::of(members, names)});
      models_.back().wanted.neighbours = job.neighbours;
    }
  }

  bool run() const {
    const std::span<const TopologyLevel* const> narrower(narrower_);
    for (std::size_t i = narrower.size(); i-- > 0;) {
      if (search_narrower(*narrower[i], narrower.subspan(i + 1))) return true;
    }
    return any_best_first(*required_, [&](const Model& model, DomainId id) {
      return might_hold(model, (*required_)[id]) && visit(model, (*required_)[id], narrower);
    });
  }

 private:
  struct Model {
    std::vector<std::string> names;
    CapacityCounter counter;
    RoomWanted wanted;
  };
  using VisitDomain = absl::FunctionRef<bool(const Model&, DomainId)>;

  bool might_hold(const Model& model, const Domain& domain) const {
    const std::optional<DomainId> around = required_->domain_of(domain.ranks().front());
    return around && is_open_to(context_, *job_, *around) && model.counter.might_hold(domain);
  }

  bool visit(const Model& model, const Domain& domain,
             std::span<const TopologyLevel* const> levels_under) const {
    if (job_->topology.required_level.empty() && narrower_.empty()) {
      return visit_({{}, model.names});
    }
    return visit_(
        {fill_order(context_.placer->cluster(), domain, levels_under, model.wanted), model.names});
  }

  // Members that join placed ones try only the domains of those, level by level.
  bool search_narrower(const TopologyLevel& level,
                       std::span<const TopologyLevel* const> levels_under) const {
    for (const NodeId node : job_->neighbours) {
      const std::optional<DomainId> id = level.domain_of(context_.ledger->nodes().rank_of(node));
      const auto works = [&](const Model& model) {
        return might_hold(model, level[*id]) && visit(model, level[*id], levels_under);
      };
      if (id && std::ranges::any_of(models_, works)) return true;
    }
    if (!job_->neighbours.empty()) return false;
    const bool is_named = &level == preferred_level(context_, *job_);
    int tries = 0;
    bool has_worked = false;
    any_best_first(level, [&](const Model& model, DomainId id) {
      if (!might_hold(model, level[id])) return false;
      has_worked = visit(model, level[id], levels_under);
      return has_worked || (!is_named && ++tries == kTriesPerLevel);
    });
    return has_worked;
  }

  // Works like any_tightest_first(), but lets the DomainPacker order the first few domains.
  bool any_best_first(const TopologyLevel& level, VisitDomain visit) const {
    const auto goal = level.domains().size() > 1 ? context_.packer->goal() : std::nullopt;
    if (!goal || &goal->timeline->level() != &level) return any_tightest_first(level, visit);
    struct Candidate {
      double delay;
      const Model* model;
      DomainId id;
    };
    std::vector<Candidate> first;
    const MilliGpu gpus = job_->total_gpu();
    const std::optional<Millis> run_time = job_->run_time();
    any_tightest_first(level, [&](const Model& model, DomainId id) {
      first.push_back({context_.packer->delay_in(*goal, id, gpus, run_time), &model, id});
      return first.size() == DomainPacker::kDomainsCompared;
    });
    std::ranges::stable_sort(first, {}, &Candidate::delay);
    for (const Candidate& candidate : first) {
      if (visit(*candidate.model, candidate.id)) return true;
    }
    std::size_t position = 0;
    return any_tightest_first(level, [&](const Model& model, DomainId id) {
      return position++ >= first.size() && visit(model, id);
    });
  }

  // Calls `visit` for each model and each domain that has room for the job's largest members, until
  // that returns true.
  bool any_tightest_first(const TopologyLevel& level, VisitDomain visit) const {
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
    // The sorted lists of all models are merged. `visit` may make a list catch up with the ledger,
    // so a cursor is a value in the list, and not an iterator.
    using Entry = DomainRoom::TightestFirst::value_type;
    std::vector<std::pair<const Model*, Entry>> cursors;
    cursors.reserve(models_.size());
    for (const Model& model : models_) {
      cursors.emplace_back(&model, Entry(model.counter.largest()->count, DomainId(0)));
    }
    while (true) {
      std::pair<const Model*, Entry>* tightest = nullptr;
      for (auto& cursor : cursors) {
        const auto room =
            context_.placer->cluster().room_for(cursor.first->counter.largest()->request, level);
        const auto next = room->tightest_first().lower_bound(cursor.second);
        if (next == room->tightest_first().end()) continue;
        cursor.second = *next;
        if (tightest == nullptr || next->first < tightest->second.first) tightest = &cursor;
      }
      if (tightest == nullptr) return false;
      const DomainId id = tightest->second.second;
      tightest->second.second = DomainId(id.index() + 1);
      if (visit(*tightest->first, id)) return true;
    }
  }

  PlacementContext context_;
  const Job* job_;
  Visit visit_;
  const TopologyLevel* required_;
  Topology::Nested narrower_;
  std::vector<Model> models_;
};

}  // namespace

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

const TopologyLevel& required_level(const PlacementContext& context, const Job& job) {
  return context.topology().level(job.topology.required_level);
}

Topology::Nested narrower_levels(const PlacementContext& context, const Job& job) {
  const auto asks_for_other_nodes = [](const JobMember& member) {
    return !member.reservations.empty() || Preferences::are_stated_by(*member.pod);
  };
  Topology::Nested levels;
  if ((job.required.size() > 1 || !job.neighbours.empty()) &&
      !job.first().pod->request.gpu.is_none() &&
      std::ranges::none_of(job.required, asks_for_other_nodes)) {
    levels = context.topology().levels_under(job.topology.required_level);
  }
  const TopologyLevel* preferred = preferred_level(context, job);
  if (preferred != nullptr && !contains(levels, preferred)) return {preferred};
  // A level that has all nodes in one domain narrows nothing.
  std::erase_if(levels, [&context](const TopologyLevel* level) {
    return level->domains().size() == 1 && level->labelled() == context.ledger->nodes().all();
  });
  return levels;
}

bool is_open_to(const PlacementContext& context, const Job& job, DomainId domain) {
  return !job.anchor ||
         required_level(context, job)
                 .domain_of(context.ledger->nodes().rank_of(job.anchor->node)) == domain;
}

bool any_domain_choice(const PlacementContext& context, const Job& job, Levels levels,
                       absl::FunctionRef<bool(const DomainChoice&)> visit) {
  return DomainSearch(context, job, levels, visit).run();
}

bool could_ever_fit(const PlacementContext& context, const Job& job) {
  const TopologyLevel& level = required_level(context, job);
  for (const std::vector<std::string>& models : model_choices(context, job)) {
    const CapacityCounter counter(context, job, models, Occupancy::kEmpty);
    for (std::size_t id = 0; id < level.domains().size(); ++id) {
      if (is_open_to(context, job, DomainId(id)) && counter.might_hold(level.domains()[id])) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace kerf
