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
#include "model/gpu_pool.h"
#include "model/labels.h"
#include "model/taint.h"

namespace kerf {

// One device that pods can be given: a GPU, a MIG instance, or a time-sliced replica of either.
struct Gpu {
  int index = 0;
  std::string uuid;
  std::string product;  // Empty if unknown.
  Bytes memory;         // What pods can use of it. Zero if unknown.
  bool healthy = true;  // And not cordoned.
  // The pools in which its node offers it. Absent if the node does not say, and then it is taken to
  // be offered whole, by its model and in shares.
  std::optional<std::vector<GpuPool>> pools;
  std::string mig_profile;  // Set if it is a MIG instance, of the GPU with this index and product.
  bool claimable = false;   // A DRA driver publishes it. Only the engine sets this.
  Bytes reserved_memory;    // What the driver keeps for itself, beside `memory`.
  // Its agent reports a fault, so the node's allocatable leaves it out even while a pod holds it.
  // A GPU that is merely cordoned stays in the allocatable until its pod has gone.
  bool faulty = false;

  // The size of the card, which its model's name and a pod's minimum go by.
  Bytes total_memory() const { return memory + reserved_memory; }

  bool operator==(const Gpu&) const = default;
};

// A resource name under which a node's inventory offers GPUs.
struct GpuResource {
  GpuPool pool;
  // The kubelet's count, which echoes the ledger some seconds late. It never limits a plan, but a
  // pod is not bound until the count has room for it. Absent if there is no kubelet to wait for.
  std::optional<std::int64_t> allocatable;

  bool operator==(const GpuResource&) const = default;
};

using GpuResources = std::map<std::string, GpuResource>;  // By resource name.

// The UUIDs of whole GPUs, by the UID of the pod that holds them.
using GpuHolders = std::map<std::string, std::vector<std::string>>;

struct Node {
  static constexpr std::int64_t kNoPodLimit = std::numeric_limits<std::int64_t>::max();

  std::string name;
  MilliCpu cpu;
  Bytes memory;
  std::int64_t max_pods = kNoPodLimit;
  std::vector<Gpu> gpus;  // At most kMaxDevicesPerNode.
  std::vector<Taint> taints;
  std::vector<Taint> soft_taints;  // Pods that do not tolerate these would rather go elsewhere.
  Labels labels;
  std::map<std::string, std::int64_t> resources;  // Those that are merely counted.
  std::vector<std::int32_t> closeness;            // Of each GPU to each, row by row; or empty.
  // As its agent sees them, where no decision of Kerf's says so. Absent if it has no such agent.
  std::optional<GpuHolders> holders;
  std::string enforcement;     // What holds pods to their shares, as its agent names it; or empty.
  GpuResources gpu_resources;  // None of these is among `resources`.
  std::int64_t omitted_gpus = 0;               // How many it has beyond kMaxDevicesPerNode.
  std::vector<std::string> declared_features;  // Of its kubelet.

  bool operator==(const Node&) const = default;
};

// Stands in for the UUID of a GPU that is known only by its index.
std::string placeholder_uuid(int index);

// "UUID::N", which is also the kubelet's id for that replica of a time-sliced GPU.
std::string replica_uuid(std::string_view uuid, int number);
// The UUID of the GPU or MIG instance behind a replica. Any other UUID is returned as it is.
std::string_view physical_uuid(std::string_view uuid);
inline bool is_replica(const Gpu& gpu) { return physical_uuid(gpu.uuid) != gpu.uuid; }

// `count` GPUs of which nothing but the model is known.
std::vector<Gpu> identical_gpus(int count, std::string_view product, Bytes memory = Bytes());

bool is_called(const Gpu& gpu, std::string_view uuid_or_placeholder);

// Whether its node says that it offers it in this pool.
bool is_listed_in(const Gpu& gpu, const GpuPool& pool);

// The position in `node.gpus` of the GPU with this UUID or placeholder.
std::optional<std::size_t> find_gpu(const Node& node, std::string_view uuid);

// Counts healthy GPUs only.
MilliGpu gpu_capacity(const Node& node);

}  // namespace kerf
