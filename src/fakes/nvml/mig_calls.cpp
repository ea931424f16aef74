// The fake NVML's functions that read and change a GPU's MIG layout.

#include <algorithm>
#include <array>
#include <csignal>

#include "base/containers.h"
#include "fakes/nvml/exports.h"

namespace kerf::nvml {
namespace {

using Lock = Emulator::Lock;

// The compute slices of each kind of compute instance profile, whose id is its kind.
constexpr std::array<unsigned, 5> kComputeSlices = {1, 2, 3, 4, 7};

const EmulatedProfile* profile_with_id(const EmulatedGpu& gpu, unsigned id) {
  const auto found = std::ranges::find(gpu.profiles, id, &EmulatedProfile::id);
  return found != gpu.profiles.end() ? &*found : nullptr;
}

const EmulatedProfile& profile_of(const EmulatedGpu& gpu, const GpuInstance& instance) {
  return *std::ranges::find(gpu.profiles, instance.profile, &EmulatedProfile::name);
}

bool lists_profiles(const EmulatedGpu& gpu) {
  return gpu.device.mig_enabled ||
         (gpu.device.mig_capable && !is_ampere(gpu.device) && !gpu.hides_profiles);
}

bool has_compute_instance(const EmulatedGpu& gpu, const GpuInstance& instance) {
  return contains(gpu.device.mig_instances, instance.id, &MigInstance::gpu_instance);
}

// The handle of a GPU instance, and of its one compute instance, is that of "UUID#ID".
template <typename Out>
Status set_handle(Out* out, const Lock& emulator, const EmulatedGpu& gpu, unsigned id) {
  *out = reinterpret_cast<Out>(emulator->handle_of(fmt::format("{}#{}", gpu.device.uuid, id)));
  return Status::kSuccess;
}

// Like on_device(), with body(gpu, instance, emulator).
template <typename In, typename Body>
Status on_instance(std::string_view function, In handle, Body body) {
  if (handle == nullptr) return Status::kInvalidArgument;
  const std::string& name = *reinterpret_cast<const std::string*>(handle);
  const std::size_t mark = name.rfind('#');
  const Handle parent = Lock()->handle_of(name.substr(0, mark));
  return on_device(function, parent, [&](Emulator::Target target, const Lock& emulator) {
    for (const GpuInstance& instance : target.gpu->device.gpu_instances) {
      if (std::to_string(instance.id) == name.substr(mark + 1)) {
        return body(*target.gpu, instance, emulator);
      }
    }
    return Status::kInvalidArgument;
  });
}

// Applies a change, after which `gpu` is no longer valid. The program is killed at that point if
// the emulation file says so.
template <typename Change>
Status change_mig(std::string_view function, const EmulatedGpu& gpu, const Lock& emulator,
                  Change change) {
  const bool kills = gpu.kills_after.contains(std::string(function));
  if (!emulator->change_mig(gpu.device.uuid, change)) return Status::kNoPermission;
  if (kills) std::raise(SIGKILL);
  return Status::kSuccess;
}

// Changes an instance that a program has created. Those of the emulation file cannot be changed.
template <typename Change>
Status change_instance(std::string_view function, const EmulatedGpu& gpu, unsigned id,
                       const Lock& emulator, Change change) {
  if (gpu.fixed_instances.contains(id)) return Status::kNoPermission;
  return change_mig(function, gpu, emulator, [&](EmulatedMig& mig) {
    change(mig.instances, std::ranges::find(mig.instances, id, &EmulatedMig::Instance::id));
  });
}

Status why_mode_cannot_change(const EmulatedGpu& gpu, const Lock& emulator) {
  if (!gpu.processes.empty() || gpu.is_monitored || emulator->is_listened_to(gpu.device.uuid) ||
      !gpu.device.gpu_instances.empty() || !gpu.device.mig_instances.empty()) {
    return Status::kInUse;
  }
  return is_ampere(gpu.device) ? Status::kResetRequired : Status::kSuccess;
}

bool has_room(const EmulatedGpu& gpu, const EmulatedProfile& profile, unsigned start) {
  const std::vector<GpuInstance>& all = gpu.device.gpu_instances;
  const auto overlaps = [&](const GpuInstance& other) {
    const auto other_start = static_cast<unsigned>(other.start);
    return other_start < start + profile.size && start < other_start + profile_of(gpu, other).size;
  };
  return std::ranges::none_of(all, overlaps) &&
         std::ranges::count(all, profile.name, &GpuInstance::profile) < profile.most_instances;
}

}  // namespace

// A change that cannot take effect now stays pending.
Status nvmlDeviceSetMigMode(Handle handle, unsigned mode, Status* activation) {
  const std::string_view function = __func__;
  return on_device(function, handle, [&](Emulator::Target target, const Lock& emulator) {
    const EmulatedGpu& gpu = *target.gpu;
    if (!gpu.device.mig_capable) return Status::kNotSupported;
    const bool is_on = mode == 1;
    *activation =
        is_on == gpu.device.mig_enabled ? Status::kSuccess : why_mode_cannot_change(gpu, emulator);
    return change_mig(function, gpu, emulator, [&](EmulatedMig& mig) {
      mig.pending.reset();
      (ok(*activation) ? mig.is_on : mig.pending) = is_on;
    });
  });
}

Status nvmlDeviceGetGpuInstanceProfileInfoV(Handle handle, unsigned kind,
                                            GpuInstanceProfile* info) {
  return on_device(__func__, handle, [&](Emulator::Target target) {
    if (info->version != kGpuInstanceProfileVersion) return Status::kInvalidArgument;
    const auto profile = std::ranges::find(target.gpu->profiles, kind, &EmulatedProfile::kind);
    if (profile == target.gpu->profiles.end() || !lists_profiles(*target.gpu)) {
      return Status::kNotSupported;
    }
    info->id = profile->id;
    info->compute_slices = profile->compute_slices;
    info->most_instances = profile->most_instances;
    info->mebibytes = static_cast<std::uint64_t>(whole_mebibytes(profile->memory));
    return set_text_output(info->name.data(), sizeof info->name, "MIG " + profile->name);
  });
}

Status nvmlDeviceGetGpuInstancePossiblePlacements_v2(Handle handle, unsigned id,
                                                     Placement* placements, unsigned* count) {
  return on_device(__func__, handle, [&](Emulator::Target target) {
    const EmulatedProfile* profile = profile_with_id(*target.gpu, id);
    if (profile == nullptr || !lists_profiles(*target.gpu)) return Status::kNotSupported;
    for (std::size_t i = 0; placements != nullptr && i < profile->starts.size(); ++i) {
      placements[i] = {profile->starts[i], profile->size};
    }
    return set_output(count, profile->starts.size());
  });
}

Status nvmlDeviceGetGpuInstances(Handle handle, unsigned id, GpuInstanceHandle* instances,
                                 unsigned* count) {
  return on_device(__func__, handle, [&](Emulator::Target target, const Lock& emulator) {
    const EmulatedGpu& gpu = *target.gpu;
    if (!gpu.device.mig_enabled) return Status::kNotSupported;
    *count = 0;
    for (const GpuInstance& one : gpu.device.gpu_instances) {
      if (profile_of(gpu, one).id == id) set_handle(&instances[(*count)++], emulator, gpu, one.id);
    }
    return Status::kSuccess;
  });
}

Status nvmlDeviceGetGpuInstanceById(Handle handle, unsigned id, GpuInstanceHandle* instance) {
  return on_device(__func__, handle, [&](Emulator::Target target, const Lock& emulator) {
    return contains(target.gpu->device.gpu_instances, id, &GpuInstance::id)
               ? set_handle(instance, emulator, *target.gpu, id)
               : Status::kNotFound;
  });
}

Status nvmlDeviceCreateGpuInstanceWithPlacement(Handle handle, unsigned profile_id,
                                                const Placement* placement,
                                                GpuInstanceHandle* instance) {
  const std::string_view function = __func__;
  return on_device(function, handle, [&](Emulator::Target target, const Lock& emulator) {
    const EmulatedGpu& gpu = *target.gpu;
    if (!gpu.device.mig_enabled) return Status::kNotSupported;
    const EmulatedProfile* profile = profile_with_id(gpu, profile_id);
    if (profile == nullptr || placement->size != profile->size ||
        !contains(profile->starts, placement->start)) {
      return Status::kInvalidArgument;
    }
    if (!has_room(gpu, *profile, placement->start)) return Status::kInsufficientResources;
    // The ids of the emulation file's instances are lower.
    const EmulatedMig::Instance created{profile->name, placement->start, 100 + placement->start};
    set_handle(instance, emulator, gpu, created.id);
    return change_mig(function, gpu, emulator,
                      [&created](EmulatedMig& mig) { mig.instances.push_back(created); });
  });
}

Status nvmlGpuInstanceGetInfo(GpuInstanceHandle handle, GpuInstanceInfo* info) {
  return on_instance(
      __func__, handle,
      [&](const EmulatedGpu& gpu, const GpuInstance& instance, const Lock& emulator) {
        const EmulatedProfile& profile = profile_of(gpu, instance);
        return set_output(info,
                          GpuInstanceInfo{emulator->handle_of(gpu.device.uuid),
                                          instance.id,
                                          profile.id,
                                          {static_cast<unsigned>(instance.start), profile.size}});
      });
}

Status nvmlGpuInstanceGetComputeInstanceProfileInfo(GpuInstanceHandle handle, unsigned kind,
                                                    unsigned /*engines*/,
                                                    ComputeInstanceProfile* info) {
  return on_instance(
      __func__, handle, [&](const EmulatedGpu& gpu, const GpuInstance& instance, const Lock&) {
        const unsigned slices = profile_of(gpu, instance).compute_slices;
        if (kind >= kComputeSlices.size() || kComputeSlices[kind] > slices) {
          return Status::kNotSupported;
        }
        return set_output(info, ComputeInstanceProfile{kind, kComputeSlices[kind],
                                                       slices / kComputeSlices[kind]});
      });
}

// Only a compute instance that fills its GPU instance is emulated.
Status nvmlGpuInstanceCreateComputeInstance(GpuInstanceHandle handle, unsigned id,
                                            ComputeInstanceHandle* created) {
  const std::string_view function = __func__;
  return on_instance(
      function, handle,
      [&](const EmulatedGpu& gpu, const GpuInstance& instance, const Lock& emulator) {
        if (id >= kComputeSlices.size() ||
            kComputeSlices[id] != profile_of(gpu, instance).compute_slices) {
          return Status::kNotSupported;
        }
        if (has_compute_instance(gpu, instance)) return Status::kInsufficientResources;
        set_handle(created, emulator, gpu, instance.id);
        return change_instance(function, gpu, instance.id, emulator,
                               [](auto& /*all*/, auto one) { one->has_compute_instance = true; });
      });
}

Status nvmlGpuInstanceGetComputeInstances(GpuInstanceHandle handle, unsigned id,
                                          ComputeInstanceHandle* instances, unsigned* count) {
  return on_instance(
      __func__, handle,
      [&](const EmulatedGpu& gpu, const GpuInstance& instance, const Lock& emulator) {
        if (id >= kComputeSlices.size()) return Status::kInvalidArgument;
        const bool has_one = has_compute_instance(gpu, instance) &&
                             kComputeSlices[id] == profile_of(gpu, instance).compute_slices;
        if (has_one) set_handle(instances, emulator, gpu, instance.id);
        return set_output(count, has_one);
      });
}

Status nvmlComputeInstanceDestroy(ComputeInstanceHandle handle) {
  const std::string_view function = __func__;
  return on_instance(
      function, handle,
      [&](const EmulatedGpu& gpu, const GpuInstance& instance, const Lock& emulator) {
        if (!has_compute_instance(gpu, instance)) return Status::kInvalidArgument;
        if (gpu.busy_starts.contains(instance.start)) return Status::kInUse;
        return change_instance(function, gpu, instance.id, emulator,
                               [](auto& /*all*/, auto one) { one->has_compute_instance = false; });
      });
}

Status nvmlGpuInstanceDestroy(GpuInstanceHandle handle) {
  const std::string_view function = __func__;
  return on_instance(
      function, handle,
      [&](const EmulatedGpu& gpu, const GpuInstance& instance, const Lock& emulator) {
        if (has_compute_instance(gpu, instance)) return Status::kInUse;
        return change_instance(function, gpu, instance.id, emulator,
                               [](auto& all, auto one) { all.erase(one); });
      });
}

}  // namespace kerf::nvml
