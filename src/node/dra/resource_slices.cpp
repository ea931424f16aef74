#include "node/dra/resource_slices.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/dra_names.h"
#include "k8s/json/json_text.h"
#include "k8s/objects/inventory_codec.h"
#include "model/gpu_name.h"
#include "node/inventory/dra_devices.h"
#include "node/inventory/node_labels.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxDevicesPerSlice = 128;

class AttributeList {
 public:
  // `value` is JSON already, or a number or a bool.
  template <typename Value>
  void add(std::string_view name, std::string_view type, const Value& value) {
    fields_.push_back(fmt::format(R"("{}":{{"{}":{}}})", name, type, value));
  }

  void add_text(std::string_view name, std::string text) {
    text.resize(std::min(text.size(), kMaxAttributeBytes));
    std::ranges::replace_if(text, [](unsigned char c) { return c > '~'; }, '?');
    add(name, "string", json_string(text));
  }

  // A semantic version has three numbers and no leading zeros, unlike the driver 535.104.05.
  void add_version(std::string_view name, const std::string& version) {
    const std::vector<std::string> parts = split_list(version, '.');
    std::array<std::uint64_t, 3> numbers{};
    for (std::size_t i = 0; i < std::min(parts.size(), numbers.size()); ++i) {
      numbers[i] = parse_unsigned(parts[i]).value_or(0);
    }
    add(name, "version", fmt::format(R"("{}")", fmt::join(numbers, ".")));
  }

  std::string json() const { return fmt::format("{{{}}}", fmt::join(fields_, ",")); }

 private:
  std::vector<std::string> fields_;
};

// A selector fails on an attribute that is missing, so few are ever left out.
std::string attributes_json(const DraDevice& device, const PoolState& pool) {
  const Device& gpu = *device.gpu;
  AttributeList list;
  list.add_text(names::kTypeAttribute, device.instance != nullptr ? "mig" : "gpu");
  list.add_text(names::kUuidAttribute, device.uuid);
  list.add_text(names::kProductAttribute, gpu.product);
  list.add_text(names::kModelAttribute, model_name(gpu.product, gpu.memory));
  list.add_text(names::kArchitectureAttribute, family_of(gpu));
  list.add_version(names::kComputeCapabilityAttribute,
                   fmt::format("{}.{}", gpu.compute_major, gpu.compute_minor));
  list.add_version(names::kDriverVersionAttribute, pool.inventory->discovery.driver_version);
  list.add(names::kIndexAttribute, "int", gpu.index);
  if (gpu.numa_node) list.add(names::kNumaNodeAttribute, "int", *gpu.numa_node);
  if (!gpu.pcie_root.empty()) list.add_text(names::kPcieRootAttribute, gpu.pcie_root);
  if (device.instance != nullptr) {
    list.add_text(names::kProfileAttribute, device.instance->profile);
    list.add_text(names::kParentUuidAttribute, gpu.uuid);
  }
  const bool cordoned = is_among(pool.cordoned, gpu.uuid, gpu.index) ||
                        is_among(pool.cordoned, device.uuid, gpu.index);
  list.add(names::kHealthyAttribute, "bool", device.is_healthy && !cordoned);
  list.add(names::kHeldByPluginAttribute, "bool", pool.held_by_plugin.contains(device.uuid));
  return list.json();
}

std::string capacity_json(std::string_view name, std::int64_t amount, std::string_view unit,
                          bool is_shared) {
  // The API server refuses a range that has no second step.
  if (!is_shared || amount < 2) {
    return fmt::format(R"("{}":{{"value":"{}{}"}})", name, amount, unit);
  }
  return fmt::format(R"("{0}":{{"value":"{1}{2}","requestPolicy":{{"default":"{1}{2}",)"
                     R"("validRange":{{"min":"1{2}","step":"1{2}"}}}}}})",
                     name, amount, unit);
}

std::string device_json(const DraDevice& device, const PoolState& pool) {
  std::vector<std::string> capacities;
  if (device.mebibytes > 0) {
    capacities.push_back(
        capacity_json(names::kMemoryCapacity, device.mebibytes, "Mi", device.is_shareable));
  }
  if (device.is_shareable) {
    capacities.push_back(capacity_json(names::kMilliCapacity, kWholeGpu.count(), "", true));
  }
  return fmt::format(R"({{"name":"{}","attributes":{},"capacity":{{{}}}{}}})", device.name,
                     attributes_json(device, pool), fmt::join(capacities, ","),
                     device.is_shareable ? R"(,"allowMultipleAllocations":true)" : "");
}

}  // namespace

std::vector<std::string> devices_by_slice(const PoolState& pool) {
  if (!pool.inventory) return {};
  std::vector<std::string> slices;
  std::size_t count = 0;
  for (const DraDevice& device : dra_devices_of(*pool.inventory)) {
    if (!device.is_offered) continue;
    count++ % kMaxDevicesPerSlice == 0 ? slices.emplace_back("[") : slices.back() += ',';
    slices.back() += device_json(device, pool);
  }
  for (std::string& slice : slices) slice += ']';
  return slices;
}

}  // namespace kerf
