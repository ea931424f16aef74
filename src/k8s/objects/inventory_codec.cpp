#include "k8s/objects/inventory_codec.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "k8s/fields/container_gpus.h"
#include "k8s/fields/names.h"
#include "k8s/objects/mig_profile_codec.h"
#include "k8s/objects/replica_counts.h"
#include "model/connected_set.h"
#include "model/limits.h"

namespace kerf {
namespace {

constexpr std::int64_t kMaxReplicas = 1'000'000'000;

class InventoryDecoder {
 public:
  InventoryDecoder(const Json& root, const std::vector<std::string>& cordoned)
      : root_(root), cordoned_(&cordoned), entries_(root["gpus"].items()) {}

  std::vector<std::string> decode_into(const Json& status, Node& node) && {
    if (root_["version"].text() != "1") {
      root_["version"].reject("should be 1, the only version that this Kerf reads.");
    }
    if (entries_.size() > kMaxGpusPerNode) {
      root_["gpus"].reject(
          fmt::format("lists {} GPUs, but the limit is {}.", entries_.size(), kMaxGpusPerNode));
      return {};
    }
    for (std::size_t position = 0; position < entries_.size(); ++position) add_entry(position);
    infer_replicas(status, devices_);
    node.omitted_gpus = split_into_replicas();
    node.closeness = closeness();
    for (ListedGpu& one : gpus_) node.gpus.push_back(std::move(one.gpu));
    node.enforcement = root_["enforcement"].text();
    if (root_["holders"].exists()) node.holders.emplace();
    for (const auto& [uid, uuids] : root_["holders"].fields()) {
      node.holders->emplace(uid, uuids.texts());
    }
    return {resources_.begin(), resources_.end()};
  }

 private:
  struct ListedGpu {
    Gpu gpu;
    std::size_t entry = 0;
  };

  // Fills `gpus_`, and returns how many replicas exceeded the limit per node. Placement takes the
  // first free replica, so the order decides whether pods spread over the time-sliced GPUs or fill
  // one after another.
  std::int64_t split_into_replicas() {
    std::ranges::stable_sort(devices_, {},
                             [](const InventoryDevice& one) { return one.gpu.index; });
    std::int64_t total = 0;
    for (const InventoryDevice& device : devices_) total += copies_of(device);
    // Each round adds one replica of every device, so that the limit cuts all devices equally.
    const std::size_t kept = std::min(static_cast<std::size_t>(total), kMaxDevicesPerNode);
    for (int number = 0; gpus_.size() < kept; ++number) {
      for (const InventoryDevice& device : devices_) {
        if (number < copies_of(device) && gpus_.size() < kept) add_copy(device, number);
      }
    }
    if (root_["packReplicas"].boolean()) {
      std::ranges::stable_sort(gpus_, {}, [](const ListedGpu& one) {
        return std::tuple(one.gpu.index, physical_uuid(one.gpu.uuid));
      });
    }
    return total - static_cast<std::int64_t>(kept);
  }

  static std::int64_t copies_of(const InventoryDevice& device) {
    std::int64_t most = 1;
    for (const auto& [resource, count] : device.replicas) most = std::max(most, count);
    return std::min(most, kMaxReplicas);
  }

  void add_copy(const InventoryDevice& device, int number) {
    Gpu& gpu = gpus_.emplace_back(ListedGpu{device.gpu, device.entry}).gpu;
    if (device.replicas.empty()) return;
    gpu.uuid = replica_uuid(gpu.uuid, number);
    // It is too uncertain which replica a pod has, so no replica's pod may go uncounted.
    gpu.faulty = false;
    gpu.pools.emplace();
    for (const auto& [resource, count] : device.replicas) {
      if (number < count) gpu.pools->push_back(*pool_of_resource(resource));
      resources_.insert(resource);
    }
  }

  // Decodes the fields that a GPU and a MIG instance have in common.
  InventoryDevice decode_device(const Json& entry, Gpu gpu, std::size_t position) {
    gpu.uuid = entry["uuid"].text();
    const Bytes total = kMebibyte * entry["memoryMiB"].integer(0, kMaxGpuMebibytes);
    gpu.reserved_memory = kMebibyte * entry["reservedMiB"].integer(0, kMaxGpuMebibytes);
    if (gpu.reserved_memory > Bytes() && gpu.reserved_memory >= total) {
      entry["reservedMiB"].reject("should be less than memoryMiB.");
      gpu.reserved_memory = Bytes();
    }
    gpu.memory = total - gpu.reserved_memory;
    if (gpu.uuid.empty()) gpu.uuid = placeholder_uuid(gpu.index);
    gpu.faulty |= !entry["healthy"].boolean(true);
    gpu.healthy &= !gpu.faulty && !lists_gpu(*cordoned_, gpu.uuid, gpu.index);
    if (!uuids_.insert(gpu.uuid).second) entry["uuid"].reject("is that of another GPU too.");
    if (entry["resources"].exists()) gpu.pools.emplace();
    for (const std::string& resource : entry["resources"].texts()) {
      if (const auto pool = pool_of_resource(resource)) gpu.pools->push_back(*pool);
      resources_.insert(resource);
    }
    InventoryDevice device{std::move(gpu), position};
    device.is_offered = !entry["resources"].exists() || !entry["resources"].items().empty() ||
                        entry["replicas"].exists();
    for (const auto& [resource, count] : entry["replicas"].fields()) {
      // Replicas under other names, such as those that end in .shared, are only counted.
      if (const auto pool = pool_of_resource(resource); pool && !pool->is_shares()) {
        device.replicas.emplace(resource, count.integer(1, kMaxReplicas));
      }
    }
    return device;
  }

  void add_entry(std::size_t position) {
    const Json entry = entries_[position];
    Gpu gpu{.index = static_cast<int>(entry["index"].exists() ? entry["index"].integer(0, 9999)
                                                              : static_cast<int>(position)),
            .product = entry["product"].text(),
            .vendor = entry["vendor"].text() == name_of(GpuVendor::kAmd) ? GpuVendor::kAmd
                                                                         : GpuVendor::kNvidia,
            .mig_profiles = Shared(decode_mig_profiles(entry["migProfiles"]))};
    // The kubelet counts a share that gets an instance like any other.
    if (!gpu.mig_profiles->empty()) resources_.emplace(names::kShareResource);
    if (!indexes_.insert(gpu.index).second) entry["index"].reject("is that of another GPU too.");
    InventoryDevice whole = decode_device(entry, std::move(gpu), position);
    const std::vector<Json> instances = entry["mig"].items();
    if (instances.empty() || (whole.gpu.pools && !whole.gpu.pools->empty()) ||
        !whole.replicas.empty()) {
      devices_.push_back(std::move(whole));
      return;
    }
    // Instances that the agent did not create have appeared beside its own. The GPU takes no more
    // of those, but their pods stay booked on it.
    if (!whole.gpu.mig_profiles->empty()) devices_.emplace_back(whole).gpu.healthy = false;
    for (const Json& instance : instances) {
      Gpu part = whole.gpu;
      part.mig_profiles = {};
      part.mig_profile = instance["profile"].text();
      part.pools = {GpuPool::mig_profile(part.mig_profile)};
      devices_.push_back(decode_device(instance, std::move(part), position));
    }
  }

  // Reads a matrix with a row and a column for each inventory entry, in row-major order.
  std::vector<int> matrix(std::string_view key, int if_absent) const {
    const Json rows = root_["topology"][key];
    std::vector<int> cells;
    for (const Json& row : rows.items()) {
      for (const Json& cell : row.items()) cells.push_back(static_cast<int>(cell.integer(0, 100)));
    }
    const std::size_t size = entries_.size() * entries_.size();
    if (rows.exists() && cells.size() != size) {
      rows.reject("should have a row and a column per GPU.");
    }
    cells.resize(size, if_absent);
    return cells;
  }

  std::vector<std::int32_t> closeness() const {
    if (!root_["topology"].exists()) return {};
    const std::vector<int> nvlinks = matrix("nvlinks", 0);
    const std::vector<int> distances = matrix("pcieDistance", 50);
    // Only MIG instances and replicas can be this numerous. They gain nothing from links, and the
    // search for the best-connected set would be slow.
    if (gpus_.size() > kMaxGpusPerNode) return {};
    std::vector<std::int32_t> cells;
    for (const ListedGpu& a : gpus_) {
      for (const ListedGpu& b : gpus_) {
        const std::size_t cell = (a.entry * entries_.size()) + b.entry;
        cells.push_back(
            a.entry == b.entry
                ? 0
                : closeness_of(nvlinks[cell], a.gpu.product == b.gpu.product, distances[cell]));
      }
    }
    return cells;
  }

  Json root_;
  const std::vector<std::string>* cordoned_;
  std::vector<Json> entries_;
  std::vector<InventoryDevice> devices_;
  std::vector<ListedGpu> gpus_;
  std::set<int> indexes_;
  std::set<std::string> uuids_;
  std::set<std::string> resources_;
};

}  // namespace

std::vector<std::string> decode_inventory(const Json& annotation, const Json& status,
                                          const std::vector<std::string>& cordoned, Node& node) {
  JsonDocument document;
  const auto inventory = document.parse(annotation.text());
  if (!inventory) {
    annotation.reject(fmt::format("is not JSON: {}.", inventory.error().cause));
    return {};
  }
  std::vector<std::string> resources =
      InventoryDecoder(*inventory, cordoned).decode_into(status, node);
  if (const auto problem = inventory->take_problem()) {
    annotation.reject("is faulty: " + problem->message);
  }
  return resources;
}

AgentEvictions decode_agent_evictions(const Json& node) {
  const std::string text = node["metadata"]["annotations"][names::kInventoryAnnotation].text();
  // This skips the parsing in the usual case.
  if (text.find("\"evict\"") == std::string::npos &&
      text.find("\"replace\"") == std::string::npos) {
    return {};
  }
  JsonDocument document;
  const auto inventory = document.parse(text);
  if (!inventory) return {};
  const std::vector<std::string> over_share = (*inventory)["evict"].texts();
  AgentEvictions evictions{{over_share.begin(), over_share.end()}};
  for (const auto& [uid, why] : (*inventory)["replace"].fields()) {
    evictions.without_instance.emplace(uid, why.text());
  }
  return evictions;
}

std::vector<std::string> decode_cordoned_gpus(const Json& node) {
  return split_list(node["metadata"]["annotations"][names::kCordonAnnotation].text(), ',');
}

bool lists_gpu(const std::vector<std::string>& cordoned, const std::string& uuid, int index) {
  return std::ranges::any_of(cordoned, [&](const std::string& one) {
    return one == uuid || one == std::to_string(index);
  });
}

}  // namespace kerf
