#include "agent/offering.h"

#include "base/file.h"
#include "gpu/rooted_path.h"

namespace kerf {

DriverRoots driver_roots(const AgentConfig& config) {
  // Outside a container nothing is mounted, and the agent sees what the host does.
  return {
      is_there(config.container_driver_root) ? config.container_driver_root : config.driver_root,
      config.driver_root, config.dev_root};
}

bool is_mps_running(const AgentConfig& config, const std::string& mps_folder) {
  const std::string mark = mps_folder + "/.started";
  return is_there(below("/mps", mark)) || is_there(below(config.mps_root, mark));
}

Offering Offering::of(AgentConfig config, Discovery discovery, Faults faults,
                      Enforcement enforcement) {
  Offering offering{std::move(config), std::move(discovery), std::move(faults)};
  offering.enforcement = std::move(enforcement);
  const DriverRoots roots = driver_roots(offering.config);
  offering.plan = plan_resources(offering.discovery.gpus, offering.config);
  offering.files = find_driver_files(roots, offering.discovery);
  if (!offering.config.imex_channels.empty()) {
    offering.imex_nodes = find_device_nodes(roots, {"/dev/nvidia-caps-imex-channels/channel0"});
  }
  for (const auto& [resource, offers] : offering.plan.resources) {
    for (const Offer& offer : offers) {
      if (offer.id.ends_with("::0") && !offer.mps_folder.empty() &&
          !is_mps_running(offering.config, offer.mps_folder)) {
        offering.mps_folders_down.insert(offer.mps_folder);
      }
    }
  }
  return offering;
}

bool Offering::is_healthy(const Offer& offer) const {
  return !faults.contains(offer.uuid) && !faults.contains(discovery.gpus[offer.gpu].uuid) &&
         !mps_folders_down.contains(offer.mps_folder);
}

}  // namespace kerf
