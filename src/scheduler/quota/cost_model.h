#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "model/queue.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// An amount of each of a Measure's keys.
using Amounts = absl::InlinedVector<WideInt, 4>;

inline void add_to(Amounts& sum, const Amounts& amounts, std::int64_t times = 1) {
  for (std::size_t key = 0; key < sum.size(); ++key) sum[key] += amounts[key] * times;
}

// Says what pods cost a queue. It is good until the ledger's layout changes.
//
// A share costs the larger of its parts of a GPU's compute and memory. A GPU costs its model's keys
// however it was asked for. A MIG instance costs only the resource by which it was.
class CostModel {
 public:
  // The first keys of every Measure.
  static constexpr std::size_t kGpu = 0;
  static constexpr std::size_t kCpu = 1;
  static constexpr std::size_t kMemory = 2;

  // GPUs that are alike.
  struct Card {
    ModelId id;
    std::string model_name;
    Bytes memory;
    absl::InlinedVector<std::size_t, 2> keys;
  };

  CostModel(const Ledger& ledger, const std::set<QuotaKey>& more_keys);

  const std::vector<QuotaKey>& keys() const { return keys_; }
  std::size_t position_of(const QuotaKey& key) const;
  Amounts zero() const { return Amounts(keys_.size()); }
  const Amounts& capacity() const { return capacity_; }
  // In order of their names.
  const std::vector<Card>& cards() const { return cards_; }

  Amounts of(NodeId node, const Booking& booking) const;
  Amounts on(const Card& card, const Request& request, const PodConstraints& constraints) const;
  // What it costs whichever GPUs it gets. `shape` is that of `request`.
  Amounts least(const Request& request, const Shape& shape,
                const PodConstraints& constraints) const;

  // Leaves out what is zero.
  Quantities named(const Amounts& amounts) const;

 private:
  void add_card(const Gpu& gpu, ModelId id);
  void add_capacity(NodeId id);
  Amounts without_gpus(MilliCpu cpu, Bytes memory, const PodConstraints& constraints) const;

  const Ledger* ledger_;
  std::vector<QuotaKey> keys_;
  std::vector<Card> cards_;
  std::vector<std::size_t> card_of_model_;  // By ModelId.
  Amounts capacity_;
};

}  // namespace kerf
