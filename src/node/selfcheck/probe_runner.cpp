#include "node/selfcheck/probe_runner.h"

#include <filesystem>

#include <fmt/format.h>

#include "base/environment.h"
#include "base/subprocess.h"
#include "base/text.h"
#include "limiter/abi/share_file.h"
#include "node/config/host_paths.h"
#include "node/container/shares.h"
#include "node/gpu/own_library_file.h"
#include "node/gpu/rooted_path.h"

namespace kerf {
namespace {

// Creates a symbolic link, replacing any that an earlier run has left.
Result<> make_link(const std::string& target, const std::filesystem::path& link) {
  std::error_code error;
  std::filesystem::create_directories(link.parent_path(), error);
  std::filesystem::remove(link, error);
  std::filesystem::create_symlink(std::filesystem::absolute(target, error), link, error);
  return error ? failed("cannot make {}: {}", link.string(), error.message()) : Result<>();
}

// Links the driver's libraries into `folder`. The driver's own folder cannot go on the library
// path, because it also holds the host's C library.
Result<> link_driver_libraries(const NodeInventory& inventory,
                               const std::filesystem::path& folder) {
  const std::string root = driver_roots(inventory.config).seen_by_agent;
  for (const DriverLibrary& library : inventory.files.libraries) {
    const std::string file = below(root, library.path);
    KERF_TRY(make_link(file, folder / library.name));
    for (const std::string& name : library.links) KERF_TRY(make_link(file, folder / name));
  }
  return {};
}

}  // namespace

Result<ProbeRunner> ProbeRunner::make(const NodeInventory& inventory, const std::string& name,
                                      const GpuGrant& share) {
  const ContainerEdits edits = KERF_TRY(edits_for_shares(inventory, {share}, "check", name));
  const std::string root = fmt::format("{}/{}", inventory.config.limit_folder, name);
  ProbeRunner runner;
  runner.variables_ = {"CUDA_VISIBLE_DEVICES=" + share.uuid,
                       fmt::format("{}={}{}", kLimitFolderVariable, root, kLimitFolder)};
  for (const ContainerEdits::Mount& mount : edits.mounts) {
    if (!mount.container_path.starts_with(kLimitFolder)) continue;
    KERF_TRY(make_link(mount.host_path, root + mount.container_path));
  }
  if (is_partial_gpu(share, inventory)) {
    // A path in LD_PRELOAD cannot contain a space, which the folder of an unpacked tarball may
    // have, so the library is named through a link.
    const std::string library = fmt::format("{}/{}", root, kLimitLibrary);
    KERF_TRY(make_link(own_library_file(kLimitLibrary), library));
    runner.variables_.push_back("LD_PRELOAD=" + library);
  }
  if (inventory.config.emulate.empty()) {
    const std::string libraries = root + "/driver";
    KERF_TRY(link_driver_libraries(inventory, libraries));
    const std::string others = environment("LD_LIBRARY_PATH");
    runner.variables_.push_back("LD_LIBRARY_PATH=" + libraries +
                                (others.empty() ? "" : ":" + others));
    return runner;
  }
  const Bytes memory =
      std::ranges::find(inventory.discovery.gpus, share.uuid, &Device::uuid)->usable_memory();
  runner.variables_.insert(
      runner.variables_.end(),
      {"LD_LIBRARY_PATH=" + own_library_file(""), "KERF_EMULATE=" + inventory.config.emulate,
       "KERF_CUDA_DIR=" + inventory.config.limit_folder,
       fmt::format("KERF_CUDA_GPUS={}={}", share.uuid, whole_mebibytes(memory))});
  return runner;
}

Result<ProbeRunner::Report> ProbeRunner::run(const std::string& steps, Millis timeout) const {
  std::vector<std::string> command = split_list(steps, ' ');
  command.insert(command.begin(), own_library_file("kerf-probe"));
  const std::string output = KERF_TRY(output_of(command, variables_, timeout));
  Report report;
  for (const std::string& line : split_list(output, '\n')) {
    const std::vector<std::string> words = split_list(line, ' ');
    if (!words.empty()) report[words.front()] = {words.begin() + 1, words.end()};
  }
  return report;
}

}  // namespace kerf
