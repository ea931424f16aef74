#include "controlplane/controllers/share_eviction_controller.h"

#include <algorithm>

#include "k8s/objects/inventory_codec.h"

namespace kerf {

ShareEvictionController::ShareEvictionController(Api& api, const ClusterView& view,
                                                 EventRecorder& events)
    : api_(&api),
      view_(&view),
      evictions_(api, events,
                 {"EvictedOverShare", "Evicted because it has more GPU memory than its share.",
                  std::bind_front(&ShareEvictionController::find_wanted, this)}) {}

void ShareEvictionController::node_changed(const Json& object) {
  const std::string name = object["metadata"]["name"].text();
  offenders_.erase(name);
  if (auto uids = decode_share_offenders(object); !uids.empty()) offenders_[name] = std::move(uids);
  object.take_problem();  // The view has told of it.
}

const ObjectRef* ShareEvictionController::find_wanted(const std::string& node,
                                                      const std::string& uid) const {
  const auto named = offenders_.find(node);
  return named != offenders_.end() && std::ranges::count(named->second, uid) > 0
             ? view_->find_gpu_pod(uid, node)
             : nullptr;
}

void ShareEvictionController::pump() {
  if (api_->now() >= next_look_) {
    next_look_ = api_->now() + Millis(500);
    for (const auto& [node, uids] : offenders_) {
      for (const std::string& uid : uids) evictions_.evict(node, uid);
    }
  }
  evictions_.pump();
}

}  // namespace kerf
