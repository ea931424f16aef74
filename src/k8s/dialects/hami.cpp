#include "k8s/dialects/hami.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"

namespace kerf {
namespace {

constexpr HamiScheme kHami = {
    .system = "HAMi",
    .count = names::kGpuResource,
    .mebibytes = "nvidia.com/gpumem",
    .memory_percent = "nvidia.com/gpumem-percentage",
    .core_percent = "nvidia.com/gpucores",
    .allowed_uuids = "nvidia.com/use-gpuuuid",
    .banned_uuids = "nvidia.com/nouse-gpuuuid",
    .recorded_gpus = "hami.io/vgpu-devices-allocated",
    .recorded_node = "hami.io/vgpu-node",
};

// Only HAMi's own library reads this resource. No node advertises it, so the kubelet ignores it.
constexpr std::string_view kHamiPriority = "nvidia.com/priority";

using GpuIds = std::vector<std::string>;

// Parses HAMi's record, which has "UUID,TYPE,MIB,PERCENT:" for each GPU and ";" between containers.
// Versions of HAMi differ in whether a container without GPUs has an entry, so the result leaves
// such containers out.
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

void add_listed(const std::string& text, std::vector<std::string>& list) {
  std::ranges::move(split_list(text, ','), std::back_inserter(list));
}

void add_hami_filters(const Json& annotations, std::vector<std::string>& /*models*/,
                      GpuExtras& extras) {
  kHami.add_uuid_filters(annotations, extras);
  add_listed(absl::AsciiStrToUpper(annotations["nvidia.com/use-gputype"].text()),
             extras.name_fragments);
  add_listed(absl::AsciiStrToUpper(annotations["nvidia.com/nouse-gputype"].text()),
             extras.banned_name_fragments);
}

}  // namespace

std::optional<ContainerGpuRequest> HamiScheme::take_request(ResourceAmounts& amounts) const {
  std::vector<std::string> taken;
  const auto memory = take_resource(amounts, mebibytes, taken);
  const auto percent = take_resource(amounts, memory_percent, taken);
  const auto cores = take_resource(amounts, core_percent, taken);
  if (taken.empty() && count == names::kGpuResource) return std::nullopt;
  const auto gpus = take_resource(amounts, count, taken);
  if (taken.empty() || (taken.size() == 1 && gpus && read_amount(*gpus) == 0)) {
    return std::nullopt;
  }
  take_resource(amounts, kHamiPriority, taken);

  GpuDemand demand{gpus ? read_gpu_count(*gpus) : 1};
  if (memory && read_amount(*memory) > 0) {
    demand.memory = read_gpu_mebibytes(*memory);
  } else {
    demand.memory_part = MilliGpu(percent ? 10 * read_count(*percent, 100) : 0);
    if (demand.memory_part == MilliGpu()) demand.memory_part = kWholeGpu;
  }
  demand.each = std::max(MilliGpu(cores ? 10 * read_count(*cores, 100) : 0), kLeastShare);
  if (!cores && demand.memory_part == kWholeGpu) demand.each = kWholeGpu;
  ContainerGpuRequest request =
      ContainerGpuRequest::of(demand, fmt::format("{}'s {}", system, taken.front()));
  request.written_as = std::move(taken);
  return request;
}

bool HamiScheme::is_uncounted_resource(std::string_view name) const {
  return name != names::kGpuResource &&
         (name == count || name == mebibytes || name == memory_percent || name == core_percent);
}

void HamiScheme::add_uuid_filters(const Json& annotations, GpuExtras& extras) const {
  add_listed(annotations[allowed_uuids].text(), extras.uuids);
  add_listed(annotations[banned_uuids].text(), extras.banned_uuids);
}

PeerGpus HamiScheme::decode_recorded_gpus(const Json& pod,
                                          std::span<const GpuContainer> containers) const {
  const Json annotations = pod["metadata"]["annotations"];
  // A copy of a pod keeps the annotations of the original, which may be on another node.
  const Json node = annotations[recorded_node];
  if (node.exists() && node.text() != pod["spec"]["nodeName"].text()) return {};
  return {hami_gpus(annotations[recorded_gpus].text(), containers)};
}

constexpr Dialect kHamiDialect = {
    .scheduler_name = "hami-scheduler",
    .take_request = [](ResourceAmounts& amounts) { return kHami.take_request(amounts); },
    .ignored_resource = kHamiPriority,
    .is_uncounted_resource =
        [](std::string_view name) { return kHami.is_uncounted_resource(name); },
    .add_filters = add_hami_filters,
    .decode_recorded_gpus =
        [](const Json& pod, std::span<const GpuContainer> containers) {
          return kHami.decode_recorded_gpus(pod, containers);
        },
};

}  // namespace kerf
