#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/shared.h"
#include "base/units.h"
#include "model/gpu_pool.h"
#include "model/labels.h"
#include "model/mig.h"
#include "model/taint.h"

namespace kerf {

// One device that pods can be given: a GPU, a MIG instance of a static layout, a time-sliced
// replica of either, or a compute partition of an AMD GPU.
struct Gpu {
  int index = 0;
  std::string uuid;
  std::string product;  // Empty if unknown.
  Bytes memory;         // The memory that pods can use. Zero if unknown.
  bool healthy = true;  // False if the GPU is faulty or cordoned.
  // The pools in which the node offers the GPU. Absent if the node does not say; the GPU is then
  // taken to be offered whole, by its model and in shares.
  std::optional<std::vector<GpuPool>> pools;
  // Set for a MIG instance. `index` and `product` are then those of its parent GPU.
  std::string mig_profile;
  bool claimable = false;  // Whether a DRA driver publishes the GPU. Only the engine sets this.
  Bytes reserved_memory;   // What the driver reserves for itself, in addition to `memory`.
  // The agent reports a fault, so the node's allocatable leaves the GPU out even while a pod holds
  // it. A GPU that is merely cordoned stays in the allocatable until its pod has gone.
  bool faulty = false;
  GpuVendor vendor = GpuVendor::kNvidia;
  // The MIG profiles of a GPU on which the agent creates instances on demand. It does so only for
  // those that are also among `pools`.
  Shared<MigProfiles> mig_profiles;

  // The full size of the GPU, which decides its model name and is compared with a pod's minimum.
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

using GpuResources = std::map<std::string, GpuResource>;  // Keyed by resource name.

// The UUIDs of whole GPUs, by the UID of the pod that holds them.
using GpuHolders = std::map<std::string, std::vector<std::string>>;

// A node as the engine sees it. `cpu`, `memory` and `max_pods` are its allocatable amounts.
struct Node {
  static constexpr std::int64_t kNoPodLimit = std::numeric_limits<std::int64_t>::max();

  std::string name;
  MilliCpu cpu;
  Bytes memory;
  std::int64_t max_pods = kNoPodLimit;
  std::vector<Gpu> gpus;  // At most kMaxDevicesPerNode.
  std::vector<Taint> taints;
  std::vector<Taint> soft_taints;  // PreferNoSchedule taints.
  Labels labels;
  // The allocatable amounts of the resources that are only counted, such as huge pages.
  std::map<std::string, std::int64_t> resources;
  // A matrix of closeness_of() for each pair of GPUs, row by row. Empty if the links are unknown.
  std::vector<std::int32_t> closeness;
  // The GPUs that pods hold without a decision by Kerf, as the agent sees them. Absent if the node
  // has no agent that reports them.
  std::optional<GpuHolders> holders;
  std::string enforcement;        // The agent's enforcement mode for shares, or empty.
  GpuResources gpu_resources;     // No name here is also in `resources`.
  std::int64_t omitted_gpus = 0;  // How many devices the node has beyond kMaxDevicesPerNode.
  std::vector<std::string> declared_features;  // The features that the node's kubelet declares.

  bool operator==(const Node&) const = default;
};

// A substitute for the UUID of a GPU that is known only by its index.
std::string placeholder_uuid(int index);

// Returns "UUID::N", which is also the kubelet's id for that replica of a time-sliced GPU.
std::string replica_uuid(std::string_view uuid, int number);
// The UUID of the GPU or MIG instance behind a replica. Any other UUID is returned as it is.
std::string_view physical_uuid(std::string_view uuid);
inline bool is_replica(const Gpu& gpu) { return physical_uuid(gpu.uuid) != gpu.uuid; }

// `count` GPUs of which nothing but the model is known.
std::vector<Gpu> identical_gpus(int count, std::string_view product, Bytes memory = Bytes());

// Whether this is the GPU's UUID, or the placeholder_uuid() of its index.
bool is_called(const Gpu& gpu, std::string_view uuid_or_placeholder);

// Whether the node explicitly offers the GPU in this pool.
bool is_listed_in(const Gpu& gpu, const GpuPool& pool);

// The position in `node.gpus` of the GPU with this UUID or placeholder, or with this PlacementId.
std::optional<std::size_t> find_gpu(const Node& node, std::string_view uuid);

// The capacity of the node's healthy GPUs.
MilliGpu gpu_capacity(const Node& node);

// How many GPUs the node has, however they are split into MIG instances or replicas.
std::int64_t physical_gpus(const Node& node);

}  // namespace kerf
