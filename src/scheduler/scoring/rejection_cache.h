#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/lru_cache.h"
#include "model/refusal.h"
#include "scheduler/index/cluster_index.h"

namespace kerf {

// Remembers the nodes that have failed a filter which only a look at the node can decide, such as
// that for host ports, until something changes on the node. Such nodes often score best, so without
// this each of many similar pods would try them all again.
//
// It can be wrong about a device that is shared among nodes, or a volume that is already attached.
// So a search that finds no node has to be repeated without it.
class RejectionCache {
 public:
  // The nodes that have failed for pods with the same needs.
  struct Rejections {
    NodeSet nodes;
    ChangeLog<NodeId>::Version seen = 0;
  };

  explicit RejectionCache(ClusterIndex& index) : index_(&index) {}

  // Whether a failure of this filter may be added to Rejections::nodes.
  static bool keeps(FilterFailure failure);

  // Returns null for a pod that shares a claim with a booked pod. `alternatives` are those of a
  // ClaimAllocator::Variant, or empty.
  std::shared_ptr<Rejections> of(const Pod& pod, std::span<const std::size_t> alternatives);

 private:
  static constexpr std::size_t kCapacity = 256;

  // All that those filters read of a pod.
  struct Needs {
    Request request;
    PodConstraints constraints;
    std::vector<std::pair<std::string, std::size_t>> volumes_by_driver;
    std::vector<std::size_t> alternatives;

    bool operator==(const Needs&) const = default;
    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const Needs& needs) {
      for (const HostPort& port : needs.constraints.ports) {
        hash = Hash::combine(std::move(hash), port.number);
      }
      return Hash::combine(std::move(hash), needs.request, needs.volumes_by_driver);
    }
  };

  bool shares_a_claim(const PodConstraints& pod) const;

  ClusterIndex* index_;
  LruCache<Needs, Rejections> by_needs_{kCapacity};
  // The versions of the layout and of the objects that no single node accounts for.
  std::array<std::uint64_t, 5> versions_{};
};

}  // namespace kerf
