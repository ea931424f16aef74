#include "live/tier_keeper.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "codec/load_codec.h"

namespace kerf {
namespace {

constexpr Millis kBetweenLooks{500};
constexpr Millis kBetweenPatchesOfANode{2000};

}  // namespace

void TierKeeper::node_changed(const Json& object) {
  nodes_[object["metadata"]["name"].text()].amounts =
      read_reclaimed(object["status"]["allocatable"]);
  object.take_problem();  // The view has told of it.
}

void TierKeeper::usage_changed(const Json& object) {
  NodeLoad usage = decode_node_usage(object);
  usage.measured_at = object.take_problem() ? Millis() : std::min(usage.measured_at, api_->now());
  usage.pods = {};
  const std::string name = usage.name;
  usages_[name] = std::move(usage);
}

const NodeLoad* TierKeeper::fresh_usage_of(const std::string& node) const {
  const auto usage = usages_.find(node);
  return usage != usages_.end() && api_->now() < usage->second.measured_at + kLoadExpiry
             ? &usage->second
             : nullptr;
}

void TierKeeper::pump() {
  if (api_->now() >= next_look_) {
    next_look_ = api_->now() + kBetweenLooks;
    const bool may_patch = patches_.is_idle();
    for (auto& [name, node] : nodes_) {
      const NodeLoad* usage = fresh_usage_of(name);
      for (const std::string& uid :
           usage != nullptr ? usage->to_evict : std::vector<std::string>()) {
        evict(name, uid);
      }
      const Reclaimed wanted = usage != nullptr ? usage->reclaimed : Reclaimed();
      if (!may_patch || wanted == node.amounts || api_->now() < node.not_before) continue;
      node.not_before = api_->now() + kBetweenPatchesOfANode;
      advertise(name);
    }
  }
  evictions_.pump();
  patches_.pump();
}

void TierKeeper::advertise(const std::string& node) {
  const auto prepare = [this, node] {
    const NodeLoad* usage = fresh_usage_of(node);
    return std::optional(merge_patch(
        "/api/v1/nodes/" + url_escape(node) + "/status",
        fmt::format(R"({{"status":{{"capacity":{0},"allocatable":{0}}}}})",
                    encode_reclaimed(usage != nullptr ? usage->reclaimed : Reclaimed()))));
  };
  patches_.push({prepare, [this](const HttpResponse& response) {
                   problem_.check(
                       response.ok() ? Result<>() : failed("{}", describe_failure(response)),
                       "cannot advertise a node's tiers");
                   return WriteQueue::Verdict::kDone;
                 }});
}

void TierKeeper::evict(const std::string& node, const std::string& uid) {
  const Address* found = view_->find_tier_pod(uid, node);
  if (found == nullptr || !evicting_.insert(uid).second) return;
  const auto prepare = [this, node, pod = *found]() -> std::optional<HttpRequest> {
    const NodeLoad* usage = fresh_usage_of(node);
    if (usage != nullptr && std::ranges::count(usage->to_evict, pod.uid) > 0 &&
        view_->find_tier_pod(pod.uid, node) != nullptr) {
      return eviction_request(pod.name_space, pod.name, pod.uid);
    }
    evicting_.erase(pod.uid);
    return std::nullopt;
  };
  evictions_.push(
      {prepare, [this, pod = *found](const HttpResponse& response) {
         const std::string name = pod.name_space + '/' + pod.name;
         if (!response.ok()) {
           log::write(log::Level::kWarning, "cannot evict a pod",
                      {{"pod", name}, {"error", describe_failure(response)}});
           return WriteQueue::Verdict::kTryAgain;
         }
         const char* why = "Evicted because its node needs back the memory that it had borrowed.";
         log::write(log::Level::kInfo, "evicted a pod", {{"pod", name}, {"why", why}});
         events_->record({"Pod", pod.name_space, pod.name, pod.uid, false, "Reclaimed", why});
         evicting_.erase(pod.uid);
         return WriteQueue::Verdict::kDone;
       }});
}

}  // namespace kerf
