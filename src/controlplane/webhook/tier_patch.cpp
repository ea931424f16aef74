#include "controlplane/webhook/tier_patch.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/objects/load_codec.h"
#include "k8s/objects/pod_codec.h"

namespace kerf {
namespace {

// A container that requests no CPU gets this much, so that it is still recognised as part of its
// tier.
constexpr const char* kMinTierCpu = "10";

// Rewrites one resource of a container, "cpu" or "memory", as the tier's resource `tier_name`.
void move_to_tier(const Json& given, const std::string& name, const std::string& tier_name,
                  const RequestFloor& floor, nlohmann::json& resources) {
  const auto amount_in = [&](const char* section) -> std::optional<std::int64_t> {
    const Json amount = given[section][name];
    if (!amount.exists()) return std::nullopt;
    return name == "cpu" ? read_cpu(amount).count() : read_memory(amount).count();
  };
  const auto limit = amount_in("limits");
  const auto request = amount_in("requests") ? amount_in("requests") : limit;
  if (request.value_or(0) == 0 && name == "cpu") resources["requests"][tier_name] = kMinTierCpu;
  if (!request) return;
  if (*request > 0) resources["requests"][tier_name] = std::to_string(*request);
  if (limit) resources["limits"][tier_name] = std::to_string(*limit);
  if (!floor.needs_a_limit) {
    for (const char* section : {"requests", "limits"}) {
      if (resources.contains(section)) resources[section].erase(name);
    }
    return;
  }
  // The LimitRange would restore the request and the limit, or refuse the pod without them. So the
  // limit stays, and the request becomes the smallest that is allowed.
  const WideInt by_ratio = floor.max_ratio_milli > 0
                               ? ((WideInt{limit.value_or(0)} * 1000) + floor.max_ratio_milli - 1) /
                                     floor.max_ratio_milli
                               : 0;
  const std::int64_t least =
      std::min(std::max(floor.least, static_cast<std::int64_t>(by_ratio)), *request);
  resources["requests"][name] = fmt::format("{}{}", least, name == "cpu" ? "m" : "");
}

// An annotation such as `gpu-memory: 24Gi` becomes a GPU request once its pod names Kerf, so
// changing the scheduler can change what a pod requests.
bool asks_for_the_same_gpus(const nlohmann::json& after, const PodObject& before) {
  JsonDocument document;
  const auto object = document.parse(after.dump());
  return object && decode_pod(*object).pod.request.gpu == before.pod.request.gpu &&
         !object->take_problem();
}

}  // namespace

std::string tier_patch_for(const Json& pod, const std::string& name_space,
                           const ColocationProfiles& profiles, const ClusterFeatures& cluster) {
  const Json spec = pod["spec"];
  const auto tier = profiles.tier_of(name_space, decode_labels(pod["metadata"]["labels"]));
  if (!tier || spec["resources"].exists() || spec["nodeName"].exists()) return "";
  const PodObject decoded = decode_pod(pod);
  if (const auto limitation = limitation_for(decoded.pod, cluster);
      limitation && (limitation->is_certain || decoded.scheduler_name != names::kScheduler)) {
    return "";
  }
  const TierResources& own = *std::ranges::find(kTierResources, *tier, &TierResources::tier);
  const auto floors = profiles.floors_in(name_space);
  // This is the library's sorted tree, and not a JsonValue. Any user can send a pod with very many
  // keys, and parsing those into a JsonValue would take quadratic time on the server's one thread.
  const nlohmann::json before = nlohmann::json::parse(pod.dump());
  nlohmann::json after = before;
  for (const char* list : {"initContainers", "containers"}) {
    const std::vector<Json> containers = spec[list].items();
    for (std::size_t i = 0; i < containers.size(); ++i) {
      const Json given = containers[i]["resources"];
      const bool is_in_a_tier = read_tier_amounts(given["requests"]).first != Tier::kProduction ||
                                read_tier_amounts(given["limits"]).first != Tier::kProduction;
      if (pod.take_problem()) return "";
      if (is_in_a_tier) continue;
      nlohmann::json& resources = after["spec"][list][i]["resources"];
      move_to_tier(given, "cpu", std::string(own.cpu), floors[0], resources);
      move_to_tier(given, "memory", std::string(own.memory), floors[1], resources);
    }
  }
  const std::string scheduler = spec["schedulerName"].text();
  if (pod.take_problem() || spec["containers"].items().empty()) return "";
  if (scheduler.empty() || scheduler == "default-scheduler") {
    after["spec"]["schedulerName"] = names::kScheduler;
    if (!asks_for_the_same_gpus(after, decoded)) return "";
  }
  const nlohmann::json steps = nlohmann::json::diff(before, after);
  return steps.empty() ? "" : steps.dump();
}

}  // namespace kerf
