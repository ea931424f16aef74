#include "agent/probe_tenant.h"

#include <filesystem>

#include <fmt/format.h>

#include "abi/share_file.h"
#include "agent/shares.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "gpu/nvml_library.h"

namespace kerf {

Result<ProbeTenant> ProbeTenant::make(const Offering& offering, const std::string& name,
                                      const GpuGrant& share) {
  const Grant grant = KERF_TRY(grant_for_shares(offering, {share}, "check", name));
  const std::string root = fmt::format("{}/{}", offering.config.limit_folder, name);
  ProbeTenant tenant;
  tenant.variables_ = {"CUDA_VISIBLE_DEVICES=" + share.uuid,
                       fmt::format("{}={}{}", kLimitFolderVariable, root, kLimitFolder)};
  for (const Grant::Mount& mount : grant.mounts) {
    if (!mount.container_path.starts_with(kLimitFolder)) continue;
    const std::filesystem::path link = root + mount.container_path;
    std::error_code error;
    std::filesystem::create_directories(link.parent_path(), error);
    std::filesystem::create_symlink(mount.host_path, link, error);
    if (error) return failed("cannot make {}: {}", link.string(), error.message());
  }
  if (is_a_part(share, offering)) {
    tenant.variables_.push_back("LD_PRELOAD=" + own_library_file(kLimitLibrary));
  }
  if (offering.config.emulate.empty()) return tenant;
  const Bytes memory =
      std::ranges::find(offering.discovery.gpus, share.uuid, &Device::uuid)->memory;
  tenant.variables_.insert(
      tenant.variables_.end(),
      {"LD_LIBRARY_PATH=" + own_library_file(""), "KERF_EMULATE=" + offering.config.emulate,
       "KERF_CUDA_DIR=" + offering.config.limit_folder,
       fmt::format("KERF_CUDA_GPUS={}={}", share.uuid, memory.count() / kMebibyte.count())});
  return tenant;
}

Result<ProbeTenant::Report> ProbeTenant::run(const std::string& steps, Millis patience) const {
  std::vector<std::string> command = split_list(steps, ' ');
  command.insert(command.begin(), own_library_file("kerf-probe"));
  const std::string output = KERF_TRY(output_of(command, variables_, patience));
  Report report;
  for (const std::string& line : split_list(output, '\n')) {
    const std::vector<std::string> words = split_list(line, ' ');
    if (!words.empty()) report[words.front()] = {words.begin() + 1, words.end()};
  }
  return report;
}

}  // namespace kerf
