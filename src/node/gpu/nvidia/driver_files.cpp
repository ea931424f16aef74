#include "node/gpu/nvidia/driver_files.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <map>

#include <elf.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "node/gpu/rooted_path.h"

namespace kerf {
namespace {

// Pairs of a library's prefix and a name by which programs open it. A host need not have these
// links.
constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kExpectedLinks = {{
    {"libcuda.so.", "libcuda.so"},
    {"libcuda.so.", "libcuda.so.1"},
    {"libGLX_nvidia.so.", "libGLX_indirect.so.0"},
    {"libnvidia-opticalflow.so.", "libnvidia-opticalflow.so"},
}};

std::optional<std::string> existing_below(const std::string& root, const std::string& path) {
  std::string resolved = resolve_below(root, path);
  return path_exists(below(root, resolved)) ? std::optional(std::move(resolved)) : std::nullopt;
}

std::set<std::string> names_in(const std::string& root, const std::string& folder) {
  std::set<std::string> names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(below(root, folder), ignored)) {
    names.insert(entry.path().filename());
  }
  return names;
}

bool is_32_bit(const std::string& file) {
  std::array<char, EI_NIDENT> header{};
  std::ifstream(file, std::ios::binary).read(header.data(), header.size());
  return std::string_view(header.data(), SELFMAG) == ELFMAG && header[EI_CLASS] == ELFCLASS32;
}

// The names of all the driver's libraries, except one, end in the driver's version.
bool is_of_driver(const std::string& name, const std::string& version) {
  return name.ends_with(".so." + version) || name.starts_with("libnvidia-nvvm70.so.");
}

std::vector<DriverLibrary> find_libraries(const std::string& root, const std::string& version) {
  std::map<std::string, DriverLibrary> by_name;
  std::set<std::string> searched;
  std::set<std::string> links;
  for (const std::string& candidate : driver_library_folders()) {
    const std::string folder = resolve_below(root, candidate);
    if (!searched.insert(folder).second) continue;
    for (const std::string& name : names_in(root, folder)) {
      if (name.find("nv") == std::string::npos && name.find("cuda") == std::string::npos) continue;
      const auto path = existing_below(root, below(folder, name));
      if (!path) continue;
      const std::string own_name = std::filesystem::path(*path).filename();
      if (!is_of_driver(own_name, version) || is_32_bit(below(root, *path))) continue;
      DriverLibrary& library =
          by_name.try_emplace(own_name, DriverLibrary{*path, folder, own_name}).first->second;
      if (name != own_name && links.insert(name).second) library.links.insert(name);
    }
  }
  std::vector<DriverLibrary> libraries;
  for (auto& [name, library] : by_name) {
    for (const auto& [prefix, link] : kExpectedLinks) {
      if (name.starts_with(prefix)) library.links.emplace(link);
    }
    libraries.push_back(std::move(library));
  }
  return libraries;
}

void add_programs(const DriverRoots& roots, std::vector<HostFile>& files) {
  for (const std::string name :
       {"nvidia-smi", "nvidia-debugdump", "nvidia-persistenced", "nvidia-cuda-mps-control",
        "nvidia-cuda-mps-server", "nvidia-imex", "nvidia-imex-ctl"}) {
    if (const auto path = find_driver_program(roots.seen_by_agent, name)) {
      files.push_back({below(roots.on_host, *path), "/usr/bin/" + name});
    }
  }
}

void add_sockets(const DriverRoots& roots, std::vector<HostFile>& files) {
  for (const std::string socket :
       {"/run/nvidia-persistenced/socket", "/run/nvidia-fabricmanager/socket"}) {
    auto path = existing_below(roots.seen_by_agent, socket);
    if (!path) path = existing_below(roots.seen_by_agent, "/var" + socket);
    if (path) files.push_back({below(roots.on_host, *path), socket});
  }
}

// The folders are in the order in which the kernel searches them.
void add_firmware(const DriverRoots& roots, const std::string& version,
                  std::vector<HostFile>& files) {
  utsname system{};
  uname(&system);
  const std::string release = system.release;
  std::set<std::string> found;
  for (const std::string& place :
       {"updates/" + release, std::string("updates"), release, std::string()}) {
    const std::string folder = below("/lib/firmware/" + place, "nvidia/" + version);
    const std::string& root = roots.seen_by_agent;
    for (const std::string& name : names_in(root, resolve_below(root, folder))) {
      if (!name.starts_with("gsp") || !name.ends_with(".bin")) continue;
      const auto path = existing_below(root, below(folder, name));
      if (path && found.insert(name).second) {
        files.push_back({below(roots.on_host, *path), below(folder, name)});
      }
    }
  }
}

}  // namespace

DriverFiles find_driver_files(const DriverRoots& roots, const std::string& driver_version) {
  DriverFiles files;
  add_programs(roots, files.others);
  add_sockets(roots, files.others);
  if (driver_version.empty()) return files;
  files.libraries = find_libraries(roots.seen_by_agent, driver_version);
  add_firmware(roots, driver_version, files.others);
  return files;
}

std::vector<std::string> driver_library_folders() {
  return {"/usr/lib64",
          "/usr/lib/x86_64-linux-gnu",
          "/usr/lib/aarch64-linux-gnu",
          "/usr/lib",
          "/lib64",
          "/lib/x86_64-linux-gnu",
          "/lib/aarch64-linux-gnu",
          "/usr/lib/x86_64-linux-gnu/nvidia/current",  // Debian
          "/usr/lib/aarch64-linux-gnu/nvidia/current",
          "/usr/local/glibc/usr/lib",  // Talos
          "/usr/lib/wsl/lib"};
}

std::optional<std::string> find_driver_library(const std::string& root, const std::string& name) {
  for (const std::string& folder : driver_library_folders()) {
    auto path = existing_below(root, below(folder, name));
    if (path && !is_32_bit(below(root, *path))) return path;
  }
  return std::nullopt;
}

std::optional<std::string> find_driver_program(const std::string& root, const std::string& name) {
  for (const char* folder : {"/usr/bin", "/bin", "/usr/sbin", "/sbin", "/usr/local/bin", "/opt/bin",
                             "/usr/lib/nvidia/current"}) {
    if (auto path = existing_below(root, below(folder, name))) return path;
  }
  return std::nullopt;
}

}  // namespace kerf
