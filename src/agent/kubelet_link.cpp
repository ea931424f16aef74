#include "agent/kubelet_link.h"

#include <algorithm>
#include <filesystem>

#include "agent/dra_link.h"
#include "base/clock.h"
#include "codec/names.h"

namespace kerf {

void KubeletLink::offer(std::shared_ptr<const Offering> offering) {
  offering_ = std::move(offering);
  desk_.set_offering(offering_);
}

void KubeletLink::maintain() {
  read_books();  // First, so that no GPU is offered before it is known who holds it.
  serve_resources();
}

bool KubeletLink::is_registered() const {
  return !servers_.empty() && servers_.size() == device_counts().size();
}

void KubeletLink::read_books() {
  const AgentConfig& config = offering_->config;
  const bool one_name = config.model_resources == ModelResources::kOff &&
                        offering_->plan.shareable.empty() &&
                        !(config.dra && check_dra_folders(config));
  const Millis asked_at = steady_now();
  const auto listed = list_pod_resources(config.pod_resources_socket());
  if (listing_.check(listed, one_name ? "metrics will name no pods"
                                      : "a GPU once taken stays closed under its other name")) {
    listed_ = listed->holdings;
  }
  const auto checkpointed = read_kubelet_checkpoint(
      std::filesystem::path(config.kubelet_socket).replace_filename("kubelet_internal_checkpoint"));
  if (checkpoint_.check(checkpointed, "the GPUs of init containers may be missed")) {
    checkpointed_ = *checkpointed;
  }
  // Without the listing an old entry would never go, and NVIDIA's plugin needs neither.
  if (one_name && !listed) checkpointed_.clear();

  std::set<std::pair<std::string, std::string>> in_listing;
  for (const Holding& holding : listed_) in_listing.emplace(holding.resource, holding.device_id);
  std::vector<Holding> unlisted;
  std::ranges::copy_if(checkpointed_, std::back_inserter(unlisted), [&](const Holding& holding) {
    return !in_listing.contains({holding.resource, holding.device_id});
  });
  std::ranges::sort(unlisted);
  // Each is an init container's, or that of a pod that has ended. A fresh checkpoint tells which.
  if (listed && !unlisted.empty() && (unlisted != unlisted_ || asked_at >= next_resend_)) {
    desk_.resend();
    next_resend_ = asked_at + Millis(5000);
  }
  unlisted_ = unlisted;

  std::vector<Holding> books = std::move(unlisted);
  books.insert(books.end(), listed_.begin(), listed_.end());
  desk_.set_books(books, listed ? std::optional(asked_at) : std::nullopt);
  listed&& checkpointed ? find_holders() : holders_.reset();
}

void KubeletLink::find_holders() {
  GpuHolders all;
  for (const Holding& holding : checkpointed_) {
    std::vector<std::string>& uuids = all[holding.pod_uid];
    // A pod with nothing but replicas is named too, or the scheduler would wait for word of it.
    if (holding.device_id == uuid_of(holding.device_id)) uuids.push_back(holding.device_id);
  }
  const NodeNews news = desk_.news();
  std::set<std::string> as_chosen;
  for (auto& [uid, uuids] : all) {
    std::ranges::sort(uuids);
    uuids.erase(std::unique(uuids.begin(), uuids.end()), uuids.end());
    const LocalPod* pod = news.find_by_uid(uid);
    const auto was_chosen = [pod](const std::string& uuid) { return pod->has_chosen(uuid); };
    // The checkpoint outlasts a pod by a moment, which is not worth two writes to the Node.
    if (pod != nullptr ? !uuids.empty() && std::ranges::all_of(uuids, was_chosen)
                       : as_chosen_.contains(uid)) {
      as_chosen.insert(uid);
    }
  }
  std::erase_if(all, [&as_chosen](const auto& holder) { return as_chosen.contains(holder.first); });
  as_chosen_ = std::move(as_chosen);
  holders_ = std::move(all);
}

std::map<std::string, std::size_t> KubeletLink::device_counts() const {
  std::map<std::string, std::size_t> counts;
  for (const auto& [resource, offers] : offering_->plan.resources) counts[resource] = offers.size();
  if (const std::size_t gpus = offering_->plan.shareable.size(); gpus > 0) {
    counts.emplace(names::kShareResource, gpus * static_cast<std::size_t>(kWholeGpu.count()));
  }
  return counts;
}

void KubeletLink::serve_resources() {
  const auto resources = device_counts();
  std::erase_if(servers_, [&resources](const auto& server) {
    return !resources.contains(server.first) || !server.second->is_known_to_kubelet();
  });
  for (const auto& [resource, count] : resources) {
    if (servers_.contains(resource)) continue;
    auto server = PluginServer::start(offering_->config.kubelet_socket, resource, desk_);
    if (!registration_.check(server, "waiting for the kubelet")) return;
    log::info("registered {} with {} devices", resource, count);
    servers_[resource] = std::move(*server);
  }
}

}  // namespace kerf
