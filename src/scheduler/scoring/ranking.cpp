#include "scheduler/scoring/ranking.h"

#include <algorithm>

#include "base/containers.h"

namespace kerf {

Ranking::Best Ranking::best(const NodeClasses& classes, const ScoringPolicy& policy,
                            const Epoch& epoch) {
  catch_up(classes, policy, epoch);
  while (!heap_.empty()) {
    Entry top = heap_.front();
    const bool current = classes.is_current(top.id, top.stamp);
    if (current && top.score == kStranded) return {.gpus_stranded = true};
    if (current && top.first_member == classes.first_member(top.id)) return {top.first_member};
    std::pop_heap(heap_.begin(), heap_.end());
    heap_.pop_back();
    if (current) {
      top.first_member = classes.first_member(top.id);
      push(top);
    }
  }
  return {};
}

std::vector<Ranking::ScoredClass> Ranking::best_first(const NodeClasses& classes) const {
  std::vector<ScoredClass> fitting;
  for (const Entry& entry : heap_) {
    if (is_fitting(entry, classes)) fitting.push_back({entry.score, entry.id});
  }
  std::ranges::sort(fitting, std::greater(), &ScoredClass::score);
  return fitting;
}

std::vector<Rank> Ranking::all(const NodeClasses& classes) const {
  std::vector<Rank> nodes;
  for (const Entry& entry : heap_) {
    if (!is_fitting(entry, classes)) continue;
    append(nodes, classes.members(entry.id));
  }
  std::ranges::sort(nodes);
  return nodes;
}

void Ranking::catch_up(const NodeClasses& classes, const ScoringPolicy& policy,
                       const Epoch& epoch) {
  if (heap_.size() > 2 * classes.size()) {
    std::erase_if(heap_,
                  [&](const Entry& entry) { return !classes.is_current(entry.id, entry.stamp); });
    std::make_heap(heap_.begin(), heap_.end());
  }
  classes.for_each_since(seen_, [&](ClassId id, NodeClasses::Stamp stamp) {
    if (classes.largest_free_gpu(id) < shape_.gpu.each) return;
    const NodeState& node = classes.state(id);
    if (!gpus_fit(node, shape_) || !shape_.tolerates(node.taints)) return;
    if (host_fits(node, shape_)) {
      push({policy.score(node, shape_, epoch).score, classes.first_member(id), id, stamp});
    } else if (!shape_.gpu.is_none()) {
      push({kStranded, classes.first_member(id), id, stamp});
    }
  });
  seen_ = classes.latest();
}

void Ranking::push(const Entry& entry) {
  heap_.push_back(entry);
  std::push_heap(heap_.begin(), heap_.end());
}

}  // namespace kerf
