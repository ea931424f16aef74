#include "controlplane/controllers/share_eviction_controller.h"

#include <algorithm>

#include "k8s/objects/inventory_codec.h"

namespace kerf {

ShareEvictionController::ShareEvictionController(const ControllerContext& context)
    : Controller({.writes = {"pods/eviction"}, .needs_whole_cluster = true}),
      api_(context.api),
      view_(context.view),
      evictor_(*context.api, *context.view, *context.events, *context.workload_events) {}

void ShareEvictionController::watch(Informers& informers) {
  informers.subscribe(watched::kNodes,
                      std::bind_front(&ShareEvictionController::node_changed, this),
                      [this](const std::string& name) { offenders_.erase(name); });
}

void ShareEvictionController::node_changed(const ObjectUpdate<Node>& node) {
  std::vector<std::string> uids = decode_share_offenders(node.json);
  offenders_.erase(node.value.name);
  if (!uids.empty()) offenders_[node.value.name] = std::move(uids);
}

const ObjectRef* ShareEvictionController::find_victim(const std::string& node,
                                                      const std::string& uid) const {
  const auto named = offenders_.find(node);
  return named != offenders_.end() && std::ranges::count(named->second, uid) > 0
             ? view_->find_gpu_pod(uid, node)
             : nullptr;
}

void ShareEvictionController::pump() {
  if (api_->now() >= next_sync_) {
    next_sync_ = api_->now() + Millis(500);
    for (const auto& [node, uids] : offenders_) {
      for (const std::string& uid : uids) {
        if (evictor_.is_evicting(uid)) continue;
        evictor_.evict(
            {.find_pod = std::bind_front(&ShareEvictionController::find_victim, this, node, uid),
             .reason = "EvictedOverShare",
             .message = "Evicted because it has more GPU memory than its share."});
      }
    }
  }
  evictor_.pump();
}

}  // namespace kerf
