#include "node/gpu/device_codec.h"

#include "base/text.h"

namespace kerf {
namespace {

std::optional<int> optional_number(const Json& value, int max) {
  if (!value.exists()) return std::nullopt;
  return static_cast<int>(value.integer(0, max));
}

Bytes memory_of(const Json& entry) { return kMebibyte * entry["memoryMiB"].integer(0, 1 << 30); }

void decode_compute_capability(const Json& value, Device& device) {
  if (!value.exists()) return;
  const std::vector<std::string> parts = split_list(value.text() + ".0", '.');
  const auto major = parse_unsigned(parts.front());
  const auto minor = parse_unsigned(parts.size() > 1 ? parts[1] : "");
  if (!major || !minor || *major > 99 || *minor > 99) {
    value.reject("should be like \"8.6\".");
    return;
  }
  device.compute_major = static_cast<int>(*major);
  device.compute_minor = static_cast<int>(*minor);
}

}  // namespace

JsonValue encode_device(const Device& device) {
  JsonValue entry = {{"index", device.index},
                     {"uuid", device.uuid},
                     {"product", device.product},
                     {"memoryMiB", whole_mebibytes(device.memory)}};
  if (device.reserved_memory > Bytes()) {
    entry["reservedMiB"] = whole_mebibytes(device.reserved_memory);
  }
  if (device.compute_major > 0) {
    entry["computeCapability"] = fmt::format("{}.{}", device.compute_major, device.compute_minor);
  }
  if (device.minor_number) entry["minorNumber"] = *device.minor_number;
  if (!device.pci_bus_id.empty()) entry["pciBusId"] = device.pci_bus_id;
  if (!device.pcie_root.empty()) entry["pcieRoot"] = device.pcie_root;
  if (device.numa_node) entry["numaNode"] = *device.numa_node;
  if (device.amd) entry["vendor"] = name_of(GpuVendor::kAmd);
  if (device.amd && !device.amd->partition.empty()) entry["partition"] = device.amd->partition;
  if (device.mig_capable) entry["migCapable"] = true;
  if (device.mig_enabled) entry["mig"] = JsonValue::array();
  for (const MigInstance& instance : device.mig_instances) {
    entry["mig"].push_back({{"index", instance.index},
                            {"uuid", instance.uuid},
                            {"profile", instance.profile},
                            {"memoryMiB", whole_mebibytes(instance.memory)},
                            {"gpuInstance", instance.gpu_instance},
                            {"computeInstance", instance.compute_instance}});
  }
  return entry;
}

Device decode_device(const Json& entry, int position) {
  Device device{.index = optional_number(entry["index"], 9999).value_or(position),
                .uuid = entry["uuid"].text(),
                .product = entry["product"].text(),
                .memory = memory_of(entry),
                .reserved_memory = kMebibyte * entry["reservedMiB"].integer(0, 1 << 30),
                .minor_number = optional_number(entry["minorNumber"], 1 << 20),
                .pci_bus_id = entry["pciBusId"].text(),
                .pcie_root = entry["pcieRoot"].text(),
                .numa_node = optional_number(entry["numaNode"], 255),
                .mig_capable = entry["migCapable"].boolean() || entry["mig"].exists(),
                .mig_enabled = entry["mig"].exists()};
  decode_compute_capability(entry["computeCapability"], device);
  if (entry["vendor"].text() == name_of(GpuVendor::kAmd)) {
    device.amd = {.partition = entry["partition"].text()};
  }
  if (device.reserved_memory > Bytes() && device.reserved_memory >= device.memory) {
    entry["reservedMiB"].reject("should be less than memoryMiB.");
  }
  for (const Json& instance : entry["mig"].items()) {
    const auto next = static_cast<int>(device.mig_instances.size());
    device.mig_instances.push_back(
        {.index = optional_number(instance["index"], 255).value_or(next),
         .uuid = instance["uuid"].text(),
         .profile = instance["profile"].text(),
         .memory = memory_of(instance),
         .gpu_instance = static_cast<unsigned>(
             optional_number(instance["gpuInstance"], 255).value_or(next + 1)),
         .compute_instance = static_cast<unsigned>(instance["computeInstance"].integer(0, 255))});
    if (!instance["profile"].exists()) instance["profile"].reject("is missing.");
  }
  return device;
}

}  // namespace kerf
