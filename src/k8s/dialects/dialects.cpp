#include "k8s/dialects/dialects.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"
#include "model/gpu_model.h"
#include "model/limits.h"
#include "model/node.h"

namespace kerf {
namespace {

// These systems set no compute aside for a pod that asks for none. A share cannot be smaller.
constexpr MilliGpu kLeastShare{1};

// Only HAMi's own library reads it. No node advertises it, so the kubelet passes it over.
constexpr std::string_view kHamiPriority = "nvidia.com/priority";
constexpr std::string_view kFgdGpuMilli = "alibabacloud.com/gpu-milli";

// Volcano's vGPUs are HAMi's under other names. All amounts are per GPU.
struct HamiNames {
  std::string_view system;
  std::string_view count;
  std::string_view mebibytes;
  std::string_view memory_percent;
  std::string_view core_percent;
};

constexpr std::array kHamiNames = {
    HamiNames{"HAMi", names::kGpuResource, "nvidia.com/gpumem", "nvidia.com/gpumem-percentage",
              "nvidia.com/gpucores"},
    HamiNames{"Volcano", "volcano.sh/vgpu-number", "volcano.sh/vgpu-memory",
              "volcano.sh/vgpu-memory-percentage", "volcano.sh/vgpu-cores"},
};

int read_gpu_count(const Json& count) {
  const auto value = static_cast<int>(read_count(count, kMaxGpusPerNode));
  if (value == 0) count.reject("is 0, but the rest of the request needs at least 1 GPU.");
  return std::max(value, 1);
}

std::optional<ContainerGpuRequest> take_hami_ask(const HamiNames& name, ResourceAmounts& amounts) {
  std::vector<std::string> taken;
  const auto mebibytes = take(amounts, name.mebibytes, taken);
  const auto percent = take(amounts, name.memory_percent, taken);
  const auto cores = take(amounts, name.core_percent, taken);
  if (taken.empty() && name.count == names::kGpuResource) return std::nullopt;
  const auto count = take(amounts, name.count, taken);
  if (taken.empty() || (taken.size() == 1 && count && read_amount(*count) == 0)) {
    return std::nullopt;
  }
  take(amounts, kHamiPriority, taken);

  GpuDemand demand{count ? read_gpu_count(*count) : 1};
  if (mebibytes && read_amount(*mebibytes) > 0) {
    demand.memory = read_gpu_mebibytes(*mebibytes);
  } else {
    demand.memory_part = MilliGpu(percent ? 10 * read_count(*percent, 100) : 0);
    if (demand.memory_part == MilliGpu()) demand.memory_part = kWholeGpu;
  }
  demand.each = std::max(MilliGpu(cores ? 10 * read_count(*cores, 100) : 0), kLeastShare);
  if (!cores && demand.memory_part == kWholeGpu) demand.each = kWholeGpu;
  ContainerGpuRequest ask =
      ContainerGpuRequest::of(demand, fmt::format("{}'s {}", name.system, taken.front()));
  ask.written_as = std::move(taken);
  return ask;
}

// Koordinator's amounts are totals over the GPUs, in percent of one.
MilliGpu percent_of_each(const Json& total, int count) {
  const std::int64_t percent = read_count(total, 100 * kMaxGpusPerNode);
  if (percent % count != 0 || percent / count > 100) {
    total.reject(fmt::format("is {}, which does not divide into {} of at most 100.", percent,
                             count_of(static_cast<std::size_t>(count), "equal part")));
  }
  return std::clamp(MilliGpu(10 * percent / count), kLeastShare, kWholeGpu);
}

std::optional<ContainerGpuRequest> take_koordinator_ask(ResourceAmounts& amounts) {
  std::vector<std::string> taken;
  const auto both = take(amounts, "koordinator.sh/gpu", taken);
  auto core = take(amounts, "koordinator.sh/gpu-core", taken);
  auto ratio = take(amounts, "koordinator.sh/gpu-memory-ratio", taken);
  const auto bytes = take(amounts, "koordinator.sh/gpu-memory", taken);
  const auto shared = take(amounts, "koordinator.sh/gpu.shared", taken);
  if (taken.empty()) return std::nullopt;
  if (both && (core || ratio || bytes)) both->reject("already says both compute and memory.");
  if (both) core = ratio = both;

  GpuDemand demand{1, kLeastShare};
  const std::optional<Json> memory = ratio ? ratio : bytes;
  if (!memory) {
    (core ? core : shared)->reject("needs gpu-memory or gpu-memory-ratio beside it.");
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
  ContainerGpuRequest ask = ContainerGpuRequest::of(demand, "Koordinator's " + taken.front());
  ask.written_as = std::move(taken);
  return ask;
}

// Zero unless it is a number above 0 and up to 1.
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

// Which of KAI's two annotations a pod means as a request.
struct KaiAnnotations {
  bool fraction = false;
  bool memory = false;

  bool any() const { return fraction || memory; }
};

KaiAnnotations kai_annotations_of(const Json& pod) {
  const Json fraction = pod["metadata"]["annotations"]["gpu-fraction"];
  const Json memory = pod["metadata"]["annotations"]["gpu-memory"];
  const KaiAnnotations present{fraction.exists(), memory.exists()};
  const std::string scheduler = pod["spec"]["schedulerName"].text();
  if (!present.any() || scheduler == "kai-scheduler") return present;
  // Only a pod in a file has no scheduler, since the API server fills in the default.
  const bool names_kerf = scheduler == names::kScheduler || scheduler.empty() ||
                          pod["metadata"]["labels"][names::kGangLabel].exists();
  const bool is_addressed_to_kerf = names_kerf && !has_gpu_resources(pod["spec"]);
  return {present.fraction && (is_addressed_to_kerf || thousandths_in(fraction) > 0),
          present.memory && is_addressed_to_kerf &&
              (!scheduler.empty() || parse_unsigned(memory.text()).has_value())};
}

std::optional<AnnotatedRequest> decode_kai_ask(const Json& pod) {
  const KaiAnnotations meant = kai_annotations_of(pod);
  if (!meant.any()) return std::nullopt;
  const Json annotations = pod["metadata"]["annotations"];
  const Json fraction = annotations["gpu-fraction"];
  const Json mebibytes = annotations["gpu-memory"];
  const Json count = annotations["gpu-fraction-num-devices"];
  GpuDemand demand{count.exists() ? read_gpu_count(count) : 1, kLeastShare};
  if (meant.fraction) {
    const std::int64_t milli = thousandths_in(fraction);
    if (milli == 0) {
      fraction.reject(
          fmt::format("is {}, not a number above 0 and up to 1.", in_quotes(fraction.text())));
    }
    demand.each = std::max(MilliGpu(milli), kLeastShare);
    if (meant.memory) mebibytes.reject("cannot stand beside gpu-fraction.");
  } else {
    demand.memory = read_gpu_mebibytes(mebibytes);
  }
  return AnnotatedRequest{
      ContainerGpuRequest::of(demand, meant.fraction ? "KAI's gpu-fraction" : "KAI's gpu-memory"),
      annotations["gpu-fraction-container-name"].text(), meant.fraction ? fraction : mebibytes};
}

std::optional<AnnotatedRequest> decode_fgd_ask(const Json& annotations) {
  const Json milli = annotations[kFgdGpuMilli];
  const Json count = annotations[kFgdGpuCount];
  const MilliGpu each(read_count(milli, kWholeGpu.count()));
  const auto gpus = count.exists() ? static_cast<int>(read_count(count, kMaxGpusPerPod))
                                   : static_cast<int>(each > MilliGpu());
  if (gpus == 0) return std::nullopt;
  if (milli.exists() && each == MilliGpu()) milli.reject("is 0, but a share is from 1 to 1000.");
  return AnnotatedRequest{ContainerGpuRequest::of({gpus, each > MilliGpu() ? each : kWholeGpu},
                                                  "the alibabacloud.com annotations"),
                          "", count.exists() ? count : milli};
}

void add_listed(const std::string& text, std::vector<std::string>& list) {
  std::ranges::move(split_list(text, ','), std::back_inserter(list));
}

}  // namespace

std::vector<ContainerGpuRequest> take_dialect_requests(ResourceAmounts& amounts) {
  std::vector<ContainerGpuRequest> asks;
  for (const HamiNames& name : kHamiNames) {
    if (auto ask = take_hami_ask(name, amounts)) asks.push_back(std::move(*ask));
  }
  if (auto ask = take_koordinator_ask(amounts)) asks.push_back(std::move(*ask));
  amounts.erase(kHamiPriority);
  return asks;
}

std::optional<AnnotatedRequest> decode_annotated_request(const Json& pod) {
  auto kai = decode_kai_ask(pod);
  auto fgd = decode_fgd_ask(pod["metadata"]["annotations"]);
  if (kai && fgd) fgd->where.reject("cannot stand beside " + kai->request.dialect + '.');
  return kai ? kai : fgd;
}

bool has_annotated_request(const Json& pod) {
  const Json annotations = pod["metadata"]["annotations"];
  return kai_annotations_of(pod).any() || annotations[kFgdGpuMilli].exists() ||
         annotations[kFgdGpuCount].exists();
}

bool is_hami_resource(std::string_view name) {
  return name != names::kGpuResource &&
         std::ranges::any_of(kHamiNames, [name](const HamiNames& one) {
           return name == one.count || name == one.mebibytes || name == one.memory_percent ||
                  name == one.core_percent;
         });
}

void add_dialect_filters(const Json& annotations, std::vector<std::string>& models,
                         GpuExtras& extras) {
  for (const std::string prefix : {"nvidia.com/", "volcano.sh/vgpu-"}) {
    add_listed(annotations[prefix + "use-gpuuuid"].text(), extras.uuids);
    add_listed(annotations[prefix + "nouse-gpuuuid"].text(), extras.banned_uuids);
  }
  add_listed(absl::AsciiStrToUpper(annotations["nvidia.com/use-gputype"].text()),
             extras.name_fragments);
  add_listed(absl::AsciiStrToUpper(annotations["nvidia.com/nouse-gputype"].text()),
             extras.banned_name_fragments);

  const Json indexes = annotations["alibabacloud.com/gpu-index"];
  for (const std::string& index : split_list(indexes.text(), '-')) {
    const auto number = parse_unsigned(index);
    if (!number || *number > 9999) return indexes.reject("should be like 0 or 0-1.");
    extras.uuids.push_back(placeholder_uuid(static_cast<int>(*number)));
  }
  if (const Json cards = annotations[kFgdGpuModel]; !cards.text().empty()) {
    const auto list = parse_model_list(cards.text());
    if (!list) return cards.reject(list.error().message);
    if (!models.empty()) return cards.reject("cannot stand beside kerf.dev/gpu-models.");
    models = *list;
  }
}

bool is_dialect_scheduler(std::string_view name) {
  return name == "hami-scheduler" || name == "koord-scheduler" || name == "kai-scheduler" ||
         name == "volcano" || name == "simon-scheduler";
}

}  // namespace kerf
