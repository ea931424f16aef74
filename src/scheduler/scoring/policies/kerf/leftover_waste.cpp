#include "scheduler/scoring/policies/kerf/leftover_waste.h"

#include <algorithm>

#include "base/portable_math.h"

namespace kerf {
namespace {

// The LP is softened, so that a few rounds of scaling solve it and its prices do not jump: a way of
// filling a GPU is e times less likely for each kSoftness thousandths that it wastes.
constexpr double kSoftness = 25;
constexpr int kRounds = 25;
// A price is at most this many times its size, which keeps the likelihoods within a double.
constexpr double kMaxPriceFactor = 4;

struct ShareSize {
  std::size_t hundredths = 0;
  double frequency = 0;
  double price = 0;
  double appeal = 0;
  double taken = 0;

  double size() const { return 10.0 * static_cast<double>(hundredths); }
};

std::vector<ShareSize> sizes_in(const SupplyAndDemand& supply_and_demand) {
  ByHundredths counts{};
  double total = 0;
  for (const Expected& demand : supply_and_demand.demands) {
    const double gpus = demand.pods * demand.request->gpu.count;
    counts[std::min(static_cast<std::size_t>((demand.each + 9.5) / 10), kHundredths)] += gpus;
    total += gpus;
  }
  std::vector<ShareSize> sizes;
  for (std::size_t size = 1; size <= kHundredths; ++size) {
    if (counts[size] == 0) continue;
    sizes.push_back({size, counts[size] / total});
    sizes.back().price = sizes.back().size();
  }
  return sizes;
}

// Computes how many shares of each size the free GPUs would take at the current prices.
void fill_gpus(ByHundredths gpus, const ByHundredths& left_empty, std::vector<ShareSize>& sizes) {
  for (ShareSize& share : sizes) {
    share.appeal = share.frequency * portable_exp((share.price - share.size()) / kSoftness);
    share.taken = 0;
  }
  ByHundredths ways = left_empty;  // The summed likelihood of all ways to fill that much room.
  for (std::size_t room = 1; room <= kHundredths; ++room) {
    for (const ShareSize& share : sizes) {
      if (share.hundredths > room) break;
      ways[room] += share.appeal * ways[room - share.hundredths];
    }
  }
  for (std::size_t room = kHundredths; room > 0; --room) {
    const double per_way = gpus[room] / ways[room];
    for (ShareSize& share : sizes) {
      if (share.hundredths > room) break;
      const double taken = per_way * share.appeal * ways[room - share.hundredths];
      share.taken += taken;
      gpus[room - share.hundredths] += taken;
    }
  }
}

// Raises the price of each size that is taken less often than it arrives, keeping the mean price.
void adjust_prices(std::vector<ShareSize>& sizes) {
  double all_taken = 1e-9;
  for (const ShareSize& share : sizes) all_taken += share.taken;
  double mean_size = 0;
  double mean_price = 1e-9;
  for (ShareSize& share : sizes) {
    const double excess = portable_log((share.taken + 1e-12) / all_taken / share.frequency);
    share.price -= kSoftness * std::clamp(excess / 2, -2.0, 2.0);
    share.price = std::max(share.price, 0.0);
    mean_size += share.frequency * share.size();
    mean_price += share.frequency * share.price;
  }
  for (ShareSize& share : sizes) {
    share.price = std::min(share.price * mean_size / mean_price, kMaxPriceFactor * share.size());
  }
}

}  // namespace

ByHundredths leftover_waste(const SupplyAndDemand& supply_and_demand) {
  std::vector<ShareSize> sizes = sizes_in(supply_and_demand);
  if (sizes.empty()) return {};
  ByHundredths left_empty{};
  for (std::size_t room = 0; room <= kHundredths; ++room) {
    left_empty[room] = portable_exp(-10.0 * static_cast<double>(room) / kSoftness);
  }
  ByHundredths gpus = supply_and_demand.gpus_by_room;
  // One idle GPU is added, since a full cluster would give no prices for the room that is freed
  // next.
  ++gpus.back();
  for (int round = 0; round < kRounds; ++round) {
    fill_gpus(gpus, left_empty, sizes);
    adjust_prices(sizes);
  }

  ByHundredths worth{};
  ByHundredths waste{};
  for (std::size_t room = 1; room <= kHundredths; ++room) {
    worth[room] = worth[room - 1];
    for (const ShareSize& share : sizes) {
      if (share.hundredths > room) break;
      worth[room] = std::max(worth[room], share.price + worth[room - share.hundredths]);
    }
    waste[room] = (10.0 * static_cast<double>(room)) - worth[room];
  }
  return waste;
}

}  // namespace kerf
