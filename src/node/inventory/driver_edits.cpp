#include "node/inventory/driver_edits.h"

#include <array>
#include <filesystem>

#include <fmt/format.h>

#include "base/file.h"
#include "node/config/host_paths.h"
#include "node/gpu/rooted_path.h"

namespace kerf {
namespace {

// The GPU Operator installs the program at the first of these paths.
constexpr std::array kUsualHookPrograms = {"/usr/local/nvidia/toolkit/nvidia-cdi-hook",
                                           "/usr/bin/nvidia-cdi-hook",
                                           "/usr/local/bin/nvidia-cdi-hook", "/usr/bin/nvidia-ctk"};

// A container sees each library in the same folder as on the host, and in one of the two folders
// below.
//
// CUDA's images have this folder in LD_LIBRARY_PATH, so it works without a hook. But that variable
// takes precedence over the linker's cache, and so would hide an image's newer compat libraries.
constexpr const char* kFolderOnLibraryPath = "/usr/local/nvidia/lib64";
// No image names this folder. The hook puts it ahead of the image's own folders in the linker's
// cache, so the host's driver takes precedence over older compat libraries there.
constexpr const char* kFolderInLinkerCache = "/usr/local/nvidia/driver";

}  // namespace

Result<std::string> find_cdi_hook(const AgentConfig& config) {
  if (config.disabled_hooks.contains("all")) return "";
  const bool is_given = !config.cdi_hook_path.empty();
  std::string cause = "the agent cannot look for nvidia-cdi-hook without --host-root";
  if (config.host_root.empty()) {
    if (is_given) return config.cdi_hook_path;
  } else {
    std::vector<std::string> paths = {config.cdi_hook_path};
    if (!is_given) paths.assign(kUsualHookPrograms.begin(), kUsualHookPrograms.end());
    for (const std::string& path : paths) {
      if (path_exists(seen_on_host(config, path))) return path;
    }
    cause = fmt::format("the host has no {}", fmt::join(paths, " or "));
  }
  return failed(
      "the CDI specs have no hooks, because {}. An image of another distribution will find the "
      "driver only if its LD_LIBRARY_PATH has {}. Install NVIDIA's container toolkit or give "
      "--nvidia-cdi-hook-path; --cdi-disable-hooks=all turns this warning off.",
      cause, kFolderOnLibraryPath);
}

DriverEdits driver_edits(const NodeInventory& inventory, const std::string& hook_program) {
  const AgentConfig& config = inventory.config;
  DriverEdits edits{.mounts = inventory.files.others};
  if (inventory.files.libraries.empty()) return edits;
  const auto runs = [&](const std::string& hook) {
    return !hook_program.empty() && !config.disabled_hooks.contains(hook);
  };
  const std::string common_folder =
      runs("update-ldcache") ? kFolderInLinkerCache : kFolderOnLibraryPath;

  std::vector<std::string> links;
  for (const DriverLibrary& library : inventory.files.libraries) {
    const std::string file = below(config.driver_root, library.path);
    for (const std::string& folder : {library.folder, common_folder}) {
      edits.mounts.push_back({file, below(folder, library.name)});
      for (const std::string& link : library.links) {
        if (runs("create-symlinks")) {
          links.insert(links.end(), {"--link", library.name + "::" + below(folder, link)});
        } else {
          edits.mounts.push_back({file, below(folder, link)});
        }
      }
    }
  }

  const auto add_hook = [&](const std::string& hook, const std::vector<std::string>& flags) {
    if (!runs(hook) || flags.empty()) return;
    std::vector<std::string>& arguments = edits.hooks.emplace_back();
    arguments.push_back(std::filesystem::path(hook_program).filename());
    if (arguments.front() == "nvidia-ctk") arguments.emplace_back("hook");
    arguments.push_back(hook);
    arguments.insert(arguments.end(), flags.begin(), flags.end());
  };
  add_hook("create-symlinks", links);
  // enable-cuda-compat only writes a file in ld.so.conf.d, so update-ldcache must come after it.
  add_hook("enable-cuda-compat", {"--host-driver-version=" + inventory.discovery.driver_version});
  add_hook("update-ldcache", {"--folder", common_folder});
  return edits;
}

}  // namespace kerf
