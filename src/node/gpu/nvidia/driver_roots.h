#pragma once

#include <string>

namespace kerf {

// Where NVIDIA's driver is installed. Each root is given twice, because the container runtime uses
// the host's paths, while an agent in a pod sees the same files below a mount point.
struct DriverRoots {
  std::string seen_by_agent = "/";  // The root of the driver's libraries and programs.
  std::string on_host = "/";
  std::string dev_seen_by_agent = "/";  // The root that has the driver's /dev.
  std::string dev_on_host = "/";
  // False if the host's /dev is not mounted, so that the agent can only look at its own.
  bool sees_hosts_dev = true;
  std::string proc = "/proc";
};

}  // namespace kerf
