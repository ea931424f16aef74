// The fake NVML's functions for one GPU or MIG instance.

#include <utility>

#include "base/file.h"
#include "fakes/nvml/exports.h"

namespace kerf::nvml {
namespace {

using Target = Emulator::Target;

Status give_pci(PciInfo* pci, const Device& device) {
  *pci = {};
  return give_text(pci->bus_id.data(), sizeof pci->bus_id, device.pci_bus_id);
}

MemoryInDetail memory_in_detail(Target it) {
  const auto count = [](Bytes bytes) { return static_cast<std::uint64_t>(bytes.count()); };
  const Device& gpu = it.gpu->device;
  const Bytes total = it.instance != nullptr ? it.instance->memory : gpu.memory;
  const Bytes reserved = it.instance != nullptr ? Bytes() : gpu.reserved_memory;
  const Bytes used = std::min(total - reserved, it.gpu->memory_used);
  return {kMemoryInDetailVersion, count(total), count(reserved), count(total - reserved - used),
          count(used)};
}

bool is_switch_link(const EmulatedGpu& gpu, unsigned link) { return link >= gpu.nvlinks.size(); }

}  // namespace

Status nvmlDeviceGetUUID(Handle handle, char* uuid, unsigned size) {
  return on_device(__func__, handle, [&](Target it) {
    return give_text(uuid, size, it.instance != nullptr ? it.instance->uuid : it.gpu->device.uuid);
  });
}

Status nvmlDeviceGetName(Handle handle, char* name, unsigned size) {
  return on_device(__func__, handle, [&](Target it) {
    return give_text(
        name, size,
        it.gpu->device.product + (it.instance != nullptr ? " MIG " + it.instance->profile : ""));
  });
}

Status nvmlDeviceGetMinorNumber(Handle handle, unsigned* minor) {
  return on_device(__func__, handle,
                   [&](Target it) { return give(minor, it.gpu->device.minor_number.value_or(0)); });
}

Status kerf_pcie_root(Handle handle, char* root, unsigned size) {
  return on_device("nvmlDeviceGetPciInfo_v3", handle,
                   [&](Target it) { return give_text(root, size, it.gpu->device.pcie_root); });
}

Status nvmlDeviceGetPciInfo_v3(Handle handle, PciInfo* pci) {
  return on_device(__func__, handle, [&](Target it) { return give_pci(pci, it.gpu->device); });
}

// Unlike nvmlDeviceGetMemoryInfo_v2, this counts reserved memory as used.
Status nvmlDeviceGetMemoryInfo(Handle handle, Memory* memory) {
  return on_device(__func__, handle, [&](Target it) {
    const MemoryInDetail detail = memory_in_detail(it);
    if (detail.total == 0) return Status::kNotSupported;
    return give(memory, Memory{detail.total, detail.free, detail.reserved + detail.used});
  });
}

Status nvmlDeviceGetMemoryInfo_v2(Handle handle, MemoryInDetail* memory) {
  return on_device(__func__, handle, [&](Target it) {
    const MemoryInDetail detail = memory_in_detail(it);
    return detail.total == 0 ? Status::kNotSupported : give(memory, detail);
  });
}

Status nvmlDeviceGetMemoryLimits_v1(Handle handle, MemoryLimitsAndUse* /*limits*/) {
  return on_device(__func__, handle, [](Target it) {
    return it.gpu->limits_memory ? Status::kNotFound : Status::kNotSupported;
  });
}

// Writes the limit to a file in the cgroup's folder, and does not enforce it.
Status nvmlDeviceSetMemoryLimits_v1(Handle handle, MemoryLimits* limits) {
  return on_device(__func__, handle, [&](Target it) {
    if (!it.gpu->limits_memory) return Status::kNotSupported;
    const std::array file = {
        OutputFile{fmt::format("{}/{}.max", limits->cgroup, it.gpu->device.uuid),
                   std::to_string(limits->hard)}};
    return write_files(file) ? Status::kSuccess : Status::kNotFound;
  });
}

Status nvmlDeviceGetCudaComputeCapability(Handle handle, int* major, int* minor) {
  return on_device(__func__, handle, [&](Target it) {
    if (it.gpu->device.compute_major == 0) return Status::kNotSupported;
    *minor = it.gpu->device.compute_minor;
    return give(major, it.gpu->device.compute_major);
  });
}

Status nvmlDeviceGetMemoryAffinity(Handle handle, unsigned words, std::uint64_t* nodes,
                                   unsigned /*scope*/) {
  return on_device(__func__, handle, [&](Target it) {
    const auto node = static_cast<unsigned>(it.gpu->device.numa_node.value_or(-1));
    if (node / 64 >= words) return Status::kNotSupported;
    std::fill_n(nodes, words, 0);
    return give(&nodes[node / 64], std::uint64_t{1} << (node % 64));
  });
}

Status nvmlDeviceGetTopologyCommonAncestor(Handle one, Handle other, unsigned* level) {
  return on_device(__func__, one, [&](Target it, const Emulator::Lock& emulator) {
    const EmulatedGpu* peer = emulator->target_of(other).gpu;
    if (peer == nullptr) return Status::kGpuIsLost;
    if (!peer->pcie_switch.empty() && peer->pcie_switch == it.gpu->pcie_switch) {
      return give(level, 10);
    }
    return give(level,
                peer->device.numa_node == it.gpu->device.numa_node ? 40 : Link::kAcrossSockets);
  });
}

Status nvmlDeviceGetNvLinkState(Handle handle, unsigned link, unsigned* active) {
  return on_device(__func__, handle, [&](Target it) {
    const bool exists = link < std::ssize(it.gpu->nvlinks) + it.gpu->nvswitch_links;
    return exists ? give(active, 1) : Status::kNotSupported;
  });
}

Status nvmlDeviceGetNvLinkRemoteDeviceType(Handle handle, unsigned link, unsigned* type) {
  return on_device(__func__, handle, [&](Target it) {
    return give(type, is_switch_link(*it.gpu, link) ? kSwitchDeviceType : 0);
  });
}

Status nvmlDeviceGetNvLinkRemotePciInfo_v2(Handle handle, unsigned link, PciInfo* pci) {
  return on_device(__func__, handle, [&](Target it, const Emulator::Lock& emulator) {
    for (const EmulatedGpu& peer : emulator->machine().gpus) {
      if (!is_switch_link(*it.gpu, link) && peer.device.index == it.gpu->nvlinks[link]) {
        return give_pci(pci, peer.device);
      }
    }
    return Status::kNotSupported;
  });
}

Status nvmlDeviceGetMigMode(Handle handle, unsigned* current, unsigned* pending) {
  return on_device(__func__, handle, [&](Target it) {
    if (!it.gpu->device.mig_capable) return Status::kNotSupported;
    give(pending, it.gpu->device.mig_enabled);
    return give(current, it.gpu->device.mig_enabled);
  });
}

Status nvmlDeviceGetMaxMigDeviceCount(Handle handle, unsigned* count) {
  return on_device(__func__, handle, [&](Target it) {
    return give(count, std::max<std::size_t>(7, it.gpu->device.mig_instances.size()));
  });
}

Status nvmlDeviceGetMigDeviceHandleByIndex(Handle handle, unsigned index, Handle* instance) {
  return on_device(__func__, handle, [&](Target it, const Emulator::Lock& emulator) {
    const std::vector<MigInstance>& all = it.gpu->device.mig_instances;
    return index < all.size() ? give(instance, emulator->handle_of(all[index].uuid))
                              : Status::kNotFound;
  });
}

Status nvmlDeviceGetGpuInstanceId(Handle handle, unsigned* id) {
  return on_device(__func__, handle, [&](Target it) {
    return it.instance != nullptr ? give(id, it.instance->gpu_instance) : Status::kNotSupported;
  });
}

Status nvmlDeviceGetComputeInstanceId(Handle handle, unsigned* id) {
  return on_device(__func__, handle, [&](Target it) {
    return it.instance != nullptr ? give(id, it.instance->compute_instance) : Status::kNotSupported;
  });
}

Status nvmlDeviceGetUtilizationRates(Handle handle, Utilization* rates) {
  return on_device(__func__, handle, [&](Target it) {
    return give(rates, Utilization{static_cast<unsigned>(it.gpu->busy_percent), 0});
  });
}

Status nvmlDeviceGetTemperature(Handle handle, unsigned /*sensor*/, unsigned* celsius) {
  return on_device(__func__, handle,
                   [&](Target it) { return give(celsius, 30 + (it.gpu->busy_percent / 2)); });
}

Status nvmlDeviceGetPowerUsage(Handle handle, unsigned* milliwatts) {
  return on_device(__func__, handle, [&](Target it) {
    return it.gpu->healthy ? give(milliwatts, 30'000 + (2000 * it.gpu->busy_percent))
                           : Status::kResetRequired;
  });
}

Status nvmlDeviceGetRemappedRows(Handle handle, unsigned* corrected, unsigned* uncorrected,
                                 unsigned* pending, unsigned* failure) {
  return on_device(__func__, handle, [&](Target it) {
    *corrected = *uncorrected = *failure = 0;
    return give(pending, it.gpu->needs_reset);
  });
}

Status nvmlDeviceGetComputeRunningProcesses_v3(Handle handle, unsigned* count, ProcessInfo* infos) {
  return on_device(__func__, handle, [&](Target it) {
    const auto& all = it.gpu->processes;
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
  return on_device(__func__, handle, [&](Target /*it*/) { return give(count, 0); });
}

Status nvmlDeviceGetMPSComputeRunningProcesses_v3(Handle handle, unsigned* count,
                                                  ProcessInfo* /*infos*/) {
  return on_device(__func__, handle, [&](Target /*it*/) { return give(count, 0); });
}

Status nvmlDeviceGetProcessUtilization(Handle handle, ProcessSample* samples, unsigned* count,
                                       std::uint64_t since) {
  return on_device(__func__, handle, [&](Target it) {
    const unsigned room = std::exchange(*count, 0);
    for (const GpuProcess& one : it.gpu->processes) {
      if (one.busy > MilliGpu() && ++*count <= room) {
        *samples++ = {one.pid, since + 1, static_cast<unsigned>(one.busy.count() / 10)};
      }
    }
    if (*count > room) return Status::kInsufficientSize;
    return *count > 0 ? Status::kSuccess : Status::kNotFound;
  });
}

Status nvmlDeviceGetFieldValues(Handle handle, int count, FieldValue* values) {
  return on_device(__func__, handle, [&](Target it) {
    for (int i = 0; i < count; ++i) {
      values[i].status = values[i].field == kRecoveryActionField
                             ? give(values[i].value.data(), it.gpu->needs_reset)
                             : Status::kNotSupported;
    }
    return Status::kSuccess;
  });
}

Status nvmlDeviceRegisterEvents(Handle handle, std::uint64_t types, EventSet /*set*/) {
  return on_device(__func__, handle, [&](Target it, const Emulator::Lock& emulator) {
    if ((types & kXidEvent) != 0) emulator->listen_to(it.gpu->device.uuid);
    return Status::kSuccess;
  });
}

}  // namespace kerf::nvml
