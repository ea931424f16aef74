#include "scheduler/scoring/ranking.h"

#include <algorithm>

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

// The heap is read in order without changing it: an entry's children are looked at after the entry.
std::optional<Rank> Ranking::best_among(const NodeClasses& classes, const NodeSet* among,
                                        absl::FunctionRef<bool(Rank)> passes,
                                        WorkCounter& work) const {
  const auto is_worse = [this](std::size_t a, std::size_t b) { return heap_[a] < heap_[b]; };
  absl::InlinedVector<std::size_t, 32> next;
  const auto look_at = [&](std::size_t position) {
    if (position >= heap_.size()) return;
    next.push_back(position);
    std::ranges::push_heap(next, is_worse);
  };
  std::optional<Rank> best;
  std::int64_t best_score = 0;
  for (look_at(0); !next.empty();) {
    work.add(1);
    std::ranges::pop_heap(next, is_worse);
    const std::size_t position = next.back();
    next.pop_back();
    const Entry& entry = heap_[position];
    if (entry.score == kStranded ||
        (best && (entry.score < best_score || entry.first_member > *best))) {
      break;
    }
    look_at((2 * position) + 1);
    look_at((2 * position) + 2);
    if (!classes.is_current(entry.id, entry.stamp)) continue;
    if (const auto member = classes.find_member(entry.id, among, best.value_or(kNoRank), passes)) {
      best = member;
      best_score = entry.score;
    }
  }
  return best;
}

std::vector<Rank> Ranking::all(const NodeClasses& classes) const {
  std::vector<Rank> nodes;
  for (const Entry& entry : heap_) {
    if (!is_fitting(entry, classes)) continue;
    classes.find_member(entry.id, nullptr, kNoRank, [&nodes](Rank member) {
      nodes.push_back(member);
      return false;
    });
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
  classes.for_each_since(seen_, !shape_.gpu.is_none(), [&](ClassId id, NodeClasses::Stamp stamp) {
    if (classes.largest_free_gpu(id) < shape_.gpu.each) return;
    const NodeState& node = classes.state(id);
    if (!gpus_fit(node, shape_) || !shape_.tolerates(node.taints)) return;
    epoch.ledger->work().add(2);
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
