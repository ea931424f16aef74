#include "k8s/objects/slice_codec.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>
#include <variant>

#include <fmt/format.h>

#include "k8s/fields/dra_names.h"
#include "k8s/fields/quantity.h"
#include "k8s/fields/selector_codec.h"
#include "model/gpu_name.h"
#include "model/limits.h"

namespace kerf {
namespace {

// These limits are Kubernetes' own.
constexpr std::size_t kMaxDevicesPerSlice = 128;
constexpr std::size_t kMaxSelectors = 32;

std::int64_t read_thousandths(const Json& quantity) {
  const auto amount = parse_quantity(quantity.text(), 3, kMaxDeviceAmount);
  if (!amount) quantity.reject_value(amount.error().message);
  return amount.value_or(0);
}

std::optional<std::int64_t> read_thousandths_if_any(const Json& quantity) {
  return quantity.exists() ? std::optional(read_thousandths(quantity)) : std::nullopt;
}

DeviceAmounts decode_counters(const Json& map) {
  DeviceAmounts counters;
  for (const auto& [name, one] : map.fields()) {
    counters.emplace(name, read_thousandths(one["value"]));
  }
  return counters;
}

DeviceCapacity decode_capacity(const Json& json) {
  const Json policy = json["requestPolicy"];
  const Json range = policy["validRange"];
  DeviceCapacity capacity{.amount = read_thousandths(json["value"]),
                          .default_amount = read_thousandths_if_any(policy["default"]),
                          .min = read_thousandths_if_any(range["min"]),
                          .max = read_thousandths_if_any(range["max"]),
                          .step = read_thousandths_if_any(range["step"])};
  for (const Json& one : policy["validValues"].items()) {
    capacity.valid_values.push_back(read_thousandths(one));
  }
  std::ranges::sort(capacity.valid_values);
  return capacity;
}

DeviceAttribute decode_attribute(const Json& json) {
  using Limits = std::numeric_limits<std::int64_t>;
  if (json["int"].exists()) return json["int"].integer(Limits::min(), Limits::max());
  if (json["bool"].exists()) return json["bool"].boolean();
  if (json["version"].exists()) return SemanticVersion{json["version"].text()};
  if (!json["string"].exists()) json.reject("should have an int, a bool, a string or a version.");
  return json["string"].text();
}

bool is_a_list_attribute(const Json& json) {
  return std::ranges::any_of(std::array{"ints", "bools", "strings", "versions"},
                             [&json](const char* kind) { return json[kind].exists(); });
}

// Returns nothing unless the taint keeps new claims away. Kubernetes treats an unknown effect as
// None.
std::optional<Taint> decode_device_taint(const Json& json) {
  Taint taint{json["key"].text(), json["value"].text(), json["effect"].text()};
  if (taint.effect != "NoSchedule" && taint.effect != "NoExecute") return std::nullopt;
  return taint;
}

DeviceNodeSelector decode_device_nodes(const Json& json) {
  DeviceNodeSelector nodes{json["nodeName"].text(), decode_node_selector(json["nodeSelector"])};
  if (nodes == DeviceNodeSelector() && !json["allNodes"].boolean()) {
    json.reject("should have a nodeName, a nodeSelector or allNodes.");
  }
  return nodes;
}

std::string text_attribute(const PublishedDevice& device, std::string_view name) {
  const auto found = device.attributes.find(std::string(name));
  const auto* text =
      found != device.attributes.end() ? std::get_if<std::string>(&found->second) : nullptr;
  return text != nullptr ? *text : std::string();
}

// Returns the GPU without its memory. The three drivers give the type and the product alike.
std::optional<Gpu> identify_gpu(const PublishedDevice& device, const std::string& driver) {
  const std::string type = text_attribute(device, names::kTypeAttribute);
  Gpu gpu{.uuid = text_attribute(device, names::kUuidAttribute),
          .product = text_attribute(device, names::kProductAttribute),
          .vendor = type.starts_with("amdgpu") ? GpuVendor::kAmd : GpuVendor::kNvidia};
  if (driver == names::kDraDriver) {
    if (type == "mig") gpu.mig_profile = text_attribute(device, names::kProfileAttribute);
    if (type == "gpu" || type == "amdgpu" || type == "mig") return gpu;
  }
  // The MIG devices of NVIDIA's driver may overlap, so they are tracked by counters, not as GPUs.
  if (driver == dra_driver_of(GpuVendor::kNvidia) && type == "gpu") return gpu;
  if (driver == dra_driver_of(GpuVendor::kAmd) && gpu.vendor == GpuVendor::kAmd) {
    gpu.uuid = device.name;  // AMD's driver publishes no UUID.
    if (type == "amdgpu-partition") {
      gpu.product = product_of_partition(gpu.product, text_attribute(device, "partitionProfile"));
    }
    return gpu;
  }
  return std::nullopt;
}

std::optional<Gpu> as_a_gpu(const PublishedDevice& device, const std::string& driver) {
  std::optional<Gpu> gpu = identify_gpu(device, driver);
  if (!gpu || gpu->uuid.empty() || device.available_on.node.empty()) return std::nullopt;
  if (const auto memory = device.capacity.find(std::string(kMemoryCapacity));
      memory != device.capacity.end()) {
    gpu->memory =
        kMebibyte * std::min(memory->second.amount / 1000 / kMebibyte.count(), kMaxGpuMebibytes);
  }
  return gpu;
}

PublishedDevice decode_published_device(const Json& json, const ResourceSlice& slice,
                                        bool has_own_nodes) {
  PublishedDevice device{
      .name = json["name"].text(),
      .shareable = json["allowMultipleAllocations"].boolean(),
      .available_on = has_own_nodes ? decode_device_nodes(json) : slice.available_on,
      .binds_to_node = json["bindsToNode"].boolean(),
      .has_binding_conditions = !json["bindingConditions"].items().empty(),
      .takes_node_resources = !json["nodeAllocatableResourceMappings"].fields().empty()};
  if (device.name.empty()) json["name"].reject("is missing.");
  for (const auto& [name, one] : json["attributes"].fields()) {
    // A list attribute is skipped, so only selectors and constraints that name it exclude the
    // device.
    if (is_a_list_attribute(one)) continue;
    // heldByPlugin is meant for other schedulers. Kerf's ledger knows who holds the GPU, and may
    // free it for a claim.
    const bool is_ignored =
        slice.driver == names::kDraDriver && name == names::kHeldByPluginAttribute;
    device.attributes.emplace(name, is_ignored ? DeviceAttribute(false) : decode_attribute(one));
  }
  for (const auto& [name, one] : json["capacity"].fields()) {
    device.capacity.emplace(name, decode_capacity(one));
  }
  for (const Json& one : json["consumesCounters"].items()) {
    device.consumes[one["counterSet"].text()] = decode_counters(one["counters"]);
  }
  for (const Json& one : json["taints"].items()) {
    if (auto taint = decode_device_taint(one)) device.taints.push_back(std::move(*taint));
  }
  device.gpu = as_a_gpu(device, slice.driver);
  return device;
}

}  // namespace

DeviceAmounts decode_device_amounts(const Json& map) {
  DeviceAmounts amounts;
  for (const auto& [name, one] : map.fields()) amounts.emplace(name, read_thousandths(one));
  return amounts;
}

std::vector<std::string> decode_device_selectors(const Json& list) {
  std::vector<std::string> selectors;
  for (const Json& one : list.items()) {
    const Json expression = one["cel"]["expression"];
    if (!expression.exists()) {
      one.reject("has no cel.expression, the only kind of selector that Kerf supports.");
    }
    selectors.push_back(expression.text());
  }
  if (selectors.size() > kMaxSelectors) {
    list.reject(fmt::format("has more than {} items.", kMaxSelectors));
  }
  return selectors;
}

ResourceSlice decode_resource_slice(const Json& object) {
  const Json spec = object["spec"];
  const Json count = spec["pool"]["resourceSliceCount"];
  const bool by_device = spec["perDeviceNodeSelection"].boolean();
  ResourceSlice slice{
      .name = name_of(object),
      .driver = spec["driver"].text(),
      .pool = spec["pool"]["name"].text(),
      .generation = spec["pool"]["generation"].integer(0, std::numeric_limits<std::int64_t>::max()),
      .slices_in_pool = count.exists() ? count.integer(1, 1LL << 31) : 1};
  if (slice.driver.empty()) spec["driver"].reject("is missing.");
  if (slice.pool.empty()) spec["pool"]["name"].reject("is missing.");
  if (!by_device) slice.available_on = decode_device_nodes(spec);
  for (const Json& one : spec["sharedCounters"].items()) {
    slice.counters[one["name"].text()] = decode_counters(one["counters"]);
  }
  const std::vector<Json> listed = spec["devices"].items();
  if (listed.size() > kMaxDevicesPerSlice) {
    spec["devices"].reject(fmt::format("has more than the limit of {}.", kMaxDevicesPerSlice));
    return slice;
  }
  std::vector<PublishedDevice> devices;
  devices.reserve(listed.size());
  for (const Json& one : listed) devices.push_back(decode_published_device(one, slice, by_device));
  slice.devices = Shared(std::move(devices));
  return slice;
}

DeviceClass decode_device_class(const Json& object) {
  return {name_of(object), decode_device_selectors(object["spec"]["selectors"])};
}

DeviceTaintRule decode_device_taint_rule(const Json& object) {
  const Json selector = object["spec"]["deviceSelector"];
  return {name_of(object), selector["driver"].text(), selector["pool"].text(),
          selector["device"].text(),
          selector.exists() ? decode_device_taint(object["spec"]["taint"]) : std::nullopt};
}

std::string device_taint_rule_warning(const Json& object) {
  const Json selector = object["spec"]["deviceSelector"];
  if (!selector["deviceClassName"].exists() && selector["selectors"].items().empty()) return "";
  return "Kerf ignores its deviceClassName and selectors, which Kubernetes 1.35 removed, and so "
         "may taint more devices than intended. Select them by driver, pool and device.";
}

}  // namespace kerf
