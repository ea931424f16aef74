#include "model/connected_set.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

namespace kerf {
namespace {

// The width of the beam search. It finds the best set among ten GPUs, and a good one among more.
constexpr std::size_t kSetsKept = 256;

struct PartialSet {
  std::int64_t inside = 0;  // The summed closeness within the set.
  std::int64_t same_model_count = 0;
  std::int64_t touched = 0;  // The summed closeness of the members to all candidates.
  std::vector<std::size_t> members;

  PartialSet with(std::size_t position, const SetCandidate& candidate) const {
    const std::vector<std::int64_t>& closeness = candidate.closeness;
    PartialSet larger{inside + candidate.closeness_to_required,
                      same_model_count + candidate.same_model_count,
                      std::reduce(closeness.begin(), closeness.end(), touched), members};
    for (const std::size_t member : members) larger.inside += closeness[member];
    larger.members.insert(std::ranges::upper_bound(larger.members, position), position);
    return larger;
  }

  bool operator<(const PartialSet& other) const {
    return std::tie(other.inside, other.same_model_count, touched, members) <
           std::tie(inside, same_model_count, other.touched, other.members);
  }
};

}  // namespace

std::vector<std::size_t> best_connected_set(const std::vector<SetCandidate>& candidates,
                                            std::size_t size) {
  std::set<PartialSet> best = {PartialSet()};
  for (std::size_t count = 0; count < std::min(size, candidates.size()); ++count) {
    std::set<PartialSet> larger;
    for (const PartialSet& smaller : best) {
      for (std::size_t i = 0; i < candidates.size(); ++i) {
        if (std::ranges::binary_search(smaller.members, i)) continue;
        larger.insert(smaller.with(i, candidates[i]));
        if (larger.size() > kSetsKept) larger.erase(std::prev(larger.end()));
      }
    }
    best = std::move(larger);
  }
  return best.begin()->members;
}

}  // namespace kerf
