#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "node/gpu/nvidia/driver_roots.h"

namespace kerf {

// A file on the host, and the path at which a container should see it.
struct HostFile {
  std::string host_path;
  std::string container_path;

  bool operator==(const HostFile&) const = default;
};

// One of the driver's shared libraries.
struct DriverLibrary {
  std::string path;    // The file itself, below the driver's root, with all links followed.
  std::string folder;  // Where the host's programs find it, below the driver's root.
  std::string name;    // Such as "libcuda.so.550.54.15".
  std::set<std::string> links;  // The library's other names, such as "libcuda.so.1".

  bool operator==(const DriverLibrary&) const = default;
};

// The parts of NVIDIA's driver that a container needs, other than device nodes. Only files that
// exist are listed, because a runtime fails a container whose mount has no source.
struct DriverFiles {
  std::vector<DriverLibrary> libraries;
  std::vector<HostFile> others;  // Programs, sockets and firmware.

  bool operator==(const DriverFiles&) const = default;
};

DriverFiles find_driver_files(const DriverRoots& roots, const std::string& driver_version);

// The folders below a driver's root that may hold its libraries, in the order in which they are
// searched.
std::vector<std::string> driver_library_folders();

// Each of the next two functions returns a path below `root`, with all links followed. 32-bit
// libraries are skipped.
std::optional<std::string> find_driver_library(const std::string& root, const std::string& name);
std::optional<std::string> find_driver_program(const std::string& root, const std::string& name);

}  // namespace kerf
