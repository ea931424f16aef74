#include "node/gpu/nvidia/nvml_mig.h"

#include <algorithm>
#include <span>

namespace kerf {
namespace {

// The size of the buffers for NVML's lists of placements and instances, which have at most 8.
constexpr unsigned kMaxListed = 64;

}  // namespace

bool NvmlMig::has_read(nvml::Status status) const {
  using enum nvml::Status;
  // With these, the driver says that there is nothing to read, at least for this user.
  constexpr std::array kAnswers = {kSuccess,         kNotSupported, kNotFound,
                                   kInvalidArgument, kNoPermission, kFunctionNotFound};
  if (std::ranges::count(kAnswers, status) == 0) {
    outcome_of_reads_ = check(status, "reading its MIG layout");
  }
  return ok(status);
}

std::vector<NvmlMig::Profile> NvmlMig::all_profiles() const {
  std::vector<Profile> all;
  for (unsigned kind = 0; kind < nvml::kGpuInstanceKinds; ++kind) {
    Profile profile{{.version = nvml::kGpuInstanceProfileVersion}};
    if (!has_read(api_->nvmlDeviceGetGpuInstanceProfileInfoV(gpu_, kind, &profile.info))) continue;
    profile.name.assign(profile.info.name.begin(), std::ranges::find(profile.info.name, '\0'));
    if (profile.name.starts_with("MIG ")) profile.name.erase(0, 4);
    profile.placements.resize(kMaxListed);
    unsigned count = kMaxListed;
    const nvml::Status status = api_->nvmlDeviceGetGpuInstancePossiblePlacements_v2(
        gpu_, profile.info.id, profile.placements.data(), &count);
    profile.placements.resize(has_read(status) ? std::min(count, kMaxListed) : 0);
    all.push_back(std::move(profile));
  }
  return all;
}

MigProfiles NvmlMig::profiles() const {
  const std::vector<Profile> all = all_profiles();
  unsigned compute_slices = 1;
  unsigned memory_slices = 1;
  for (const Profile& one : all) {
    compute_slices = std::max(compute_slices, one.info.compute_slices);
    for (const auto [start, size] : one.placements) {
      memory_slices = std::max(memory_slices, start + size);
    }
  }
  MigProfiles profiles;
  for (const auto& [info, name, placements] : all) {
    MigProfile profile{name, MilliGpu(kWholeGpu.count() * info.compute_slices / compute_slices),
                       kMebibyte * static_cast<std::int64_t>(info.mebibytes)};
    for (const auto [start, size] : placements) {
      if (8 * start % memory_slices != 0 || 8 * size % memory_slices != 0) return {};
      const unsigned bits = (1U << (8 * size / memory_slices)) - 1;
      profile.placements.push_back(
          {static_cast<int>(start), static_cast<MigSlices>(bits << (8 * start / memory_slices))});
    }
    if (name.ends_with("gb") && has_valid_placements(profile)) {
      profiles.push_back(std::move(profile));
    }
  }
  sort_by_size(profiles);
  return profiles;
}

std::vector<GpuInstance> NvmlMig::gpu_instances() const {
  std::vector<GpuInstance> instances;
  for (const Profile& profile : all_profiles()) {
    std::array<nvml::GpuInstanceHandle, kMaxListed> handles{};
    unsigned count = 0;
    if (!has_read(api_->nvmlDeviceGetGpuInstances(gpu_, profile.info.id, handles.data(), &count))) {
      continue;
    }
    for (const nvml::GpuInstanceHandle handle : std::span(handles).first(count)) {
      if (nvml::GpuInstanceInfo info{}; has_read(api_->nvmlGpuInstanceGetInfo(handle, &info))) {
        instances.push_back({info.id, profile.name, static_cast<int>(info.placement.start)});
      }
    }
  }
  return instances;
}

std::vector<nvml::ComputeInstanceProfile> NvmlMig::compute_profiles(
    nvml::GpuInstanceHandle instance) const {
  std::vector<nvml::ComputeInstanceProfile> all;
  for (unsigned kind = 0; kind < nvml::kComputeInstanceKinds; ++kind) {
    nvml::ComputeInstanceProfile profile{};
    if (ok(api_->nvmlGpuInstanceGetComputeInstanceProfileInfo(instance, kind, nvml::kSharedEngines,
                                                              &profile))) {
      all.push_back(profile);
    }
  }
  return all;
}

Result<> NvmlMig::check(nvml::Status status, std::string_view step) const {
  return ok(status) ? Result<>() : failed("{}: {}", step, api_->nvmlErrorString(status));
}

Result<> NvmlMig::set_mode(bool is_on) const {
  const std::string_view step = is_on ? "switching MIG on" : "switching MIG off";
  nvml::Status activation = nvml::Status::kSuccess;
  const nvml::Status status = api_->nvmlDeviceSetMigMode(gpu_, is_on ? 1 : 0, &activation);
  Result<> outcome = check(ok(activation) ? status : activation, step);
  // Otherwise the change would stay pending, and take effect at the next reset.
  if (!outcome) api_->nvmlDeviceSetMigMode(gpu_, is_on ? 0 : 1, &activation);
  return outcome;
}

Result<> NvmlMig::create(const std::string& profile, int start) const {
  const std::vector<Profile> all = all_profiles();
  const auto found = std::ranges::find(all, profile, &Profile::name);
  if (found == all.end()) return failed("the driver has no profile {}", profile);
  const auto placement =
      std::ranges::find(found->placements, static_cast<unsigned>(start), &nvml::Placement::start);
  if (placement == found->placements.end()) return failed("{} cannot start at {}", profile, start);
  nvml::GpuInstanceHandle instance = nullptr;
  KERF_TRY(check(
      api_->nvmlDeviceCreateGpuInstanceWithPlacement(gpu_, found->info.id, &*placement, &instance),
      "creating the GPU instance"));
  const std::vector<nvml::ComputeInstanceProfile> inner = compute_profiles(instance);
  const auto full = std::ranges::find(inner, found->info.compute_slices,
                                      &nvml::ComputeInstanceProfile::compute_slices);
  if (full == inner.end()) {
    return failed("the driver has no compute instance that fills {}", profile);
  }
  nvml::ComputeInstanceHandle created = nullptr;
  return check(api_->nvmlGpuInstanceCreateComputeInstance(instance, full->id, &created),
               "creating the compute instance");
}

Result<> NvmlMig::destroy(unsigned gpu_instance) const {
  nvml::GpuInstanceHandle instance = nullptr;
  KERF_TRY(check(api_->nvmlDeviceGetGpuInstanceById(gpu_, gpu_instance, &instance),
                 "finding the GPU instance"));
  for (const nvml::ComputeInstanceProfile& profile : compute_profiles(instance)) {
    std::array<nvml::ComputeInstanceHandle, kMaxListed> handles{};
    unsigned count = 0;
    KERF_TRY(check(
        api_->nvmlGpuInstanceGetComputeInstances(instance, profile.id, handles.data(), &count),
        "listing the compute instances"));
    for (const nvml::ComputeInstanceHandle handle : std::span(handles).first(count)) {
      KERF_TRY(check(api_->nvmlComputeInstanceDestroy(handle), "destroying the compute instance"));
    }
  }
  return check(api_->nvmlGpuInstanceDestroy(instance), "destroying the GPU instance");
}

}  // namespace kerf
