// Koordinator's GPU resources, and its record of the GPUs that it allocated.

#include <algorithm>

#include "base/text.h"
#include "k8s/dialects/dialect_table.h"
#include "k8s/fields/quantity.h"
#include "model/limits.h"

namespace kerf {
namespace {

// Returns each GPU's part of an amount. Koordinator's amounts are totals over all GPUs, in percent
// of one GPU.
MilliGpu percent_of_each(const Json& total, int count) {
  const std::int64_t percent = read_count(total, 100 * kMaxGpusPerNode);
  if (percent % count != 0 || percent / count > 100) {
    total.reject(fmt::format("is {}, which does not divide into {} of at most 100.", percent,
                             count_of(static_cast<std::size_t>(count), "equal part")));
  }
  return std::clamp(MilliGpu(10 * percent / count), kLeastShare, kWholeGpu);
}

std::optional<ContainerGpuRequest> take_koordinator_request(ResourceAmounts& amounts) {
  std::vector<std::string> taken;
  const auto both = take_resource(amounts, "koordinator.sh/gpu", taken);
  auto core = take_resource(amounts, "koordinator.sh/gpu-core", taken);
  auto ratio = take_resource(amounts, "koordinator.sh/gpu-memory-ratio", taken);
  const auto bytes = take_resource(amounts, "koordinator.sh/gpu-memory", taken);
  const auto shared = take_resource(amounts, "koordinator.sh/gpu.shared", taken);
  if (taken.empty()) return std::nullopt;
  if (both && (core || ratio || bytes)) {
    both->reject("already sets both compute and memory. Remove it or the others.");
  }
  if (both) core = ratio = both;

  GpuDemand demand{1, kLeastShare};
  const std::optional<Json> memory = ratio ? ratio : bytes;
  if (!memory) {
    (core ? core : shared)->reject("needs gpu-memory or gpu-memory-ratio as well.");
  } else if (read_amount(*memory) == 0) {
    memory->reject("is 0, but a share needs some memory.");
  }
  if (shared) {
    demand.count = read_gpu_count(*shared);
  } else if (ratio) {
    demand.count = std::max(static_cast<int>(read_count(*ratio, 100 * kMaxGpusPerNode) / 100), 1);
  }
  if (ratio) {
    demand.memory_part = percent_of_each(*ratio, demand.count);
  } else if (bytes) {
    const std::int64_t unit = (kMebibyte * demand.count).count();
    demand.memory = kMebibyte * std::min((read_amount(*bytes) + unit - 1) / unit, kMaxGpuMebibytes);
  }
  if (core) demand.each = percent_of_each(*core, demand.count);
  if (!core && demand.memory_part == kWholeGpu) demand.each = kWholeGpu;
  ContainerGpuRequest request = ContainerGpuRequest::of(demand, "Koordinator's " + taken.front());
  request.written_as = std::move(taken);
  return request;
}

// Koordinator allocates for the sum of a pod's containers, so the recorded GPUs are handed to the
// containers round-robin.
PeerGpus decode_koordinator_gpus(const Json& pod, std::span<const GpuContainer> containers) {
  const std::string text =
      pod["metadata"]["annotations"]["scheduling.koordinator.sh/device-allocated"].text();
  if (text.empty()) return {};
  JsonDocument document;
  const auto root = document.parse(text);
  if (!root) return {};
  std::vector<std::string> recorded;
  for (const Json& gpu : (*root)["gpu"].items()) {
    // Koordinator's agent uses the minor number as the index of the GPU that a container sees.
    recorded.push_back(gpu["id"].text().starts_with("GPU-")
                           ? gpu["id"].text()
                           : uuid_or_placeholder(gpu["minor"].text()));
  }
  if (root->take_problem() || recorded.empty()) return {};
  std::vector<std::string> uuids(gpus_in_all_parts(containers));
  for (std::size_t i = 0; i < uuids.size(); ++i) uuids[i] = recorded[i % recorded.size()];
  return {std::move(uuids)};
}

}  // namespace

constexpr Dialect kKoordinatorDialect = {
    .scheduler_name = "koord-scheduler",
    .take_request = take_koordinator_request,
    .decode_recorded_gpus = decode_koordinator_gpus,
};

}  // namespace kerf
