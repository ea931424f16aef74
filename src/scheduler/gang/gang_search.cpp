#include "scheduler/gang/gang_search.h"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>
#include <vector>

#include "scheduler/index/pod_selection.h"
#include "scheduler/ledger/transaction.h"
#include "scheduler/topology/group_search.h"

namespace kerf {
namespace {

// Larger gangs could not be searched to any depth.
constexpr std::size_t kMaxMembersSearched = 64;

// Whether it matters to the pod which of two nodes with the same free room it gets.
bool tells_nodes_apart(const Pod& pod) {
  const PodConstraints& constraints = *pod.constraints;
  return !constraints.affinity.is_default() || !constraints.volume_claims.empty() ||
         !constraints.resource_claims.empty() || !constraints.ports.empty();
}

class GangSearch {
 public:
  using QuotaCheck = absl::FunctionRef<bool(const JobMember&, NodeId, const Booking&)>;

  GangSearch(const PlacementContext& context, const Job& job, const DomainChoice& domain,
             QuotaCheck is_within_quota, std::int64_t& steps)
      : context_(context),
        is_within_quota_(is_within_quota),
        steps_(&steps),
        transaction_(*context.ledger),
        placed_(job.needs),
        possible_(job.needs),
        domains_(context, job),
        tells_nodes_apart_(!job.groups.empty()) {
    for (const JobMember& member : job.required) add(job, member, domain);
    for (const JobMember& member : job.extra_members) add(job, member, domain);
    std::ranges::stable_sort(candidates_, std::greater(), [](const Candidate& one) {
      const Request& request = one.pod.request;
      return std::tuple<MilliGpu, const Request&>(request.total_gpu(), request);
    });
  }

  std::optional<Assignments> run() && {
    if (!place_from(0)) return std::nullopt;
    // A member of a subgroup that has stayed incomplete is of no use.
    Assignments needed;
    for (Assignment& assignment : assignments_) {
      const JobMember& member = *assignment.member;
      GangNeed& need = placed_[member.need];
      if (member.is_indispensable || !need.tree.remove_if_spare(member.vertex, need.goal)) {
        needed.push_back(std::move(assignment));
      }
    }
    return needed;
  }

 private:
  struct Candidate {
    const JobMember* member;
    Pod pod;  // Restricted to the GPU models of the domain.
    NodeSet nodes;
  };

  void add(const Job& job, const JobMember& member, const DomainChoice& domain) {
    candidates_.push_back({&member, restricted_to_models(*member.pod, domain.model_names),
                           domain.nodes_for(context_, job, *member.pod)});
    possible_[member.need].tree.count(member.vertex, 1);
    indispensable_left_ += member.is_indispensable ? 1 : 0;
    tells_nodes_apart_ |= tells_nodes_apart(*member.pod);
  }

  bool is_done() const {
    return indispensable_left_ == 0 && std::ranges::all_of(placed_, &GangNeed::is_met);
  }

  // Whether either of two members can take the other's place.
  static bool are_interchangeable(const Candidate& a, const Candidate& b) {
    return a.member->need == b.member->need && a.member->vertex == b.member->vertex &&
           a.member->group == b.member->group &&
           a.member->is_indispensable == b.member->is_indispensable &&
           a.pod.request == b.pod.request && !tells_nodes_apart(a.pod) && !tells_nodes_apart(b.pod);
  }

  // Decides on the candidates from `position` on. This one goes on no node before `first_rank`.
  bool place_from(std::size_t position, Rank first_rank = 0) {
    if (is_done()) return true;
    if (position == candidates_.size()) return false;
    const Candidate& candidate = candidates_[position];
    const Shape shape = context_.ledger->shape_of(candidate.pod.request);
    std::vector<NodeState> tried;
    for (const Rank rank : candidate.nodes.ranks()) {
      if (*steps_ <= 0) return false;
      const NodeId node = context_.ledger->nodes().in_order()[rank];
      const NodeState& state = context_.ledger->state(node);
      if (rank < first_rank || !fits(state, shape) || !domains_.allow(*candidate.member, rank)) {
        continue;
      }
      if (!tells_nodes_apart_ && std::ranges::count(tried, state) > 0) continue;
      tried.push_back(state);
      for (const GpuSet gpus : different_gpus(state, shape)) {
        if (try_on(position, rank, gpus)) return true;
      }
    }
    const std::size_t nodes = candidate.nodes.size();
    context_.ledger->work().add(nodes / 4);
    *steps_ -= static_cast<std::int64_t>(nodes / 64);
    return leave_out(position);
  }

  // For a share of one GPU, one GPU in each state. Otherwise the choice is left to the policy.
  static std::vector<GpuSet> different_gpus(const NodeState& node, const Shape& shape) {
    if (!shape.gpu.is_share() || shape.gpu.count != 1) return {GpuSet()};
    std::vector<GpuSet> choices;
    for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
      const auto earlier = std::span(node.gpus).first(gpu);
      if (!shape.can_use(node.gpus[gpu]) || std::ranges::count(earlier, node.gpus[gpu]) > 0) {
        continue;
      }
      choices.emplace_back().insert(gpu);
    }
    return choices;
  }

  bool try_on(std::size_t position, Rank rank, GpuSet gpus) {
    --*steps_;
    const Candidate& candidate = candidates_[position];
    const JobMember& member = *candidate.member;
    const NodeId node = context_.ledger->nodes().in_order()[rank];
    auto decision = context_.placer->place_on(candidate.pod, node, gpus);
    if (!decision) return false;
    const Booking booking = booking_for(member.id, *member.pod, *decision);
    if (!is_within_quota_(member, node, booking)) return false;
    const std::size_t mark = transaction_.mark();
    transaction_.place(node, booking);
    assignments_.push_back({&member, std::move(*decision)});
    count_as_placed(member, 1);
    domains_.count(member, rank, 1);
    const bool is_next_the_same = position + 1 < candidates_.size() &&
                                  are_interchangeable(candidate, candidates_[position + 1]);
    if (place_from(position + 1, is_next_the_same ? rank : 0)) return true;
    domains_.count(member, rank, -1);
    count_as_placed(member, -1);
    assignments_.pop_back();
    transaction_.undo_to(mark);
    return false;
  }

  void count_as_placed(const JobMember& member, int sign) {
    placed_[member.need].tree.count(member.vertex, sign);
    if (member.is_indispensable) indispensable_left_ -= sign;
  }

  // Goes on without this candidate, and without the following ones that could take its place.
  bool leave_out(std::size_t position) {
    const JobMember& member = *candidates_[position].member;
    if (member.is_indispensable) return false;
    std::size_t next = position + 1;
    while (next < candidates_.size() &&
           are_interchangeable(candidates_[position], candidates_[next])) {
      ++next;
    }
    GangNeed& need = possible_[member.need];
    const auto left_out = static_cast<int>(next - position);
    need.tree.count(member.vertex, -left_out);
    if (need.is_met() && place_from(next)) return true;
    need.tree.count(member.vertex, left_out);
    return false;
  }

  PlacementContext context_;
  QuotaCheck is_within_quota_;
  std::int64_t* steps_;
  Transaction transaction_;
  std::vector<Candidate> candidates_;  // The largest first.
  // The first counts the members that have been placed, and the second also the undecided ones.
  std::vector<GangNeed> placed_;
  std::vector<GangNeed> possible_;
  GroupDomains domains_;
  bool tells_nodes_apart_;
  int indispensable_left_ = 0;
  Assignments assignments_;
};

}  // namespace

bool is_worth_searching(const Job& job) {
  // Members that are all alike, and in no groups, are placed as well one by one as in any other
  // way.
  return !job.needs.empty() &&
         job.required.size() + job.extra_members.size() <= kMaxMembersSearched &&
         (!job.has_one_kind() || job.has_other_choices() || !job.groups.empty());
}

std::optional<Assignments> search_gang(
    const PlacementContext& context, const Job& job, const DomainChoice& domain,
    absl::FunctionRef<bool(const JobMember&, NodeId, const Booking&)> is_within_quota,
    std::int64_t& steps) {
  return GangSearch(context, job, domain, is_within_quota, steps).run();
}

}  // namespace kerf
