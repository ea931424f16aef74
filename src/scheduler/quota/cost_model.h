#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "model/queue.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// One amount for each of CostModel::keys().
using Amounts = absl::InlinedVector<WideInt, 4>;

inline void add_to(Amounts& sum, const Amounts& amounts, std::int64_t times = 1) {
  for (std::size_t key = 0; key < sum.size(); ++key) sum[key] += amounts[key] * times;
}

// Computes how much quota a pod uses. It is valid until the ledger's layout changes.
//
// A share costs the larger of its parts of a GPU's compute and memory. A GPU counts against the
// keys of its model, however it was requested. A MIG instance that is created on demand costs its
// part of the GPU. One of a static layout counts only against the resource name by which it was
// requested.
class CostModel {
 public:
  // The positions of the keys that every CostModel has.
  static constexpr std::size_t kGpu = 0;  // NVIDIA's GPUs.
  static constexpr std::size_t kCpu = 1;
  static constexpr std::size_t kMemory = 2;

  // The GPUs of one ModelId, and the positions of the keys that they count against.
  struct GpuType {
    ModelId id;
    std::string model_name;
    GpuKind kind;
    absl::InlinedVector<std::size_t, 2> keys;
  };

  CostModel(const Ledger& ledger, const std::set<QuotaKey>& more_keys);

  const std::vector<QuotaKey>& keys() const { return keys_; }
  std::size_t position_of(const QuotaKey& key) const;
  // The position of the key for all GPUs of a vendor. It is keys().size() if no node has such GPUs
  // and no queue names them.
  std::size_t position_of(GpuVendor vendor) const {
    return position_of({QuotaKey::Kind::kGpu, "", vendor});
  }
  // Those positions, for all vendors.
  const std::vector<std::size_t>& vendor_keys() const { return vendor_keys_; }
  // The sum over the vendors.
  WideInt gpus_in(const Amounts& amounts) const;
  Amounts zero() const { return Amounts(keys_.size()); }
  const Amounts& capacity() const { return capacity_; }
  // The types of GPU in the cluster, sorted by model name.
  const std::vector<GpuType>& gpu_types() const { return gpu_types_; }

  // The cost of a booking on this node.
  Amounts of(NodeId node, const Booking& booking) const;
  // The cost of a request if it gets GPUs of this type.
  Amounts on(const GpuType& gpu_type, const Request& request,
             const PodConstraints& constraints) const;
  // The least cost of a request for each key, whichever GPUs it gets. `shape` is that of `request`.
  Amounts least(const Request& request, const Shape& shape,
                const PodConstraints& constraints) const;

  // What `gpus` of this Request::kind_of_gpu() ask of each vendor that has a GPU which suits it.
  // Only the vendors' keys are set.
  Amounts of_demand(const Request& kind, MilliGpu gpus) const;

  // Converts `amounts` to a map by key, leaving out zeros.
  Quantities named(const Amounts& amounts) const;

 private:
  void add_key(const QuotaKey& key);
  void add_gpu_type(const Gpu& gpu, ModelId id);
  void add_capacity(NodeId id);
  Amounts without_gpus(MilliCpu cpu, Bytes memory, const PodConstraints& constraints) const;

  const Ledger* ledger_;
  std::vector<QuotaKey> keys_;
  std::vector<std::size_t> vendor_keys_{kGpu};
  std::vector<GpuType> gpu_types_;
  std::vector<std::size_t> gpu_type_of_model_;  // Indexed by ModelId.
  Amounts capacity_;
};

}  // namespace kerf
