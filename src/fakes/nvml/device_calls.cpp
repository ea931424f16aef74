// The fake NVML's functions for one GPU or MIG instance.

#include <utility>

#include "base/file.h"
#include "fakes/nvml/exports.h"

namespace kerf::nvml {
namespace {

using Target = Emulator::Target;

Status set_pci_output(PciInfo* pci, const Device& device) {
  *pci = {};
  return set_text_output(pci->bus_id.data(), sizeof pci->bus_id, device.pci_bus_id);
}

MemoryInDetail memory_in_detail(Target target) {
  const auto count = [](Bytes bytes) { return static_cast<std::uint64_t>(bytes.count()); };
  const Device& gpu = target.gpu->device;
  const Bytes total = target.instance != nullptr ? target.instance->memory : gpu.memory;
  const Bytes reserved = target.instance != nullptr ? Bytes() : gpu.reserved_memory;
  const Bytes used = std::min(total - reserved, target.gpu->memory_used);
  return {kMemoryInDetailVersion, count(total), count(reserved), count(total - reserved - used),
          count(used)};
}

bool is_switch_link(const EmulatedGpu& gpu, unsigned link) { return link >= gpu.nvlinks.size(); }

}  // namespace

Status nvmlDeviceGetUUID(Handle handle, char* uuid, unsigned size) {
  return on_device(__func__, handle, [&](Target target) {
    return set_text_output(
        uuid, size, target.instance != nullptr ? target.instance->uuid : target.gpu->device.uuid);
  });
}

Status nvmlDeviceGetName(Handle handle, char* name, unsigned size) {
  return on_device(__func__, handle, [&](Target target) {
    return set_text_output(
        name, size,
        target.gpu->device.product +
            (target.instance != nullptr ? " MIG " + target.instance->profile : ""));
  });
}

Status nvmlDeviceGetMinorNumber(Handle handle, unsigned* minor) {
  return on_device(__func__, handle, [&](Target target) {
    return set_output(minor, target.gpu->device.minor_number.value_or(0));
  });
}

Status kerf_pcie_root(Handle handle, char* root, unsigned size) {
  return on_device("nvmlDeviceGetPciInfo_v3", handle, [&](Target target) {
    return set_text_output(root, size, target.gpu->device.pcie_root);
  });
}

Status nvmlDeviceGetPciInfo_v3(Handle handle, PciInfo* pci) {
  return on_device(__func__, handle,
                   [&](Target target) { return set_pci_output(pci, target.gpu->device); });
}

// Unlike nvmlDeviceGetMemoryInfo_v2, this counts reserved memory as used.
Status nvmlDeviceGetMemoryInfo(Handle handle, Memory* memory) {
  return on_device(__func__, handle, [&](Target target) {
    const MemoryInDetail detail = memory_in_detail(target);
    if (detail.total == 0) return Status::kNotSupported;
    return set_output(memory, Memory{detail.total, detail.free, detail.reserved + detail.used});
  });
}

Status nvmlDeviceGetMemoryInfo_v2(Handle handle, MemoryInDetail* memory) {
  return on_device(__func__, handle, [&](Target target) {
    const MemoryInDetail detail = memory_in_detail(target);
    return detail.total == 0 ? Status::kNotSupported : set_output(memory, detail);
  });
}

Status nvmlDeviceGetMemoryLimits_v1(Handle handle, MemoryLimitsAndUse* /*limits*/) {
  return on_device(__func__, handle, [](Target target) {
    return target.gpu->limits_memory ? Status::kNotFound : Status::kNotSupported;
  });
}

// Writes the limit to a file in the cgroup's folder, and does not enforce it.
Status nvmlDeviceSetMemoryLimits_v1(Handle handle, MemoryLimits* limits) {
  return on_device(__func__, handle, [&](Target target) {
    if (!target.gpu->limits_memory) return Status::kNotSupported;
    const std::array file = {
        OutputFile{fmt::format("{}/{}.max", limits->cgroup, target.gpu->device.uuid),
                   std::to_string(limits->hard)}};
    return write_files(file) ? Status::kSuccess : Status::kNotFound;
  });
}

Status nvmlDeviceGetCudaComputeCapability(Handle handle, int* major, int* minor) {
  return on_device(__func__, handle, [&](Target target) {
    if (target.gpu->device.compute_major == 0) return Status::kNotSupported;
    *minor = target.gpu->device.compute_minor;
    return set_output(major, target.gpu->device.compute_major);
  });
}

Status nvmlDeviceGetMemoryAffinity(Handle handle, unsigned words, std::uint64_t* nodes,
                                   unsigned /*scope*/) {
  return on_device(__func__, handle, [&](Target target) {
    const auto node = static_cast<unsigned>(target.gpu->device.numa_node.value_or(-1));
    if (node / 64 >= words) return Status::kNotSupported;
    std::fill_n(nodes, words, 0);
    return set_output(&nodes[node / 64], std::uint64_t{1} << (node % 64));
  });
}

Status nvmlDeviceGetTopologyCommonAncestor(Handle one, Handle other, unsigned* level) {
  return on_device(__func__, one, [&](Target target, const Emulator::Lock& emulator) {
    const EmulatedGpu* peer = emulator->target_of(other).gpu;
    if (peer == nullptr) return Status::kGpuIsLost;
    if (!peer->pcie_switch.empty() && peer->pcie_switch == target.gpu->pcie_switch) {
      return set_output(level, 10);
    }
    return set_output(
        level, peer->device.numa_node == target.gpu->device.numa_node ? 40 : Link::kAcrossSockets);
  });
}

Status nvmlDeviceGetNvLinkState(Handle handle, unsigned link, unsigned* active) {
  return on_device(__func__, handle, [&](Target target) {
    const bool exists = link < std::ssize(target.gpu->nvlinks) + target.gpu->nvswitch_links;
    return exists ? set_output(active, 1) : Status::kNotSupported;
  });
}

Status nvmlDeviceGetNvLinkRemoteDeviceType(Handle handle, unsigned link, unsigned* type) {
  return on_device(__func__, handle, [&](Target target) {
    return set_output(type, is_switch_link(*target.gpu, link) ? kSwitchDeviceType : 0);
  });
}

Status nvmlDeviceGetNvLinkRemotePciInfo_v2(Handle handle, unsigned link, PciInfo* pci) {
  return on_device(__func__, handle, [&](Target target, const Emulator::Lock& emulator) {
    for (const EmulatedGpu& peer : emulator->machine().gpus) {
      if (!is_switch_link(*target.gpu, link) && peer.device.index == target.gpu->nvlinks[link]) {
        return set_pci_output(pci, peer.device);
      }
    }
    return Status::kNotSupported;
  });
}

Status nvmlDeviceGetGpuFabricInfo(Handle handle, FabricInfo* fabric) {
  return on_device(__func__, handle,
                   [&](Target target) { return set_output(fabric, target.gpu->fabric); });
}

Status nvmlDeviceGetMigMode(Handle handle, unsigned* current, unsigned* pending) {
  return on_device(__func__, handle, [&](Target target) {
    if (!target.gpu->device.mig_capable) return Status::kNotSupported;
    set_output(pending, target.gpu->pending_mig_mode.value_or(target.gpu->device.mig_enabled));
    return set_output(current, target.gpu->device.mig_enabled);
  });
}

Status nvmlDeviceGetMaxMigDeviceCount(Handle handle, unsigned* count) {
  return on_device(__func__, handle, [&](Target target) {
    return set_output(count, std::max<std::size_t>(7, target.gpu->device.mig_instances.size()));
  });
}

Status nvmlDeviceGetMigDeviceHandleByIndex(Handle handle, unsigned index, Handle* instance) {
  return on_device(__func__, handle, [&](Target target, const Emulator::Lock& emulator) {
    const std::vector<MigInstance>& all = target.gpu->device.mig_instances;
    return index < all.size() ? set_output(instance, emulator->handle_of(all[index].uuid))
                              : Status::kNotFound;
  });
}

Status nvmlDeviceGetGpuInstanceId(Handle handle, unsigned* id) {
  return on_device(__func__, handle, [&](Target target) {
    return target.instance != nullptr ? set_output(id, target.instance->gpu_instance)
                                      : Status::kNotSupported;
  });
}

Status nvmlDeviceGetComputeInstanceId(Handle handle, unsigned* id) {
  return on_device(__func__, handle, [&](Target target) {
    return target.instance != nullptr ? set_output(id, target.instance->compute_instance)
                                      : Status::kNotSupported;
  });
}

Status nvmlDeviceGetUtilizationRates(Handle handle, Utilization* rates) {
  return on_device(__func__, handle, [&](Target target) {
    return set_output(rates, Utilization{static_cast<unsigned>(target.gpu->busy_percent), 0});
  });
}

Status nvmlDeviceGetTemperature(Handle handle, unsigned /*sensor*/, unsigned* celsius) {
  return on_device(__func__, handle, [&](Target target) {
    return set_output(celsius, 30 + (target.gpu->busy_percent / 2));
  });
}

Status nvmlDeviceGetPowerUsage(Handle handle, unsigned* milliwatts) {
  return on_device(__func__, handle, [&](Target target) {
    return target.gpu->healthy ? set_output(milliwatts, 30'000 + (2000 * target.gpu->busy_percent))
                               : Status::kResetRequired;
  });
}

Status nvmlDeviceGetRemappedRows(Handle handle, unsigned* corrected, unsigned* uncorrected,
                                 unsigned* pending, unsigned* failure) {
  return on_device(__func__, handle, [&](Target target) {
    *corrected = *uncorrected = *failure = 0;
    return set_output(pending, target.gpu->needs_reset);
  });
}

Status nvmlDeviceGetComputeRunningProcesses_v3(Handle handle, unsigned* count, ProcessInfo* infos) {
  return on_device(__func__, handle, [&](Target target) {
    const auto& all = target.gpu->processes;
    if (std::exchange(*count, static_cast<unsigned>(all.size())) < all.size()) {
      return Status::kInsufficientSize;
    }
    for (const GpuProcess& one : all) {
      *infos++ = {
          one.pid, static_cast<std::uint64_t>(one.memory.count()), {kNoInstance, kNoInstance}};
    }
    return Status::kSuccess;
  });
}

Status nvmlDeviceGetGraphicsRunningProcesses_v3(Handle handle, unsigned* count,
                                                ProcessInfo* /*infos*/) {
  return on_device(__func__, handle, [&](Target /*target*/) { return set_output(count, 0); });
}

Status nvmlDeviceGetMPSComputeRunningProcesses_v3(Handle handle, unsigned* count,
                                                  ProcessInfo* /*infos*/) {
  return on_device(__func__, handle, [&](Target /*target*/) { return set_output(count, 0); });
}

Status nvmlDeviceGetProcessUtilization(Handle handle, ProcessSample* samples, unsigned* count,
                                       std::uint64_t since) {
  return on_device(__func__, handle, [&](Target target) {
    const unsigned room = std::exchange(*count, 0);
    for (const GpuProcess& one : target.gpu->processes) {
      if (one.busy > MilliGpu() && ++*count <= room) {
        *samples++ = {one.pid, since + 1, static_cast<unsigned>(one.busy.count() / 10)};
      }
    }
    if (*count > room) return Status::kInsufficientSize;
    return *count > 0 ? Status::kSuccess : Status::kNotFound;
  });
}

Status nvmlDeviceGetFieldValues(Handle handle, int count, FieldValue* values) {
  return on_device(__func__, handle, [&](Target target) {
    for (int i = 0; i < count; ++i) {
      values[i].status = values[i].field == kRecoveryActionField
                             ? set_output(values[i].value.data(), target.gpu->needs_reset)
                             : Status::kNotSupported;
    }
    return Status::kSuccess;
  });
}

Status nvmlDeviceRegisterEvents(Handle handle, std::uint64_t types, EventSet /*set*/) {
  return on_device(__func__, handle, [&](Target target, const Emulator::Lock& emulator) {
    if ((types & kXidEvent) != 0) emulator->listen_to(target.gpu->device.uuid);
    return Status::kSuccess;
  });
}

}  // namespace kerf::nvml
