#include "fakes/nvml/machine.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "base/text.h"
#include "k8s/json/document_file.h"
#include "model/limits.h"
#include "node/gpu/device_codec.h"
#include "node/gpu/nvidia/nvml_api.h"

namespace kerf {
namespace {

// The defaults derive from the index, so a file without UUIDs yields the same UUIDs every time.
void fill_in_defaults(Device& device) {
  const int index = device.index;
  if (device.uuid.empty()) device.uuid = fmt::format("GPU-00000000-0000-0000-0000-{:012}", index);
  if (device.pci_bus_id.empty()) device.pci_bus_id = fmt::format("00000000:{:02x}:00.0", index + 1);
  if (!device.minor_number) device.minor_number = index;
  for (MigInstance& instance : device.mig_instances) {
    if (instance.uuid.empty()) {
      instance.uuid = fmt::format("MIG-00000000-0000-0000-{:04}-{:012}", index, instance.index);
    }
  }
}

EmulatedXid decode_xid(const Json& entry) {
  if (!entry.is_object()) return {static_cast<std::uint64_t>(entry.integer(0, 9999))};
  return {static_cast<std::uint64_t>(entry["xid"].integer(0, 9999)),
          static_cast<unsigned>(entry["gpuInstance"].integer(0, 255))};
}

nvml::FabricInfo decode_fabric(const Json& entry) {
  nvml::FabricInfo fabric{
      .clique_id = static_cast<unsigned>(entry["cliqueId"].integer(0, 0xffffffff)),
      .state = entry["ready"].boolean(true) ? nvml::kFabricCompleted : nvml::kFabricInProgress};
  std::string digits = entry["clusterUuid"].text();
  std::erase(digits, '-');
  if (digits.size() == 2 * fabric.cluster_uuid.size() &&
      std::ranges::all_of(digits, absl::ascii_isxdigit)) {
    std::ranges::copy(absl::HexStringToBytes(digits), fabric.cluster_uuid.begin());
  } else if (!digits.empty()) {
    entry["clusterUuid"].reject_value("not a UUID.");
  }
  return fabric;
}

void decode_mig_behaviour(const Json& entry, EmulatedGpu& gpu) {
  if (gpu.device.mig_capable) gpu.profiles = emulated_profiles(gpu.device);
  gpu.hides_profiles = entry["hidesMigProfiles"].boolean();
  gpu.is_monitored = entry["monitored"].boolean();
  gpu.mig_uuid_seed = static_cast<int>(entry["migUuidSeed"].integer(0, 99'999'999));
  for (const Json& start : entry["migBusy"].items()) {
    gpu.busy_starts.insert(static_cast<int>(start.integer(0, 7)));
  }
  for (const Json& name : entry["killAfter"].items()) gpu.kills_after.insert(name.text());

  // The file's instances get the first placements that are free, as far as the card has any.
  unsigned used = 0;
  for (const MigInstance& instance : gpu.device.mig_instances) {
    const auto profile = std::ranges::find(gpu.profiles, instance.profile, &EmulatedProfile::name);
    if (!gpu.fixed_instances.insert(instance.gpu_instance).second ||
        profile == gpu.profiles.end()) {
      continue;
    }
    const auto slices_at = [&profile](unsigned start) {
      return ((1U << profile->size) - 1) << start;
    };
    const auto start = std::ranges::find_if(
        profile->starts, [&](unsigned one) { return (slices_at(one) & used) == 0; });
    if (start == profile->starts.end()) continue;
    used |= slices_at(*start);
    gpu.device.gpu_instances.push_back(
        {instance.gpu_instance, instance.profile, static_cast<int>(*start)});
  }
}

EmulatedGpu decode_emulated_gpu(const Json& entry, int position) {
  EmulatedGpu gpu{
      .device = decode_device(entry, position),
      .pcie_switch = entry["pcieSwitch"].text(),
      .nvswitch_links = static_cast<int>(entry["nvswitchLinks"].integer(0, nvml::kMaxNvLinks)),
      .busy_percent = static_cast<int>(entry["busyPercent"].integer(0, 100)),
      .memory_used = kMebibyte * entry["memoryUsedMiB"].integer(0, 1 << 30),
      .limits_memory = entry["limitsMemory"].boolean(),
      .lost = entry["lost"].boolean(),
      .needs_reset = entry["needsReset"].boolean(),
      .healthy = entry["healthy"].boolean(true),
      .old = entry["old"].boolean()};
  fill_in_defaults(gpu.device);
  decode_mig_behaviour(entry, gpu);
  if (entry["fabric"].exists()) gpu.fabric = decode_fabric(entry["fabric"]);
  if (gpu.device.product.empty()) entry["product"].reject("is missing.");
  for (const std::string_view key : {"product", "uuid"}) {
    if (entry[key].text().size() >= nvml::kTextSize) {
      entry[key].reject("is over NVML's limit of 95 bytes.");
    }
  }
  for (const Json& peer : entry["nvlinks"].items()) {
    gpu.nvlinks.push_back(static_cast<int>(peer.integer(0, 9999)));
  }
  for (const Json& process : entry["processes"].items()) {
    gpu.processes.push_back({static_cast<unsigned>(process["pid"].integer(1, 1 << 30)),
                             MilliGpu(10 * process["busyPercent"].integer(0, 100)),
                             kMebibyte * process["memoryUsedMiB"].integer(0, 1 << 30)});
  }
  for (const Json& xid : entry["xids"].items()) gpu.xids.push_back(decode_xid(xid));
  for (const Json& name : entry["failing"].items()) gpu.failing.insert(name.text());
  for (const Json& name : entry["unsupported"].items()) gpu.unsupported.insert(name.text());
  return gpu;
}

// An unknown key is not an error, since the inventory may gain fields. It gets a warning because it
// may be a typo.
void warn_of_unknown_key(const DocumentFile& file, const Json& entry) {
  entry.reject_keys_other_than({"index",        "uuid",
                                "product",      "memoryMiB",
                                "healthy",      "computeCapability",
                                "minorNumber",  "pciBusId",
                                "numaNode",     "migCapable",
                                "mig",          "pcieSwitch",
                                "nvlinks",      "nvswitchLinks",
                                "busyPercent",  "memoryUsedMiB",
                                "lost",         "needsReset",
                                "xids",         "unsupported",
                                "failing",      "old",
                                "resources",    "model",
                                "fault",        "links",
                                "processes",    "pcieRoot",
                                "limitsMemory", "reservedMiB",
                                "fabric",       "hidesMigProfiles",
                                "monitored",    "migUuidSeed",
                                "migBusy",      "killAfter",
                                "migProfiles",  "migFailure"});
  if (const auto known = file.check(entry); !known) {
    fmt::print(stderr, "warning: {}\n", printable(known.error().message));
  }
}

}  // namespace

Result<Machine> parse_machine(const std::string& text, const std::string& file) {
  const DocumentFile parsed = KERF_TRY(DocumentFile::parse(text, file));
  if (parsed.documents().size() != 1) {
    return bad_input("{}:1: the file should hold one list of `gpus`.", file);
  }
  const Json root = parsed.documents().front();
  const Json gpus = root.is_list() ? root : root["gpus"];
  Machine machine{.driver_version = "550.54.15", .cuda_version = 12040};
  if (!root.is_list()) {
    if (root["version"].exists() && root["version"].text() != "1") {
      root["version"].reject("should be 1.");
    }
    if (root["driverVersion"].exists()) machine.driver_version = root["driverVersion"].text();
    if (root["cudaVersion"].exists()) {
      machine.cuda_version = static_cast<int>(root["cudaVersion"].integer(0, 999'999));
    }
    machine.driver_loaded = root["driverLoaded"].boolean(true);
    machine.mig_state_file = root["migState"].text();
  }
  if (!gpus.exists()) gpus.reject("is missing.");
  if (gpus.items().size() > kMaxGpusPerNode) {
    gpus.reject(fmt::format("has over {} GPUs.", kMaxGpusPerNode));
  }
  KERF_TRY(parsed.check(root));

  for (const Json& entry : gpus.items()) {
    EmulatedGpu gpu = decode_emulated_gpu(entry, static_cast<int>(machine.gpus.size()));
    for (const EmulatedGpu& other : machine.gpus) {
      if (other.device.index == gpu.device.index) {
        entry["index"].reject("is also the index of another GPU.");
      }
      if (other.device.uuid == gpu.device.uuid) {
        entry["uuid"].reject("is also the UUID of another GPU.");
      }
    }
    machine.gpus.push_back(std::move(gpu));
  }
  KERF_TRY(parsed.check(root));
  for (const Json& entry : gpus.items()) warn_of_unknown_key(parsed, entry);
  std::ranges::sort(machine.gpus, {}, [](const EmulatedGpu& gpu) { return gpu.device.index; });
  return machine;
}

}  // namespace kerf
