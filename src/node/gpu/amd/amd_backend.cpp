#include "node/gpu/amd/amd_backend.h"

#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/file.h"
#include "base/text.h"
#include "node/gpu/amd/amd_discovery.h"
#include "node/gpu/amd/sysfs.h"

namespace kerf {
namespace {

// The memory errors that the GPU could not correct since the driver was loaded. The file has the
// lines "ue: N" and "ce: N".
std::uint64_t uncorrected_errors(const AmdFolders& folders) {
  for (const std::string& line :
       split_list(sysfs::text_of(folders.of_gpu + "/ras/umc_err_count"), '\n')) {
    if (line.starts_with("ue:")) return parse_unsigned(trimmed(line.substr(3))).value_or(0);
  }
  return 0;
}

std::optional<double> reading(const std::string& file, double unit = 1) {
  const std::optional<std::uint64_t> number = sysfs::number_in(file);
  return number ? std::optional(static_cast<double>(*number) * unit) : std::nullopt;
}

class AmdBackend final : public GpuBackend {
 public:
  explicit AmdBackend(std::string sysfs_root)
      : root_(std::move(sysfs_root)), discovery_(discover_amd_gpus(root_, folders_)) {
    for (const auto& [uuid, folders] : folders_) errors_seen_[uuid] = uncorrected_errors(folders);
  }

  const Discovery& discovery() const override { return discovery_; }

  std::vector<FaultEvent> take_fault_events() override {
    std::vector<FaultEvent> events;
    for (const auto& [uuid, folders] : folders_) {
      const std::uint64_t errors = uncorrected_errors(folders);
      if (errors <= errors_seen_[uuid]) continue;
      errors_seen_[uuid] = errors;
      events.push_back({.uuid = uuid, .name = "an uncorrectable memory error"});
    }
    return events;
  }

  std::optional<std::string> probe(const std::string& uuid) const override {
    const AmdFolders* folders = find_or_null(folders_, uuid);
    if (folders == nullptr || !path_exists(folders->own + "/drm")) {
      return "the driver cannot find it";
    }
    const KfdNode& known = folders->kfd;
    const auto now = sysfs::Properties::read(known.folder + "/properties");
    if (!now) return now.error().message;
    if (std::cmp_not_equal((*now)["drm_render_minor"], known.render_minor) ||
        (*now)["simd_count"] != known.simd_count) {
      return "its entry in KFD's topology has changed";
    }
    return std::nullopt;
  }

  bool awaits_reset(const std::string& /*uuid*/) const override { return false; }

  // The sensors are those of the whole GPU, so each of its partitions reports the same.
  GpuReadings readings(const std::string& uuid) const override {
    const AmdFolders* folders = find_or_null(folders_, uuid);
    if (folders == nullptr) return {};
    const std::string& gpu = folders->of_gpu;
    GpuReadings readings{reading(gpu + "/gpu_busy_percent", 0.01),
                         reading(gpu + "/mem_info_vram_used")};
    for (const int number : sysfs::numbered_in(gpu + "/hwmon", "hwmon")) {
      const std::string sensors = fmt::format("{}/hwmon/hwmon{}/", gpu, number);
      // An MI300 has only the second file of each pair.
      for (const char* name : {"temp1_input", "temp2_input"}) {
        if (!readings.celsius) readings.celsius = reading(sensors + name, 1e-3);
      }
      for (const char* name : {"power1_average", "power1_input"}) {
        if (!readings.watts) readings.watts = reading(sensors + name, 1e-6);
      }
    }
    return readings;
  }

  Bytes free_memory(const std::string& /*uuid*/) const override { return {}; }

  // sysfs does not say how busy a process keeps a GPU.
  std::optional<std::vector<GpuProcess>> processes(Millis /*since*/) const override {
    return std::nullopt;
  }

  std::map<unsigned, Bytes> memory_by_process(const std::string& uuid) const override {
    std::map<unsigned, Bytes> all;
    const AmdFolders* folders = find_or_null(folders_, uuid);
    if (folders == nullptr) return all;
    const std::string gpu_id = sysfs::text_of(folders->kfd.folder + "/gpu_id");
    const std::string processes = root_ + "/class/kfd/kfd/proc";
    for (const std::string& name : sysfs::names_in(processes)) {
      const auto pid = parse_unsigned(name);
      const auto bytes = sysfs::number_in(fmt::format("{}/{}/vram_{}", processes, name, gpu_id));
      if (pid && bytes) all[static_cast<unsigned>(*pid)] = Bytes(static_cast<std::int64_t>(*bytes));
    }
    return all;
  }

  bool can_limit_memory(const std::string& /*uuid*/, const std::string& /*cgroup*/) const override {
    return false;
  }

  Result<> limit_memory(const std::string& /*uuid*/, const std::string& /*cgroup*/,
                        Bytes /*limit*/) const override {
    return failed("the agent cannot limit the memory of AMD's GPUs");
  }

 private:
  std::string root_;
  std::map<std::string, AmdFolders> folders_;  // By UUID.
  Discovery discovery_;
  std::map<std::string, std::uint64_t> errors_seen_;
};

}  // namespace

Result<std::unique_ptr<GpuBackend>> open_amd_backend(const std::string& sysfs_root) {
  if (!has_amd_gpus(sysfs_root)) {
    return failed("the driver amdgpu has no GPU below {}. Is it loaded?", sysfs_root);
  }
  return std::make_unique<AmdBackend>(sysfs_root);
}

}  // namespace kerf
