#include "node/gpu/nvidia/discovery.h"

#include <algorithm>
#include <bit>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "model/limits.h"
#include "node/gpu/nvidia/nvml_mig.h"
#include "node/gpu/pcie_root.h"

namespace kerf {
namespace {

using nvml::Handle;

template <std::size_t Size>
std::string text_in(const std::array<char, Size>& buffer) {
  return {buffer.begin(), std::ranges::find(buffer, '\0')};
}

class Reader {
 public:
  explicit Reader(nvml::Api api) : api_(std::move(api)) {}

  Result<std::string> text(nvml::Status (*get)(Handle, char*, unsigned), Handle handle) const {
    std::array<char, nvml::kTextSize> buffer{};
    const nvml::Status status = get(handle, buffer.data(), nvml::kTextSize);
    if (!ok(status)) return failed("{}", api_.nvmlErrorString(status));
    return text_in(buffer);
  }

  Result<Device> device(unsigned index, Handle& handle) const {
    const nvml::Status status = api_.nvmlDeviceGetHandleByIndex_v2(index, &handle);
    if (!ok(status)) return failed("{}", api_.nvmlErrorString(status));
    Device device{.index = static_cast<int>(index)};
    device.uuid = KERF_TRY(text(api_.nvmlDeviceGetUUID, handle));
    // Without its product name, a GPU would be offered under the wrong resource name.
    device.product = KERF_TRY(text(api_.nvmlDeviceGetName, handle));
    device.memory = memory(handle);
    device.reserved_memory = reserved_memory(handle, device.memory);
    device.numa_node = numa_node(handle);
    device.clique = clique(handle);
    api_.nvmlDeviceGetCudaComputeCapability(handle, &device.compute_major, &device.compute_minor);
    if (unsigned minor = 0; ok(api_.nvmlDeviceGetMinorNumber(handle, &minor))) {
      device.minor_number = minor;
    }
    if (nvml::PciInfo pci{}; ok(api_.nvmlDeviceGetPciInfo_v3(handle, &pci))) {
      device.pci_bus_id = bus_id(pci);
    }
    device.pcie_root = api_.emulated_pcie_root != nullptr
                           ? text(api_.emulated_pcie_root, handle).value_or("")
                           : find_pcie_root(device.pci_bus_id);
    unsigned mig_mode = 0;
    unsigned pending_mode = 0;
    const NvmlMig mig(api_, handle);
    device.mig_capable = mig.has_read(api_.nvmlDeviceGetMigMode(handle, &mig_mode, &pending_mode));
    device.mig_enabled = device.mig_capable && mig_mode == 1;
    if (device.mig_capable) {
      device.mig_profiles = Shared(mig.profiles());
      device.mig_mode_is_fixed = device.needs_reset_for_mig();
    }
    if (device.mig_enabled) {
      device.mig_instances = mig_instances(handle, mig);
      device.gpu_instances = mig.gpu_instances();
    }
    KERF_TRY(Result<>(mig.outcome_of_reads()));
    return device;
  }

  void link(std::vector<Device>& gpus, const HandlesByUuid& handles) const {
    std::vector<std::map<std::string, int>> ends(gpus.size());
    std::ranges::transform(gpus, ends.begin(),
                           [&](const Device& gpu) { return nvlink_ends(handles.at(gpu.uuid)); });
    for (std::size_t a = 0; a < gpus.size(); ++a) {
      for (std::size_t b = 0; b < a; ++b) {
        Link link{.nvlinks = std::max(ends[a][gpus[b].pci_bus_id],
                                      std::min(ends[a][kSwitch], ends[b][kSwitch]))};
        unsigned level = 0;
        if (ok(api_.nvmlDeviceGetTopologyCommonAncestor(handles.at(gpus[a].uuid),
                                                        handles.at(gpus[b].uuid), &level))) {
          link.pcie_distance = static_cast<int>(level);
        }
        gpus[a].links[gpus[b].uuid] = gpus[b].links[gpus[a].uuid] = link;
      }
    }
  }

 private:
  static constexpr const char* kSwitch = "switch";

  static std::string bus_id(const nvml::PciInfo& pci) {
    return absl::AsciiStrToLower(text_in(pci.bus_id));
  }

  Bytes memory(Handle handle) const {
    nvml::Memory memory{};
    if (!ok(api_.nvmlDeviceGetMemoryInfo(handle, &memory))) return {};
    return kMebibyte * static_cast<std::int64_t>(memory.total >> 20);
  }

  // The result is rounded up to whole MiB. Drivers before 510 do not report it.
  Bytes reserved_memory(Handle handle, Bytes total) const {
    nvml::MemoryInDetail memory{.version = nvml::kMemoryInDetailVersion};
    if (!ok(api_.nvmlDeviceGetMemoryInfo_v2(handle, &memory))) return {};
    const auto mebibytes = static_cast<std::int64_t>((memory.reserved + (1 << 20) - 1) >> 20);
    return mebibytes < whole_mebibytes(total) ? kMebibyte * mebibytes : Bytes();
  }

  // Absent unless the GPU is close to exactly one NUMA node.
  std::optional<int> numa_node(Handle handle) const {
    std::array<std::uint64_t, 4> nodes{};
    api_.nvmlDeviceGetMemoryAffinity(handle, nodes.size(), nodes.data(), nvml::kNodeAffinityScope);
    std::optional<int> only;
    for (std::size_t word = 0; word < nodes.size(); ++word) {
      if (nodes[word] == 0) continue;
      if (only || !std::has_single_bit(nodes[word])) return std::nullopt;
      only = (64 * static_cast<int>(word)) + std::countr_zero(nodes[word]);
    }
    return only;
  }

  // A board whose NVSwitches join only its own GPUs has a fabric too, with a cluster UUID of zeros.
  std::optional<std::string> clique(Handle handle) const {
    nvml::FabricInfo fabric{};
    if (!ok(api_.nvmlDeviceGetGpuFabricInfo(handle, &fabric)) || fabric.state == nvml::kNoFabric) {
      return std::nullopt;
    }
    if (fabric.state != nvml::kFabricCompleted || !ok(fabric.status)) return "";
    if (fabric.cluster_uuid == decltype(fabric.cluster_uuid)()) return std::nullopt;
    std::string uuid = fmt::format("{:02x}", fmt::join(fabric.cluster_uuid, ""));
    for (const std::size_t dash : {8U, 13U, 18U, 23U}) uuid.insert(dash, "-");
    return fmt::format("{}.{}", uuid, fabric.clique_id);
  }

  std::vector<MigInstance> mig_instances(Handle parent, const NvmlMig& mig) const {
    std::vector<MigInstance> instances;
    unsigned slots = 0;
    mig.has_read(api_.nvmlDeviceGetMaxMigDeviceCount(parent, &slots));
    for (unsigned slot = 0; slot < slots; ++slot) {
      Handle handle = nullptr;
      if (!mig.has_read(api_.nvmlDeviceGetMigDeviceHandleByIndex(parent, slot, &handle))) continue;
      const auto uuid = text(api_.nvmlDeviceGetUUID, handle);
      // An instance is named like "NVIDIA A100-SXM4-40GB MIG 1g.5gb".
      const std::string name = text(api_.nvmlDeviceGetName, handle).value_or("");
      const std::size_t mark = name.rfind("MIG ");
      if (!uuid || mark == std::string::npos) continue;
      MigInstance instance{static_cast<int>(slot), *uuid, name.substr(mark + 4), memory(handle)};
      mig.has_read(api_.nvmlDeviceGetGpuInstanceId(handle, &instance.gpu_instance));
      api_.nvmlDeviceGetComputeInstanceId(handle, &instance.compute_instance);
      instances.push_back(std::move(instance));
    }
    return instances;
  }

  // Counts the active NVLinks by their far end, which is a PCI bus id or kSwitch.
  std::map<std::string, int> nvlink_ends(Handle handle) const {
    std::map<std::string, int> ends;
    for (unsigned link = 0; link < nvml::kMaxNvLinks; ++link) {
      unsigned active = 0;
      unsigned type = 0;
      nvml::PciInfo pci{};
      if (!ok(api_.nvmlDeviceGetNvLinkState(handle, link, &active)) || active == 0) continue;
      if (ok(api_.nvmlDeviceGetNvLinkRemoteDeviceType(handle, link, &type)) &&
          type == nvml::kSwitchDeviceType) {
        ++ends[kSwitch];
      } else if (ok(api_.nvmlDeviceGetNvLinkRemotePciInfo_v2(handle, link, &pci))) {
        ++ends[bus_id(pci)];
      }
    }
    return ends;
  }

  nvml::Api api_;
};

}  // namespace

Result<Discovery> discover_gpus(const nvml::Api& api, HandlesByUuid& handles) {
  unsigned count = 0;
  if (const nvml::Status status = api.nvmlDeviceGetCount_v2(&count); !ok(status)) {
    return failed("the NVIDIA driver cannot count its GPUs: {}.", api.nvmlErrorString(status));
  }
  Discovery discovery;
  std::array<char, nvml::kTextSize> version{};
  api.nvmlSystemGetDriverVersion(version.data(), nvml::kTextSize);
  discovery.driver_version = text_in(version);
  api.nvmlSystemGetCudaDriverVersion(&discovery.cuda_version);

  const Reader reader(api);
  for (unsigned index = 0; index < count; ++index) {
    Handle handle = nullptr;
    auto device = index < kMaxGpusPerNode ? reader.device(index, handle)
                                          : failed("a node may have {} GPUs", kMaxGpusPerNode);
    if (device) {
      handles[device->uuid] = handle;
      discovery.gpus.push_back(std::move(*device));
    } else {
      discovery.problems.push_back(
          fmt::format("GPU {} is left out: {}", index, device.error().message));
    }
  }
  reader.link(discovery.gpus, handles);
  return discovery;
}

}  // namespace kerf
