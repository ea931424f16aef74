#include "k8s/objects/node_codec.h"

#include <algorithm>
#include <set>

#include "base/containers.h"
#include "k8s/dialects/dialects.h"
#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/objects/inventory_codec.h"
#include "model/limits.h"

namespace kerf {
namespace {

void add_counted_gpus(const Json& count, const Gpu& sample, Node& node) {
  const std::int64_t all = read_count(count, 1'000'000'000);
  const auto room = static_cast<std::int64_t>(kMaxDevicesPerNode - node.gpus.size());
  node.omitted_gpus += std::max<std::int64_t>(all - room, 0);
  for (std::int64_t left = std::min(all, room); left > 0; --left) {
    Gpu& gpu = node.gpus.emplace_back(sample);
    gpu.index = static_cast<int>(node.gpus.size()) - 1;
    gpu.uuid = placeholder_uuid(gpu.index);
  }
}

// A GPU as the labels of NVIDIA's feature discovery, or of AMD's labeller, describe it. An invalid
// memory label is not an error. It only keeps away the pods that request a size.
Gpu gpu_by_labels(const Json& labels, GpuVendor vendor) {
  if (vendor == GpuVendor::kAmd) {
    std::string size = labels[names::kAmdMemoryLabel].text();  // Such as "192G", which means GiB.
    if (size.ends_with('G')) size.pop_back();
    return {.product = labels[names::kAmdProductLabel].text(),
            .memory = kGibibyte * parse_quantity(size, 0, kMaxGpuMebibytes / 1024).value_or(0),
            .vendor = vendor};
  }
  const auto mebibytes = parse_quantity(labels[names::kMemoryLabel].text(), 0, kMaxGpuMebibytes);
  const Json product = labels[names::kProductLabel];
  return {.product = (product.exists() ? product : labels[kFgdGpuModel]).text(),
          .memory = kMebibyte * mebibytes.value_or(0)};
}

void decode_counted_gpus(const Json& allocatable, Gpu sample, bool live, Node& node) {
  const GpuPool any_model = GpuPool().of_vendor(sample.vendor);
  std::map<GpuPool, Json> by_pool;
  std::vector<GpuPool> general_pools;
  for (const auto& [name, amount] : allocatable.fields()) {
    const auto pool = pool_of_resource(name);
    if (!pool || pool->vendor() != sample.vendor || read_amount(amount) == 0) continue;
    by_pool.emplace(*pool, amount);
    const bool is_a_partition =
        sample.vendor == GpuVendor::kAmd && !name.starts_with(names::kAmdGpuResource);
    if (!pool->is_mig_profile() && !is_a_partition) general_pools.push_back(*pool);
    if (live && !pool->is_any_model()) node.resources.emplace(name, read_amount(amount));
  }
  if (live) sample.pools = general_pools;
  const bool has_any_model = by_pool.contains(any_model);
  const bool may_be_of_fgd = !has_any_model && !live && sample.vendor == GpuVendor::kNvidia;
  add_counted_gpus(allocatable[may_be_of_fgd ? kFgdGpuCount : whole_gpu_resource(sample.vendor)],
                   sample, node);
  for (const auto& [pool, count] : by_pool) {
    if (pool.is_mig_profile()) {
      add_counted_gpus(
          count, {.product = sample.product, .pools = {{pool}}, .mig_profile = pool.name()}, node);
    } else if ((!has_any_model || !contains(general_pools, pool)) && !pool.is_shares()) {
      add_counted_gpus(count, {.product = pool.name(), .pools = {{pool}}, .vendor = sample.vendor},
                       node);
    }
  }
}

void decode_taints(const Json& spec, Node& node) {
  std::set<Taint> taints;
  for (const Json& entry : spec["taints"].items()) {
    Taint taint{entry["key"].text(), entry["value"].text(), entry["effect"].text()};
    // That taint is for other schedulers. The engine has a NodeHold in its place.
    if (taint.key == names::kKeptTaint) continue;
    if (taint.effect == "NoSchedule" || taint.effect == "NoExecute") {
      taints.insert(std::move(taint));
    } else if (taint.effect == "PreferNoSchedule") {
      node.soft_taints.push_back(std::move(taint));
    } else {
      entry["effect"].reject("should be NoSchedule, PreferNoSchedule or NoExecute.");
    }
  }
  // Kubernetes lets a pod onto a cordoned node if it tolerates this taint.
  if (spec["unschedulable"].boolean()) {
    taints.insert({"node.kubernetes.io/unschedulable", "", "NoSchedule"});
  }
  node.taints = {taints.begin(), taints.end()};
}

Node decode_any_node(const Json& object, bool live) {
  const Json metadata = object["metadata"];
  const Json status = object["status"];
  const Json allocatable = status[status["allocatable"].exists() ? "allocatable" : "capacity"];
  Node node{.name = metadata["name"].text(),
            .cpu = read_cpu(allocatable["cpu"]),
            .memory = read_memory(allocatable["memory"]),
            .labels = decode_labels(metadata["labels"])};
  if (allocatable["pods"].exists()) node.max_pods = read_count(allocatable["pods"], 1'000'000'000);
  for (const auto& [name, amount] : allocatable.fields()) {
    if (name == "cpu" || name == "memory" || name == "pods" || pool_of_resource(name)) continue;
    if (read_amount(amount) > 0) node.resources.emplace(name, read_amount(amount));
  }
  decode_taints(object["spec"], node);
  node.declared_features = status["declaredFeatures"].texts();

  const std::vector<std::string> cordoned = decode_cordoned_gpus(object);
  const Json inventory = metadata["annotations"][names::kInventoryAnnotation];
  if (!inventory.exists()) {
    for (const GpuVendor vendor : kGpuVendors) {
      decode_counted_gpus(allocatable, gpu_by_labels(metadata["labels"], vendor), live, node);
    }
    for (Gpu& gpu : node.gpus) gpu.healthy = !lists_gpu(cordoned, gpu.uuid, gpu.index);
    return node;
  }
  for (const std::string& resource : decode_inventory(inventory, status, cordoned, node)) {
    const std::int64_t advertised = read_amount(allocatable[resource]);
    if (const auto pool = pool_of_resource(resource)) {
      node.gpu_resources[resource] = {*pool, live ? std::optional(advertised) : std::nullopt};
    } else if (live) {
      node.resources[resource] = advertised;
    }
  }
  // Beside an agent for NVIDIA's GPUs, AMD's device plugin may offer others.
  if (!contains(node.gpus, GpuVendor::kAmd, &Gpu::vendor)) {
    const std::size_t of_the_agent = node.gpus.size();
    decode_counted_gpus(allocatable, gpu_by_labels(metadata["labels"], GpuVendor::kAmd), live,
                        node);
    if (node.gpus.size() > of_the_agent) node.closeness.clear();
  }
  // The simulator starts from empty nodes.
  if (!live) node.holders.reset();
  return node;
}

}  // namespace

Node decode_node(const Json& object) { return decode_any_node(object, false); }

Node decode_live_node(const Json& object) { return decode_any_node(object, true); }

}  // namespace kerf
