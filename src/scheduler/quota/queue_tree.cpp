#include "scheduler/quota/queue_tree.h"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxCachedMemberships = 100'000;

std::string problem_of(const Queue& queue) {
  if (!queue.problem.empty()) return queue.problem;
  if (queue.max_run_time && queue.default_run_time > queue.max_run_time) {
    return "Its defaultRunTime is above its maxRunTime.";
  }
  for (const auto& [key, amount] : queue.guarantee) {
    const std::int64_t* limit = find_or_null(queue.limit, key);
    if (limit != nullptr && *limit < amount) {
      return fmt::format("Its guarantee of {} is above its limit of {}.", describe(key, amount),
                         describe(key, *limit));
    }
  }
  return "";
}

}  // namespace

void QueueTree::rebuild() {
  branches_.assign(std::max<std::size_t>(branches_.size(), 2), {});
  named_.clear();
  default_queues_.clear();
  memberships_.clear();
  // Kerf's own queues have the first right to a name.
  for (const bool is_own : {true, false}) {
    for (const auto& [name, queue] : object_store_->all<Queue>()) {
      const std::size_t slash = name.find('/');
      if ((slash == std::string::npos) != is_own) continue;
      const std::string short_name = name.substr(slash + 1);
      add(named_.contains(short_name) ? name : short_name, queue);
    }
  }
  for (const auto& [name, id] : named_) link(id);
  inherit_problems();
  arrange();
}

void QueueTree::inherit_problems() {
  std::vector<std::pair<QueueId, std::string>> inherited;
  for (const auto& [name, id] : named_) {
    for (const QueueId above : std::span((*this)[id].path).subspan(1)) {
      if ((*this)[above].spec.problem.empty()) continue;
      inherited.emplace_back(
          id, fmt::format("Its ancestor {} is invalid.", in_quotes((*this)[above].name)));
    }
  }
  for (auto& [id, problem] : inherited) {
    std::string& own = branches_[id.index()].spec.problem;
    if (own.empty()) own = std::move(problem);
  }
}

void QueueTree::inherit_settings(Branch& branch) const {
  for (const QueueId id : branch.path) {
    const Queue& above = (*this)[id].spec;
    if (!branch.min_run_time) branch.min_run_time = above.min_run_time;
    if (!branch.default_run_time) branch.default_run_time = above.default_run_time;
    if (!branch.idle) branch.idle = above.idle;
    branch.requires_mig |= above.requires_mig;
    if (above.max_run_time && (!branch.max_run_time || above.max_run_time < branch.max_run_time)) {
      branch.max_run_time = above.max_run_time;
    }
    branch.is_over_budget |= above.budget && spent_budgets_.contains(above.name);
  }
  if (branch.max_run_time) {
    branch.default_run_time =
        std::min(*branch.max_run_time, branch.default_run_time.value_or(*branch.max_run_time));
  }
  if (branch.is_over_budget) branch.spec.guarantee.clear();
}

void QueueTree::arrange() {
  branches_[kUnqueued.index()].path = {kUnqueued};
  branches_[kRoot.index()].children = {kUnqueued};
  for (const auto& [name, id] : named_) {
    Branch& branch = branches_[id.index()];
    if (!branch.spec.problem.empty()) {
      branch.path = {id};
      branch.spec.guarantee.clear();
    }
    auto& siblings = branches_[(branch.path.size() > 1 ? branch.path[1] : kRoot).index()].children;
    branch.rank = siblings.size();
    siblings.push_back(id);
    inherit_settings(branch);
  }
  top_down_ = {kRoot};
  // The list grows while it is walked, breadth first.
  std::size_t next = 0;
  while (next < top_down_.size()) {
    const QueueId id = top_down_[next++];
    const Branch& branch = (*this)[id];
    if (branch.children.empty()) {
      for (const std::string& home : branch.spec.default_for_namespaces) {
        default_queues_.try_emplace(home, id);
      }
    }
    append(top_down_, branch.children);
  }
}

void QueueTree::add(const std::string& name, const Queue& spec) {
  const QueueId id = ids_.try_emplace(spec.name, branches_.size()).first->second;
  if (id.index() == branches_.size()) branches_.emplace_back();
  branches_[id.index()] = {name, spec};
  branches_[id.index()].spec.problem = problem_of(spec);
  named_[name] = id;
}

void QueueTree::link(QueueId id) {
  Branch& branch = branches_[id.index()];
  const auto refuse = [&branch](std::string problem) {
    if (branch.spec.problem.empty()) branch.spec.problem = std::move(problem);
  };
  branch.path = {id};
  while (!(*this)[branch.path.back()].spec.parent.empty()) {
    const std::string& name = (*this)[branch.path.back()].spec.parent;
    const auto parent = find(name);
    if (!parent) {
      refuse(fmt::format("There is no queue {}, which is named as a parent.", in_quotes(name)));
      return;
    }
    if (contains(branch.path, *parent)) {
      refuse(fmt::format("Its parents form a cycle through {}.", in_quotes(name)));
      return;
    }
    if (branch.path.size() == kMaxDepth) {
      refuse(fmt::format("It is more than {} levels deep.", kMaxDepth));
      return;
    }
    branch.path.push_back(*parent);
  }
}

std::optional<QueueId> QueueTree::find(const std::string& name) const {
  const auto entry = named_.find(name);
  return entry != named_.end() ? std::optional(entry->second) : std::nullopt;
}

bool QueueTree::is_open_to(QueueId id, const std::string& name_space) const {
  const Queue& spec = (*this)[id].spec;
  if (spec.namespaces.empty() && !spec.namespace_selector) return true;
  return contains(spec.namespaces, name_space) ||
         (spec.namespace_selector &&
          spec.namespace_selector->matches(object_store_->labels_of_namespace(name_space)));
}

QueueTree::Membership QueueTree::membership_in(const std::string& queue,
                                               const std::string& name_space) const {
  auto id = find(namespaced_name(name_space, queue));
  if (!id) id = find(queue);
  const std::string quoted = in_quotes(queue);
  if (!id) return {kUnqueued, fmt::format("There is no queue {}.", quoted)};
  const Branch& branch = (*this)[*id];
  if (!branch.spec.problem.empty()) {
    return {*id, fmt::format("The queue {} is invalid. {}", quoted, branch.spec.problem)};
  }
  if (!std::ranges::all_of(branch.path, [&](QueueId one) { return is_open_to(one, name_space); })) {
    return {kUnqueued, fmt::format("The queue {} is not open to the namespace {}.", quoted,
                                   in_quotes(name_space))};
  }
  if (branch.children.empty()) return {*id};
  return {*id, fmt::format("The queue {} has queues under it, such as {}. Name one of those.",
                           quoted, in_quotes((*this)[branch.children.front()].name))};
}

QueueTree::Membership QueueTree::default_queue_of(const std::string& name_space) const {
  const auto* known = object_store_->find<Namespace>(name_space);
  if (known != nullptr && !known->queue.empty()) return membership_in(known->queue, name_space);
  if (Membership same_name = membership_in(name_space, name_space);
      same_name.queue != kUnqueued && !(*this)[same_name.queue].spec.is_only_by_name) {
    if ((*this)[same_name.queue].children.empty() || !default_queues_.contains(name_space)) {
      return same_name;
    }
  }
  const auto home = default_queues_.find(name_space);
  return home != default_queues_.end() ? membership_in((*this)[home->second].name, name_space)
                                       : Membership();
}

const QueueTree::Membership& QueueTree::membership_of(const PodConstraints& pod) const {
  static const Membership none;
  const SchedulingPolicy& scheduling = *pod.scheduling;
  if (!has_queues() && scheduling.queue.empty() && pod.name_space.empty()) return none;
  if (memberships_.size() > kMaxCachedMemberships) memberships_.clear();
  const auto [entry, is_new] =
      memberships_.try_emplace({pod.name_space, scheduling.queue, scheduling.queue_is_optional});
  Membership& membership = entry->second;
  if (!is_new) return membership;

  membership = default_queue_of(pod.name_space);
  if (scheduling.queue.empty()) return membership;
  Membership named = membership_in(scheduling.queue, pod.name_space);
  if (named.queue != kUnqueued) {
    // Volcano fills in "default" where nobody has named a queue, so the namespace's own comes
    // first.
    const bool is_filled_in = scheduling.queue_is_optional && scheduling.queue == "default" &&
                              (*this)[named.queue].spec.is_only_by_name;
    if (!is_filled_in || membership.queue == kUnqueued) membership = std::move(named);
  } else if (!scheduling.queue_is_optional) {
    membership.problem = std::move(named.problem);
  }
  return membership;
}

}  // namespace kerf
