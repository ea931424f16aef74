#include "scheduler/gang/member_choice.h"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {

MemberChoice::MemberChoice(const GangTracker::Gang& gang, GangNeed need)
    : gang_(&gang), need_(std::move(need)) {
  if (!gang.is_staging) return;
  for (const auto& [id, member] : gang.members) {
    if (member.is_placed()) totals_.add(member.totals);
  }
}

void MemberChoice::add(JobMember waiting) {
  waiting.vertex = need_.tree.vertex_of(*waiting.pod->constraints);
  totals_.add(ResourceTotals::of(waiting.pod->request));
  members_.push_back(std::move(waiting));
  ++waiting_;
}

void MemberChoice::add(std::span<const AbsentMembers> absent, QueueId queue) {
  std::uint64_t next_id = gang_->first_absent_id.index();
  // Pods that were guessed from a total do not stand for members that the gang's size asks for.
  const bool are_guessed = gang_->guesses_staged_pods();
  for (const AbsentMembers& some : absent) {
    const GangTree::Vertex vertex = need_.tree.vertex_of(*some.pod->constraints);
    if (!some.suit_some_node) {
      if (!are_guessed) need_.tree.count(vertex, some.count);
      continue;
    }
    if (are_guessed) need_.tree.count(vertex, -some.count);
    for (int i = 0; i < some.count; ++i) {
      members_.push_back({.id = PodId(next_id++),
                          .pod = some.pod,
                          .queue = queue,
                          .vertex = vertex,
                          .is_indispensable = some.are_required});
    }
  }
}

bool MemberChoice::leave_out_if_spare(JobMember& member) {
  const ResourceTotals own = ResourceTotals::of(member.pod->request);
  ResourceTotals others = totals_;
  others.add(own, -1);
  member.is_indispensable |= gang_->is_staging && !others.covers(gang_->rules.minimum_resources);
  if (member.is_indispensable || !chosen_.remove_if_spare(member.vertex, need_.goal)) return false;
  if (!is_an_absent_member(member.id) && waiting_ == 1) {
    // A job of absent members alone would bind nothing.
    chosen_.count(member.vertex, 1);
    member.is_indispensable = true;
    return false;
  }
  waiting_ -= is_an_absent_member(member.id) ? 0 : 1;
  totals_ = others;
  return true;
}

std::optional<std::string> MemberChoice::add_to(Job& job) && {
  chosen_ = need_.tree;
  for (JobMember& member : members_) {
    member.need = job.needs.size();
    chosen_.count(member.vertex, 1);
  }
  std::optional<std::string> shortfall;
  if (!chosen_.is_complete(need_.goal)) shortfall = chosen_.describe_shortfall(need_.goal);
  const auto needed = static_cast<std::size_t>(gang_->members_needed);
  if (shortfall && need_.goal == GangTree::kRoot &&
      (shortfall->empty() || members_.size() < needed)) {
    shortfall = fmt::format("It needs {} to start together, but fewer are ready to be scheduled.",
                            count_of(needed, "pod"));
  }

  // A pod that exists is preferred to one that is only expected, and a low rank to a high one.
  std::ranges::stable_sort(members_, {}, [](const JobMember& member) {
    const Request& request = member.pod->request;
    return std::tuple(is_an_absent_member(member.id), request.total_gpu(),
                      member.pod->constraints->rank);
  });
  std::vector<bool> is_left_out(members_.size());
  for (std::size_t i = members_.size(); !shortfall && i-- > 0;) {
    is_left_out[i] = leave_out_if_spare(members_[i]);
  }
  for (std::size_t i = 0; i < members_.size(); ++i) {
    if (!is_left_out[i]) {
      job.required.push_back(std::move(members_[i]));
    } else if (!is_an_absent_member(members_[i].id)) {
      job.extra_members.push_back(std::move(members_[i]));
    }
  }
  job.needs.push_back(std::move(need_));
  return shortfall;
}

}  // namespace kerf
