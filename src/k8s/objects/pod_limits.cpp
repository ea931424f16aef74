#include "k8s/objects/pod_limits.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "model/limits.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxContainers = 1000;
constexpr std::size_t kMaxGpuContainers = 256;

std::size_t count_containers(const Json& pod) {
  return pod["spec"]["containers"].items().size() + pod["spec"]["initContainers"].items().size();
}

// The size of all of a pod's selectors together.
struct SelectorSize {
  std::size_t expressions = 0;
  std::size_t values = 0;

  void add(const std::vector<Requirement>& requirements) {
    expressions += requirements.size();
    for (const Requirement& requirement : requirements) values += requirement.values.size();
  }

  void add(const NodeSelectorTerm& term) {
    add(term.labels.requirements);
    add(term.name);
  }

  void add(const PodAffinityTerm& term) {
    if (term.pods) add(term.pods->requirements);
    if (term.namespace_selector) add(term.namespace_selector->requirements);
    values += term.namespaces.size();
  }
};

SelectorSize selector_size_of(const Affinity& affinity) {
  SelectorSize size;
  size.add(affinity.node_selector.requirements);
  if (affinity.node_terms) {
    for (const NodeSelectorTerm& term : *affinity.node_terms) size.add(term);
  }
  for (const auto& preference : affinity.preferred_nodes) size.add(preference.term);
  for (const PodAffinityTerm& term : affinity.pod_affinity) size.add(term);
  for (const PodAffinityTerm& term : affinity.pod_anti_affinity) size.add(term);
  for (const auto& preference : affinity.preferred_pods) size.add(preference.term);
  for (const SpreadConstraint& constraint : affinity.spread) size.add(constraint.term);
  return size;
}

struct LimitedList {
  std::string_view items;
  std::size_t limit = 0;
  std::size_t size = 0;
};

}  // namespace

std::optional<Hold> hold_for_size(const Json& pod, const PodRequest& request,
                                  const PodConstraints& constraints) {
  const GpuExtras& gpus = *request.request.extras;
  const Affinity& affinity = *constraints.affinity;
  const SelectorSize selectors = selector_size_of(affinity);
  const std::array lists = {
      LimitedList{"containers", kMaxContainers, count_containers(pod)},
      LimitedList{"containers with GPUs", kMaxGpuContainers, request.gpu_containers.size()},
      LimitedList{"GPUs and GPU types in its filters", 256,
                  gpus.uuids.size() + gpus.banned_uuids.size() + gpus.name_fragments.size() +
                      gpus.banned_name_fragments.size()},
      LimitedList{"resource names", 256, request.resources.size()},
      LimitedList{"persistent volumes", 256,
                  constraints.volume_claims.size() + constraints.disks.size()},
      LimitedList{"host ports", 1000, constraints.ports.size()},
      LimitedList{"tolerations", 256, request.request.tolerations.size()},
      LimitedList{"labels", 1000, constraints.labels.entries().size()},
      LimitedList{"pod affinity terms and spread constraints", 64,
                  affinity.pod_affinity.size() + affinity.pod_anti_affinity.size() +
                      affinity.preferred_pods.size() + affinity.spread.size()},
      LimitedList{"node affinity terms", 1000,
                  (affinity.node_terms ? affinity.node_terms->size() : 0) +
                      affinity.preferred_nodes.size()},
      LimitedList{"expressions in its selectors", 1000, selectors.expressions},
      LimitedList{"values in its selectors", 10'000, selectors.values},
  };
  for (const auto& [items, limit, size] : lists) {
    if (size <= limit) continue;
    return Hold{Reason::kUnsupported,
                fmt::format("The pod has {} {}, and Kerf places a pod with at most {}.",
                            with_commas(static_cast<std::int64_t>(size)), items,
                            with_commas(static_cast<std::int64_t>(limit)))};
  }
  return std::nullopt;
}

bool has_too_many_containers(const Json& pod) { return count_containers(pod) > kMaxContainers; }

void merge_excess_gpu_parts(BoundPod& pod) {
  Request& request = pod.request;
  if (request.extras->more_parts.size() < kMaxGpuContainers) return;
  GpuExtras extras = *request.extras;
  std::int64_t count = request.gpu.count;
  for (const GpuPart& part : std::exchange(extras.more_parts, {})) count += part.demand.count;

  std::vector<std::string>& uuids = pod.gpu_uuids;
  const bool has_all_recorded = std::ssize(uuids) == count && std::ranges::count(uuids, "") == 0;
  std::ranges::sort(uuids);
  uuids.erase(std::ranges::unique(uuids).begin(), uuids.end());
  if (has_all_recorded) count = std::ssize(uuids);

  request.gpu = GpuDemand::whole(static_cast<int>(std::min<std::int64_t>(count, kMaxGpusPerPod)));
  request.pool = GpuPool();
  request.extras = Shared(std::move(extras));
}

}  // namespace kerf
