#include "scheduler/topology/domain_search.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "base/containers.h"
#include "model/gpu_name.h"
#include "model/limits.h"
#include "scheduler/filters/node_rules.h"

namespace kerf {
namespace {

// An upper bound on how many pods of one shape the node could take.
std::int64_t copies_on(const NodeState& node, const Shape& pod) {
  if (!fits(node, pod)) return 0;
  std::int64_t copies = std::min<std::int64_t>(node.free_pod_slots, kMaxPods);
  if (pod.cpu > MilliCpu()) copies = std::min(copies, node.free_cpu.count() / pod.cpu.count());
  if (pod.memory > Bytes()) {
    copies = std::min(copies, node.free_memory.count() / pod.memory.count());
  }
  if (pod.gpu.is_none()) return copies;
  std::int64_t gpu_copies = 0;
  for (const GpuState& gpu : node.gpus) {
    if (!pod.can_use(gpu)) continue;
    const std::int64_t mebibytes = pod.mebibytes_by_model[gpu.model.index()];
    const std::int64_t by_compute = gpu.free.count() / pod.gpu.each.count();
    gpu_copies += mebibytes > 0 ? std::min(by_compute, gpu.free_mebibytes / mebibytes) : by_compute;
  }
  return std::min(copies, gpu_copies / pod.gpu.count);
}

// Counts whether a set of nodes might hold a job's members, on one GPU model or on any.
class CapacityCounter {
 public:
  CapacityCounter(const PlacementContext& context, const Job& job,
                  const std::vector<std::string>& models, Occupancy occupancy)
      : ledger_(context.ledger), occupancy_(occupancy) {
    const auto is_like_the_first = [&job](const JobMember& member) {
      return are_alike(*member.pod, *job.first().pod);
    };
    // Counting cannot foresee that a smaller extra member replaces a required one, or that a member
    // takes a reservation. Such members are left out of the count.
    const bool may_be_replaced =
        !job.extra_members.empty() && !(std::ranges::all_of(job.extra_members, is_like_the_first) &&
                                        std::ranges::all_of(job.required, is_like_the_first));
    for (const JobMember& member : job.required) {
      if (may_be_replaced || (occupancy == Occupancy::kCurrent && !member.reservations.empty())) {
        continue;
      }
      const Pod& pod = *member.pod;
      if (kinds_.empty() || !are_alike(*kinds_.back().pod, pod)) {
        if (kinds_.size() == kMaxKinds) break;
        kinds_.push_back(
            {&pod, context.placer->index().shape_of(restricted_to_models(pod, models).request)});
      }
      ++kinds_.back().count;
      gpu_ += pod.request.total_gpu();
    }
  }

  bool might_hold(std::span<const NodeId> nodes) const {
    const auto has_room_for = [&](const Kind& kind) {
      std::int64_t missing = kind.count;
      for (const NodeId node : nodes) {
        const std::int64_t copies = copies_on(state(node), kind.shape);
        if (copies > 0 && selects_node(*kind.pod->constraints->affinity, ledger_->node(node))) {
          missing -= copies;
        }
        if (missing <= 0) return true;
      }
      return false;
    };
    MilliGpu free;
    for (const NodeId node : nodes) free += state(node).free_gpu;
    return free >= gpu_ && std::ranges::all_of(kinds_, has_room_for);
  }

  // How many members with the job's largest request the nodes could take.
  std::int64_t roominess(std::span<const NodeId> nodes) const {
    std::int64_t copies = 0;
    if (kinds_.empty()) return copies;
    for (const NodeId node : nodes) copies += copies_on(state(node), kinds_.front().shape);
    return copies;
  }

 private:
  static constexpr std::size_t kMaxKinds = 8;

  struct Kind {
    const Pod* pod;
    Shape shape;
    std::int64_t count = 0;
  };

  const NodeState& state(NodeId node) const {
    return occupancy_ == Occupancy::kCurrent ? ledger_->state(node) : ledger_->empty_state(node);
  }

  const Ledger* ledger_;
  Occupancy occupancy_;
  std::vector<Kind> kinds_;
  MilliGpu gpu_;
};

struct Domain {
  std::vector<NodeId> nodes;
  bool has_the_anchor = false;
};

// Groups the nodes by their value of the label `level`. A node without the label is in no domain.
std::vector<Domain> domains_of(const Ledger& ledger, const Job& job, std::span<const NodeId> nodes,
                               const std::string& level) {
  if (level.empty()) return {{{nodes.begin(), nodes.end()}, true}};
  std::map<std::string_view, std::vector<NodeId>> by_value;
  for (const NodeId node : nodes) {
    if (const std::string* value = ledger.node(node).labels.find(level)) {
      by_value[*value].push_back(node);
    }
  }
  const std::string* anchored =
      job.anchor ? ledger.node(job.anchor->node).labels.find(level) : nullptr;
  std::vector<Domain> domains;
  domains.reserve(by_value.size());
  for (auto& [value, members] : by_value) {
    domains.push_back({std::move(members), anchored != nullptr && *anchored == value});
  }
  return domains;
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

struct RankedChoice {
  int stage = 0;
  std::int64_t order = 0;
  DomainChoice choice;
};

void add_preferred(const Ledger& ledger, const Job& job, const CapacityCounter& counter,
                   DomainChoice whole, std::vector<RankedChoice>& ranked) {
  const std::vector<NodeId> nodes = std::move(whole.node_sets.front());
  whole.node_sets.clear();
  std::multimap<std::pair<bool, std::int64_t>, std::vector<NodeId>, std::greater<>> roomiest_first;
  for (Domain& domain : domains_of(ledger, job, nodes, job.topology.preferred_level)) {
    const std::int64_t roominess = counter.roominess(domain.nodes);
    if (counter.might_hold(domain.nodes)) {
      ranked.push_back(
          {domain.has_the_anchor ? 0 : 1, roominess, {{domain.nodes}, whole.model_names}});
    }
    roomiest_first.emplace(std::pair(domain.has_the_anchor, roominess), std::move(domain.nodes));
  }
  for (auto& [order, domain] : roomiest_first) whole.node_sets.push_back(std::move(domain));
  whole.node_sets.push_back(nodes);
  ranked.push_back({2, counter.roominess(nodes), std::move(whole)});
}

}  // namespace

bool DomainChoice::contains(NodeId node) const {
  return node_sets.empty() || kerf::contains(node_sets.back(), node);
}

std::vector<DomainChoice> domain_choices_for(const PlacementContext& context, const Job& job,
                                             std::span<const NodeId> nodes, Occupancy occupancy) {
  std::vector<Domain> domains =
      domains_of(*context.ledger, job, nodes, job.topology.required_level);
  if (job.anchor) std::erase_if(domains, [](const Domain& one) { return !one.has_the_anchor; });
  std::vector<RankedChoice> ranked;
  for (const std::vector<std::string>& models : model_choices(context, job)) {
    const CapacityCounter counter(context, job, models, occupancy);
    for (const Domain& domain : domains) {
      if (!counter.might_hold(domain.nodes)) continue;
      DomainChoice choice{{domain.nodes}, models};
      if (occupancy == Occupancy::kCurrent && !job.topology.preferred_level.empty()) {
        add_preferred(*context.ledger, job, counter, std::move(choice), ranked);
        continue;
      }
      if (occupancy == Occupancy::kCurrent && job.topology.required_level.empty()) {
        choice.node_sets.clear();
      }
      const bool is_the_only_one = domains.size() == 1 && models.empty();
      ranked.push_back(
          {0, is_the_only_one ? 0 : counter.roominess(domain.nodes), std::move(choice)});
    }
  }
  std::ranges::stable_sort(ranked, {},
                           [](const RankedChoice& one) { return std::pair(one.stage, one.order); });
  std::vector<DomainChoice> choices;
  choices.reserve(ranked.size());
  for (RankedChoice& one : ranked) choices.push_back(std::move(one.choice));
  return choices;
}

}  // namespace kerf
