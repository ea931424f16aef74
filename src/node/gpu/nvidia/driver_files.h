#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "node/gpu/nvidia/driver_roots.h"

namespace kerf {

// A file of the host, and where a container should have it.
struct HostFile {
  std::string host_path;
  std::string container_path;

  bool operator==(const HostFile&) const = default;
};

struct DriverLibrary {
  std::string path;    // Of the file itself below the driver's root, with all links followed.
  std::string folder;  // Where the host's programs find it, below the same root.
  std::string name;    // Such as "libcuda.so.550.54.15".
  std::set<std::string> links;  // Its other names, such as "libcuda.so.1".

  bool operator==(const DriverLibrary&) const = default;
};

// The parts of the driver that a container needs, device nodes aside. Only files that exist are
// listed, since a runtime fails a container for one that does not.
struct DriverFiles {
  std::vector<DriverLibrary> libraries;
  std::vector<HostFile> others;  // Programs, sockets and firmware.

  bool operator==(const DriverFiles&) const = default;
};

DriverFiles find_driver_files(const DriverRoots& roots, const std::string& driver_version);

// The folders below a driver's root that may have its libraries, in the order of the search.
std::vector<std::string> driver_library_folders();

// Both return a path below `root`, with all links followed. A 32-bit library is passed over.
std::optional<std::string> find_driver_library(const std::string& root, const std::string& name);
std::optional<std::string> find_driver_program(const std::string& root, const std::string& name);

}  // namespace kerf
