#include "controlplane/controllers/agent_evictions.h"

#include <optional>

#include "base/log.h"

namespace kerf {

void AgentEvictions::evict(const std::string& node, const std::string& uid) {
  const ObjectRef* found = kind_.find_wanted(node, uid);
  if (found == nullptr || !evicting_.insert(uid).second) return;
  const auto prepare = [this, node, pod = *found]() -> std::optional<HttpRequest> {
    if (kind_.find_wanted(node, pod.uid) != nullptr) {
      return eviction_request(pod.name_space, pod.name, pod.uid);
    }
    evicting_.erase(pod.uid);
    return std::nullopt;
  };
  queue_.push({prepare, [this, pod = *found](const HttpResponse& response) {
                 const std::string name = pod.name_space + '/' + pod.name;
                 if (!response.ok()) {
                   log::write(log::Level::kWarning, "cannot evict a pod",
                              {{"pod", name}, {"error", describe_failure(response)}});
                   return WriteQueue::Verdict::kTryAgain;
                 }
                 log::write(log::Level::kInfo, "evicted a pod",
                            {{"pod", name}, {"why", kind_.message}});
                 events_->record({"Pod", pod.name_space, pod.name, pod.uid, false, kind_.reason,
                                  kind_.message});
                 evicting_.erase(pod.uid);
                 return WriteQueue::Verdict::kDone;
               }});
}

}  // namespace kerf
