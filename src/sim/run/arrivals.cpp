#include "sim/run/arrivals.h"

#include <numeric>

#include "base/random.h"

namespace kerf {
namespace {

std::vector<std::uint32_t> order_of(std::size_t count, bool shuffle, Random& random) {
  std::vector<std::uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  if (shuffle) random.shuffle(order);
  return order;
}

}  // namespace

std::vector<std::uint32_t> plan_arrivals(std::span<const Pod> pods, bool shuffle,
                                         std::optional<MilliGpu> demand, std::uint64_t seed) {
  Random random(seed, Random::Stream::kArrivals);
  std::vector<std::uint32_t> arrivals = order_of(pods.size(), shuffle, random);
  if (!demand) return arrivals;
  std::size_t count = 0;
  for (MilliGpu arrived; arrived < *demand; ++count) {
    if (count == arrivals.size()) {
      arrivals.push_back(static_cast<std::uint32_t>(random.below(pods.size())));
    }
    arrived += pods[arrivals[count]].request.total_gpu();
  }
  arrivals.resize(count);
  return arrivals;
}

std::vector<std::uint32_t> plan_node_order(std::size_t nodes, bool shuffle, std::uint64_t seed) {
  Random random(seed, Random::Stream::kNodeOrder);
  return order_of(nodes, shuffle, random);
}

}  // namespace kerf
