#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"
#include "model/labels.h"
#include "model/taint.h"

namespace kerf {

struct Gpu {
  int index = 0;
  std::string uuid;
  std::string product;  // Empty if unknown.
  Bytes memory;         // Zero if unknown.
  bool healthy = true;  // And not cordoned.
  // The pools in which its node offers it. Absent if the node does not say, and then it is taken to
  // be offered whole, by its model and in shares.
  std::optional<std::vector<std::string>> pools;
  std::string mig_profile;  // Set if it is a MIG instance, of the GPU with this index and product.
  bool claimable = false;   // A DRA driver publishes it. Only the engine sets this.

  bool operator==(const Gpu&) const = default;
};

// The UUIDs of whole GPUs, by the UID of the pod that holds them.
using GpuHolders = std::map<std::string, std::vector<std::string>>;

struct Node {
  static constexpr std::int64_t kNoPodLimit = std::numeric_limits<std::int64_t>::max();

  std::string name;
  MilliCpu cpu;
  Bytes memory;
  std::int64_t max_pods = kNoPodLimit;
  std::vector<Gpu> gpus;  // By index; at most kMaxGpusPerNode.
  std::vector<Taint> taints;
  std::vector<Taint> soft_taints;  // Pods that do not tolerate these would rather go elsewhere.
  Labels labels;
  std::map<std::string, std::int64_t> resources;  // Those that are merely counted.
  std::vector<std::int32_t> closeness;            // Of each GPU to each, row by row; or empty.
  // As its agent sees them, where no decision of Kerf's says so. Absent if it has no such agent.
  std::optional<GpuHolders> holders;
  std::string enforcement;  // What holds pods to their shares, as its agent names it; or empty.

  bool operator==(const Node&) const = default;
};

// Stands in for the UUID of a GPU that is known only by its index.
std::string placeholder_uuid(int index);

// `count` GPUs of which nothing but the model is known.
std::vector<Gpu> identical_gpus(int count, std::string_view product, Bytes memory = Bytes());

bool is_called(const Gpu& gpu, std::string_view uuid_or_placeholder);

// The position in `node.gpus` of the GPU with this UUID or placeholder.
std::optional<std::size_t> find_gpu(const Node& node, std::string_view uuid);

// Counts healthy GPUs only.
MilliGpu gpu_capacity(const Node& node);

}  // namespace kerf
