#include "node/config/host_paths.h"

#include <filesystem>

#include "base/environment.h"
#include "base/file.h"
#include "node/gpu/rooted_path.h"

namespace kerf {

std::string find_host_root(const AgentConfig& config) {
  if (path_exists(config.container_driver_root)) {
    return config.driver_root == "/" ? config.container_driver_root : "";
  }
  const bool is_in_pod = !environment("KUBERNETES_SERVICE_HOST").empty();
  return is_in_pod ? "" : "/";
}

std::string seen_on_host(const AgentConfig& config, const std::string& host_path) {
  if (config.host_root == "/") return host_path;
  return below(config.host_root, resolve_below(config.host_root, host_path));
}

DriverRoots driver_roots(const AgentConfig& config) {
  const bool sees_host = !config.host_root.empty();
  DriverRoots roots{.seen_by_agent = config.driver_root,
                    .on_host = config.driver_root,
                    .dev_on_host = config.dev_root,
                    .proc = config.colocation.proc_root};
  if (sees_host) {
    roots.seen_by_agent = seen_on_host(config, config.driver_root);
  } else if (path_exists(config.container_driver_root)) {
    roots.seen_by_agent = config.container_driver_root;
  }

  // A driver that runs in a container has its own /dev. A plain folder of driver files, as on GKE,
  // has none.
  const bool has_dev = path_exists(below(roots.seen_by_agent, "dev"));
  if (roots.dev_on_host.empty()) roots.dev_on_host = has_dev ? config.driver_root : "/";
  if (roots.dev_on_host == config.driver_root) {
    roots.dev_seen_by_agent = roots.seen_by_agent;
  } else if (sees_host) {
    roots.dev_seen_by_agent = seen_on_host(config, roots.dev_on_host);
  } else {
    roots.sees_hosts_dev = false;
  }
  return roots;
}

std::string state_file_path(const AgentConfig& config, std::string_view name) {
  return std::filesystem::path(config.kubelet_socket).replace_filename("kerf") / name;
}

Result<> check_dra_folders(const AgentConfig& config) {
  std::vector<std::string> folders = {config.plugin_registry(),
                                      config.kubelet_folder + "/pod-resources"};
  // On a host, the agent can create the CDI folder. In a pod it must be mounted, or the runtime
  // would not see the specs.
  if (!environment("KUBERNETES_SERVICE_HOST").empty()) folders.push_back(config.cdi_folder);
  for (const std::string& folder : folders) {
    if (!path_exists(folder)) return failed("the host's {} is not mounted", folder);
  }
  return {};
}

}  // namespace kerf
