#include "node/ledger/holder_finder.h"

#include <algorithm>

#include "base/text.h"
#include "node/inventory/resources.h"

namespace kerf {
namespace {

// HAMi's and Volcano's plugins list each GPU several times, as "GPU-UUID-N". Such an id may name
// another GPU than the one that the container really got, which only the pod's annotations tell.
bool is_id_of_another_plugin(std::string_view id) {
  constexpr std::size_t kUuidLength = 40;
  return id.starts_with("GPU-") && id.size() > kUuidLength && id[kUuidLength] == '-' &&
         parse_unsigned(id.substr(kUuidLength + 1)).has_value();
}

}  // namespace

GpuHolders HolderFinder::find(const std::vector<Holding>& checkpointed, const NodePods& node_pods) {
  GpuHolders all;
  for (const Holding& holding : checkpointed) {
    if (is_id_of_another_plugin(holding.device_id) || is_mig_token(holding.device_id)) continue;
    std::vector<std::string>& uuids = all[holding.pod_uid];
    // A pod that holds only replicas gets an empty entry, or the scheduler would keep waiting for
    // the agent to report it.
    if (holding.device_id == uuid_of(holding.device_id)) uuids.push_back(holding.device_id);
  }
  std::set<std::string> as_chosen;
  for (auto& [uid, uuids] : all) {
    std::ranges::sort(uuids);
    uuids.erase(std::unique(uuids.begin(), uuids.end()), uuids.end());
    const LocalPod* pod = node_pods.find_by_uid(uid);
    const auto was_chosen = [pod](const std::string& uuid) { return pod->has_chosen(uuid); };
    // A deleted pod stays in the checkpoint for a moment. Reporting it for that moment would cost
    // two writes to the Node.
    if (pod != nullptr ? !uuids.empty() && std::ranges::all_of(uuids, was_chosen)
                       : as_chosen_.contains(uid)) {
      as_chosen.insert(uid);
    }
  }
  std::erase_if(all, [&as_chosen](const auto& holder) { return as_chosen.contains(holder.first); });
  as_chosen_ = std::move(as_chosen);
  return all;
}

}  // namespace kerf
