#include "k8s/dialects/peer_gpus.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "base/text.h"
#include "k8s/fields/names.h"
#include "model/limits.h"
#include "model/node.h"

namespace kerf {
namespace {

using GpuIds = std::vector<std::string>;

struct HamiAnnotations {
  std::string_view devices;
  std::string_view node;
};

constexpr std::array kHamiAnnotations = {
    HamiAnnotations{"hami.io/vgpu-devices-allocated", "hami.io/vgpu-node"},
    HamiAnnotations{"volcano.sh/vgpu-ids-new", "volcano.sh/vgpu-node"},
};

constexpr std::string_view kKaiGroupLabel = "runai-gpu-group";

// These systems name a GPU by its UUID or by its index.
std::string uuid_or_placeholder(const std::string& id) {
  const auto index = parse_unsigned(id);
  return index && *index < 10'000 ? placeholder_uuid(static_cast<int>(*index)) : id;
}

// How many GPUs the parts of a pod have in all. Zero if no node could have that many.
std::size_t gpus_in_all_parts(std::span<const GpuContainer> containers) {
  std::size_t count = 0;
  for (const GpuContainer& container : containers) {
    const auto own = static_cast<std::size_t>(container.request.demand.count);
    if (own > kMaxGpusPerNode) return 0;
    count = std::max(count, container.first + own);
  }
  return count;
}

// The text has "UUID,TYPE,MIB,PERCENT:" for each GPU, and ";" between containers. Versions differ
// in whether containers without a GPU have an entry, so those are left out.
std::vector<GpuIds> parse_hami_devices(const std::string& text) {
  std::vector<GpuIds> by_container;
  for (const std::string& container : split_list(text, ';')) {
    GpuIds uuids;
    for (const std::string& device : split_list(container, ':')) {
      // A MIG instance is its GPU's UUID followed by its position in brackets.
      const std::string uuid = device.substr(0, device.find_first_of(",["));
      if (!uuid.empty() && uuid != device) uuids.push_back(uuid);
    }
    if (!uuids.empty()) by_container.push_back(std::move(uuids));
  }
  return by_container;
}

GpuIds hami_gpus(const std::string& text, std::span<const GpuContainer> containers) {
  const std::vector<GpuIds> recorded = parse_hami_devices(text);
  GpuIds uuids(gpus_in_all_parts(containers));
  // Volcano and the older versions of HAMi record nothing for init containers, which come first.
  if (recorded.empty() || recorded.size() > containers.size() || uuids.empty()) return {};
  containers = containers.last(recorded.size());
  for (std::size_t i = 0; i < recorded.size(); ++i) {
    const std::size_t count =
        std::min(recorded[i].size(), static_cast<std::size_t>(containers[i].request.demand.count));
    for (std::size_t gpu = 0; gpu < count; ++gpu) {
      uuids[containers[i].first + gpu] = recorded[i][gpu];
    }
  }
  return uuids;
}

// Koordinator allocates for the sum of a pod's containers, so these take its GPUs in turn.
GpuIds koordinator_gpus(const std::string& text, std::span<const GpuContainer> containers) {
  if (text.empty()) return {};
  JsonDocument document;
  const auto root = document.parse(text);
  if (!root) return {};
  GpuIds recorded;
  for (const Json& gpu : (*root)["gpu"].items()) {
    // Its agent shows a container the GPUs whose indexes are these minor numbers.
    recorded.push_back(gpu["id"].text().starts_with("GPU-")
                           ? gpu["id"].text()
                           : uuid_or_placeholder(gpu["minor"].text()));
  }
  if (root->take_problem() || recorded.empty()) return {};
  GpuIds uuids(gpus_in_all_parts(containers));
  for (std::size_t i = 0; i < uuids.size(); ++i) uuids[i] = recorded[i % recorded.size()];
  return uuids;
}

// A pod with shares of several GPUs has one label "runai-gpu-group/GROUP" for each.
std::vector<std::string> kai_groups_in(const Json& labels) {
  std::set<std::string> groups;
  for (const auto& [key, group] : labels.fields()) {
    if (key.substr(0, key.find('/')) == kKaiGroupLabel) groups.insert(group.text());
  }
  return {groups.begin(), groups.end()};
}

PeerGpus kai_gpus(const Json& metadata, std::span<const GpuContainer> containers) {
  if (containers.size() != 1) return {};
  const ContainerGpuRequest& ask = containers.front().request;
  PeerGpus gpus{.kai_groups = kai_groups_in(metadata["labels"])};
  if (std::ssize(gpus.kai_groups) != ask.demand.count) return {};
  if (!ask.dialect.empty()) return gpus;
  const std::string reserved = metadata["annotations"]["run.ai/reserve_for_gpu_index"].text();
  if (reserved.empty() || ask.demand != GpuDemand::whole(1)) return {};
  gpus.uuids = {uuid_or_placeholder(reserved)};
  gpus.is_kai_reservation = true;
  return gpus;
}

}  // namespace

PeerGpus decode_peer_gpus(const Json& pod, std::span<const GpuContainer> containers) {
  const Json spec = pod["spec"];
  if (containers.empty() || !spec["nodeName"].exists()) return {};
  // The webhook may have put Kerf's name on a reservation pod, which KAI creates already bound.
  PeerGpus of_kai = kai_gpus(pod["metadata"], containers);
  if (of_kai.is_kai_reservation) return of_kai;
  if (spec["schedulerName"].text() == names::kScheduler) return {};

  const Json annotations = pod["metadata"]["annotations"];
  for (const auto& [devices, node] : kHamiAnnotations) {
    // A copy of a pod keeps the annotations of the original.
    if (annotations[node].exists() && annotations[node].text() != spec["nodeName"].text()) continue;
    GpuIds uuids = hami_gpus(annotations[devices].text(), containers);
    if (!uuids.empty()) return {std::move(uuids)};
  }
  GpuIds uuids = koordinator_gpus(annotations["scheduling.koordinator.sh/device-allocated"].text(),
                                  containers);
  if (!uuids.empty()) return {std::move(uuids)};
  return of_kai;
}

}  // namespace kerf
