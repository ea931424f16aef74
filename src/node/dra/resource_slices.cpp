#include "node/dra/resource_slices.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "k8s/fields/dra_names.h"
#include "k8s/objects/inventory_codec.h"
#include "model/gpu_name.h"
#include "node/inventory/dra_devices.h"
#include "node/inventory/node_labels.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxDevicesPerSlice = 128;

JsonValue string_attribute(std::string text) {
  text.resize(std::min(text.size(), kMaxAttributeBytes));
  std::ranges::replace_if(text, [](unsigned char c) { return c > '~'; }, '?');
  return {{"string", text}};
}

// A semantic version has three numbers and no leading zeros, unlike the driver's 535.104.05.
JsonValue version_attribute(const std::string& version) {
  const std::vector<std::string> parts = split_list(version, '.');
  std::array<std::uint64_t, 3> numbers{};
  for (std::size_t i = 0; i < std::min(parts.size(), numbers.size()); ++i) {
    numbers[i] = parse_unsigned(parts[i]).value_or(0);
  }
  return {{"version", absl::StrJoin(numbers, ".")}};
}

// AMD's GPUs have a type of their own, so that no class or selector for NVIDIA's matches them.
std::string type_of(const DraDevice& device) {
  if (device.gpu->amd) return "amdgpu";
  return device.profile.empty() ? "gpu" : "mig";
}

// A CEL selector fails on an attribute that is missing, so few attributes are ever left out.
JsonValue attributes_json(const DraDevice& device, const PoolState& pool) {
  const Device& gpu = *device.gpu;
  JsonValue attributes;
  const auto add = [&attributes](std::string_view name, JsonValue value) {
    attributes[std::string(name)] = std::move(value);
  };
  add(names::kTypeAttribute, string_attribute(type_of(device)));
  add(names::kUuidAttribute, string_attribute(device.uuid));
  add(names::kProductAttribute, string_attribute(gpu.product));
  add(names::kModelAttribute, string_attribute(model_name(gpu.product, gpu.memory)));
  add(names::kArchitectureAttribute, string_attribute(family_of(gpu)));
  add(names::kComputeCapabilityAttribute,
      version_attribute(fmt::format("{}.{}", gpu.compute_major, gpu.compute_minor)));
  add(names::kDriverVersionAttribute, version_attribute(pool.inventory->discovery.driver_version));
  add(names::kIndexAttribute, {{"int", gpu.index}});
  if (gpu.numa_node) add(names::kNumaNodeAttribute, {{"int", *gpu.numa_node}});
  if (!gpu.pcie_root.empty()) add(names::kPcieRootAttribute, string_attribute(gpu.pcie_root));
  if (!device.profile.empty()) {
    add(names::kProfileAttribute, string_attribute(device.profile));
    add(names::kParentUuidAttribute, string_attribute(gpu.uuid));
  }
  const bool cordoned = lists_gpu(pool.cordoned, gpu.uuid, gpu.index) ||
                        lists_gpu(pool.cordoned, device.uuid, gpu.index);
  add(names::kHealthyAttribute, {{"bool", device.is_healthy && !cordoned}});
  add(names::kHeldByPluginAttribute, {{"bool", pool.held_by_plugin.contains(device.uuid)}});
  return attributes;
}

JsonValue capacity_json(std::int64_t amount, const std::string& unit, bool is_shared) {
  const std::string all = std::to_string(amount) + unit;
  JsonValue capacity = {{"value", all}};
  // The API server refuses a range that has no second step.
  if (is_shared && amount >= 2) {
    capacity["requestPolicy"] = {{"default", all},
                                 {"validRange", {{"min", '1' + unit}, {"step", '1' + unit}}}};
  }
  return capacity;
}

JsonValue device_json(const DraDevice& device, const PoolState& pool) {
  JsonValue entry = {{"name", device.name},
                     {"attributes", attributes_json(device, pool)},
                     {"capacity", JsonValue::object()}};
  if (device.mebibytes > 0) {
    entry["capacity"][std::string(names::kMemoryCapacity)] =
        capacity_json(device.mebibytes, "Mi", device.is_shareable);
  }
  if (device.is_shareable) {
    entry["capacity"][std::string(names::kMilliCapacity)] =
        capacity_json(kWholeGpu.count(), "", true);
    entry["allowMultipleAllocations"] = true;
  }
  return entry;
}

}  // namespace

std::vector<std::string> devices_by_slice(const PoolState& pool) {
  if (!pool.inventory) return {};
  std::vector<JsonValue> slices;
  for (const DraDevice& device : dra_devices_of(*pool.inventory)) {
    if (!device.is_offered) continue;
    if (slices.empty() || slices.back().size() == kMaxDevicesPerSlice) slices.emplace_back();
    slices.back().push_back(device_json(device, pool));
  }
  std::vector<std::string> texts(slices.size());
  std::ranges::transform(slices, texts.begin(),
                         [](const JsonValue& slice) { return to_json_text(slice); });
  return texts;
}

}  // namespace kerf
