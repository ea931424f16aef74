#include "node/deviceplugin/plugin_manager.h"

#include <algorithm>
#include <filesystem>

#include "base/clock.h"
#include "k8s/fields/container_gpus.h"
#include "node/config/host_paths.h"

namespace kerf {

void PluginManager::maintain() {
  inventory_ = ledger_->inventory();
  // The holdings are read first, so that no GPU is offered before it is known who holds it.
  read_kubelet_holdings();
  serve_resources();
}

bool PluginManager::is_registered() const {
  return !servers_.empty() && servers_.size() == inventory_->plan.device_counts().size();
}

// The kubelet writes its checkpoint after each allocation and after each device list that it
// receives, in no fixed order. A list that races with an allocation can therefore leave a
// checkpoint without that pod, and the kubelet would kill the pod at its next restart. Sending one
// more list after each new holding repairs the checkpoint.
void PluginManager::update_listed(std::vector<Holding> holdings) {
  std::ranges::sort(holdings);
  if (!std::ranges::includes(listed_, holdings)) ledger_->bump_lists_version();
  listed_ = std::move(holdings);
}

void PluginManager::read_kubelet_holdings() {
  const AgentConfig& config = inventory_->config;
  const bool has_single_name = config.model_resources == ModelResources::kOff &&
                               inventory_->plan.shareable.empty() &&
                               !(config.dra && check_dra_folders(config));
  const Millis asked_at = steady_now();
  const auto listed = list_pod_resources(config.pod_resources_socket());
  if (listing_problem_.check(
          listed,
          has_single_name
              ? "metrics will name no pods"
              : "a GPU that was once allocated stays unavailable under its other resource names")) {
    update_listed(listed->holdings);
  }
  const auto checkpointed = read_kubelet_checkpoint(
      std::filesystem::path(config.kubelet_socket).replace_filename("kubelet_internal_checkpoint"));
  if (checkpoint_problem_.check(checkpointed, "the GPUs of init containers may be missed")) {
    checkpointed_ = *checkpointed;
    // Another plugin on the node may serve the other vendor's GPUs, or AMD's network cards.
    const bool serves_amd = inventory_->discovery.vendor() == GpuVendor::kAmd;
    std::erase_if(checkpointed_, [serves_amd](const Holding& holding) {
      const bool is_amds = holding.resource.starts_with("amd.com/");
      return is_amds != serves_amd || (is_amds && !pool_of_resource(holding.resource));
    });
  }
  // Without the PodResources API, a stale entry of the checkpoint would never go away. While each
  // GPU has only one name, the agent can do without both, as NVIDIA's plugin does.
  if (has_single_name && !listed) checkpointed_.clear();

  std::set<std::pair<std::string, std::string>> in_listing;
  for (const Holding& holding : listed_) in_listing.emplace(holding.resource, holding.device_id);
  std::vector<Holding> unlisted;
  std::ranges::copy_if(checkpointed_, std::back_inserter(unlisted), [&](const Holding& holding) {
    return !in_listing.contains({holding.resource, holding.device_id});
  });
  std::ranges::sort(unlisted);
  // An unlisted holding belongs to an init container or to a pod that has ended. Sending the lists
  // again makes the kubelet write a fresh checkpoint, which tells the two apart.
  if (listed && !unlisted.empty() && (unlisted != unlisted_ || asked_at >= next_resend_)) {
    ledger_->bump_lists_version();
    next_resend_ = asked_at + Millis(5000);
  }
  unlisted_ = unlisted;

  std::vector<Holding> holdings = std::move(unlisted);
  holdings.insert(holdings.end(), listed_.begin(), listed_.end());
  ledger_->set_kubelet_holdings(holdings, listed ? std::optional(asked_at) : std::nullopt);
  holders_.reset();
  if (listed && checkpointed) holders_ = holder_finder_.find(checkpointed_, ledger_->node_pods());
}

void PluginManager::serve_resources() {
  const auto resources = inventory_->plan.device_counts();
  std::erase_if(servers_, [&resources](const auto& server) {
    return !resources.contains(server.first) || !server.second->is_known_to_kubelet();
  });
  for (const auto& [resource, count] : resources) {
    if (servers_.contains(resource)) continue;
    auto server = DevicePluginServer::start(inventory_->config.kubelet_socket, resource, plugin_);
    if (!registration_problem_.check(server, "waiting for the kubelet")) return;
    log::info("registered {} with {} devices", resource, count);
    servers_[resource] = std::move(*server);
  }
}

}  // namespace kerf
