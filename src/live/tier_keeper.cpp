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

TierKeeper::TierKeeper(Api& api, const ClusterView& view, EventRecorder& events)
    : api_(&api),
      view_(&view),
      patches_(api, 4),
      evictions_(
          api, events,
          {"Reclaimed", "Evicted because its node needs back the memory that it had borrowed.",
           std::bind_front(&TierKeeper::find_wanted, this)}) {}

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
        evictions_.evict(name, uid);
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

const Address* TierKeeper::find_wanted(const std::string& node, const std::string& uid) const {
  const NodeLoad* usage = fresh_usage_of(node);
  return usage != nullptr && std::ranges::count(usage->to_evict, uid) > 0
             ? view_->find_tier_pod(uid, node)
             : nullptr;
}

}  // namespace kerf
