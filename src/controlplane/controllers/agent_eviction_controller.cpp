#include "controlplane/controllers/agent_eviction_controller.h"

#include "base/text.h"

namespace kerf {

AgentEvictionController::AgentEvictionController(const ControllerContext& context)
    : Controller({.writes = {"pods/eviction"}, .needs_whole_cluster = true}),
      api_(context.api),
      view_(context.view),
      evictor_(*context.api, *context.view, *context.events, *context.workload_events) {}

void AgentEvictionController::watch(Informers& informers) {
  informers.subscribe(watched::kNodes,
                      std::bind_front(&AgentEvictionController::node_changed, this),
                      [this](const std::string& name) { by_node_.erase(name); });
}

void AgentEvictionController::node_changed(const ObjectUpdate<Node>& node) {
  AgentEvictions evictions = decode_agent_evictions(node.json);
  by_node_.erase(node.value.name);
  if (evictions != AgentEvictions()) by_node_[node.value.name] = std::move(evictions);
}

const ObjectRef* AgentEvictionController::find_victim(const std::string& node,
                                                      const std::string& uid) const {
  const auto named = by_node_.find(node);
  return named != by_node_.end() && named->second.contains(uid) ? view_->find_gpu_pod(uid, node)
                                                                : nullptr;
}

void AgentEvictionController::evict(const std::string& node, const std::string& uid,
                                    const char* reason, const std::string& because) {
  if (evictor_.is_evicting(uid)) return;
  evictor_.evict(
      {.find_pod = std::bind_front(&AgentEvictionController::find_victim, this, node, uid),
       .reason = reason,
       .message = fmt::format("Evicted because {}.", because)});
}

void AgentEvictionController::pump() {
  if (api_->now() >= next_sync_) {
    next_sync_ = api_->now() + Millis(500);
    for (const auto& [node, evictions] : by_node_) {
      for (const std::string& uid : evictions.over_share) {
        evict(node, uid, "EvictedOverShare", "it has more GPU memory than its share");
      }
      for (const auto& [uid, why] : evictions.without_instance) {
        evict(node, uid, "EvictedWithoutMigInstance", printable(why));
      }
    }
  }
  evictor_.pump();
}

}  // namespace kerf
