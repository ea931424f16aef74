#pragma once

#include "base/error.h"
#include "node/gpu/device.h"
#include "node/gpu/nvidia/nvml_api.h"

namespace kerf {

// Reads and changes the MIG layout of one GPU through NVML. Changes need root.
class NvmlMig {
 public:
  NvmlMig(const nvml::Api& api, nvml::Handle gpu) : api_(&api), gpu_(gpu) {}

  // The profiles that are limited by nothing but their placements. That leaves out those with a
  // suffix, such as 1g.10gb+me. None are returned if a slice is not a whole number of eighths.
  MigProfiles profiles() const;
  // The GPU instances of all profiles.
  std::vector<GpuInstance> gpu_instances() const;

  // Whether a read has succeeded. A fault of the driver is remembered, because what was read would
  // otherwise pass for the whole layout.
  bool has_read(nvml::Status status) const;
  const Result<>& outcome_of_reads() const { return outcome_of_reads_; }

  // See MigDriver.
  Result<> set_mode(bool is_on) const;
  Result<> create(const std::string& profile, int start) const;
  Result<> destroy(unsigned gpu_instance) const;

 private:
  struct Profile {
    nvml::GpuInstanceProfile info;
    std::string name;
    std::vector<nvml::Placement> placements;
  };

  std::vector<Profile> all_profiles() const;
  std::vector<nvml::ComputeInstanceProfile> compute_profiles(
      nvml::GpuInstanceHandle instance) const;
  Result<> check(nvml::Status status, std::string_view step) const;

  const nvml::Api* api_;
  nvml::Handle gpu_;
  mutable Result<> outcome_of_reads_;
};

}  // namespace kerf
