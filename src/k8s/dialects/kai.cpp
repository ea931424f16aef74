// KAI Scheduler's GPU fractions, which pods request in annotations.

#include "k8s/dialects/kai.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "k8s/dialects/dialect_table.h"
#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"

namespace kerf {
namespace {

constexpr std::string_view kKaiScheduler = "kai-scheduler";
constexpr std::string_view kKaiGroupLabel = "runai-gpu-group";

// Converts a fraction to thousandths. Returns zero unless it is a number above 0 and up to 1.
std::int64_t thousandths_in(const Json& fraction) {
  return parse_quantity(fraction.text(), 3, kWholeGpu.count()).value_or(0);
}

bool has_gpu_resources(const Json& spec) {
  const auto has_some = [](const Json& container) {
    ResourceAmounts amounts = requested_amounts(container["resources"]);
    return !take_dialect_requests(amounts).empty() || !take_native_requests(amounts).empty();
  };
  return std::ranges::any_of(spec["containers"].items(), has_some) ||
         std::ranges::any_of(spec["initContainers"].items(), has_some);
}

// Says which of KAI's annotations `gpu-fraction` and `gpu-memory` a pod means as a request.
struct KaiAnnotations {
  bool fraction = false;
  bool memory = false;

  bool any() const { return fraction || memory; }
};

// KAI's annotations have no domain prefix, so people also use these names for notes of their own.
// They always count in a pod that names KAI as its scheduler. In other pods, `gpu-memory` counts
// only if the pod names Kerf and requests GPUs in no other way. That rule also applies to a
// `gpu-fraction` whose value is not a fraction.
KaiAnnotations kai_annotations_of(const Json& pod) {
  const Json fraction = pod["metadata"]["annotations"]["gpu-fraction"];
  const Json memory = pod["metadata"]["annotations"]["gpu-memory"];
  const KaiAnnotations present{fraction.exists(), memory.exists()};
  const std::string scheduler = pod["spec"]["schedulerName"].text();
  if (!present.any() || scheduler == kKaiScheduler) return present;
  // Only a pod in a file has no scheduler, since the API server fills in the default.
  const bool names_kerf = scheduler == names::kScheduler || scheduler.empty() ||
                          pod["metadata"]["labels"][names::kGangLabel].exists();
  const bool is_addressed_to_kerf = names_kerf && !has_gpu_resources(pod["spec"]);
  return {present.fraction && (is_addressed_to_kerf || thousandths_in(fraction) > 0),
          present.memory && is_addressed_to_kerf &&
              (!scheduler.empty() || parse_unsigned(memory.text()).has_value())};
}

std::optional<AnnotatedRequest> decode_kai_request(const Json& pod) {
  const KaiAnnotations meant = kai_annotations_of(pod);
  if (!meant.any()) return std::nullopt;
  const Json annotations = pod["metadata"]["annotations"];
  const Json fraction = annotations["gpu-fraction"];
  const Json mebibytes = annotations["gpu-memory"];
  const Json count = annotations["gpu-fraction-num-devices"];
  GpuDemand demand{count.exists() ? read_gpu_count(count) : 1, kLeastShare};
  if (meant.fraction) {
    const std::int64_t milli = thousandths_in(fraction);
    if (milli == 0) fraction.reject_value("not a number above 0 and up to 1.");
    demand.each = std::max(MilliGpu(milli), kLeastShare);
    if (meant.memory) mebibytes.reject("cannot be combined with gpu-fraction.");
  } else {
    demand.memory = read_gpu_mebibytes(mebibytes);
  }
  return AnnotatedRequest{
      ContainerGpuRequest::of(demand, meant.fraction ? "KAI's gpu-fraction" : "KAI's gpu-memory"),
      annotations["gpu-fraction-container-name"].text(), meant.fraction ? fraction : mebibytes};
}

// A pod with shares of several GPUs has one label "runai-gpu-group/GROUP" for each.
std::vector<std::string> kai_groups_in(const Json& labels) {
  std::set<std::string> groups;
  for (const auto& [key, group] : labels.fields()) {
    if (key.substr(0, key.find('/')) == kKaiGroupLabel) groups.insert(group.text());
  }
  return {groups.begin(), groups.end()};
}

PeerGpus decode_kai_share(const Json& pod, std::span<const GpuContainer> containers) {
  if (containers.size() != 1 || containers.front().request.dialect.empty()) return {};
  std::vector<std::string> groups = kai_groups_in(pod["metadata"]["labels"]);
  if (std::ssize(groups) != containers.front().request.demand.count) return {};
  return {.kai_groups = std::move(groups)};
}

}  // namespace

PeerGpus decode_kai_reservation(const Json& pod, std::span<const GpuContainer> containers) {
  if (containers.size() != 1) return {};
  const ContainerGpuRequest& request = containers.front().request;
  if (!request.dialect.empty() || request.demand != GpuDemand::whole(1)) return {};
  const Json reserved = pod["metadata"]["annotations"]["run.ai/reserve_for_gpu_index"];
  if (!reserved.exists()) return {};
  std::vector<std::string> groups = kai_groups_in(pod["metadata"]["labels"]);
  if (groups.size() != 1 || reserved.text().empty()) return {};
  return {.uuids = {uuid_or_placeholder(reserved.text())},
          .kai_groups = std::move(groups),
          .is_kai_reservation = true};
}

constexpr Dialect kKaiDialect = {
    .scheduler_name = kKaiScheduler,
    .decode_annotated_request = decode_kai_request,
    .has_annotated_request = [](const Json& pod) { return kai_annotations_of(pod).any(); },
    .decode_recorded_gpus = decode_kai_share,
};

}  // namespace kerf
