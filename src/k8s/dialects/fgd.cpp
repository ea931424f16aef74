// The annotations that pods have in the simulator of FGD (fragmentation gradient descent).

#include "base/text.h"
#include "k8s/dialects/dialect_table.h"
#include "k8s/fields/quantity.h"
#include "model/gpu_model.h"
#include "model/limits.h"
#include "model/node.h"

namespace kerf {
namespace {

constexpr std::string_view kFgdGpuMilli = "alibabacloud.com/gpu-milli";

std::optional<AnnotatedRequest> decode_fgd_request(const Json& pod) {
  const Json annotations = pod["metadata"]["annotations"];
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

bool has_fgd_request(const Json& pod) {
  const Json annotations = pod["metadata"]["annotations"];
  return annotations[kFgdGpuMilli].exists() || annotations[kFgdGpuCount].exists();
}

void add_fgd_filters(const Json& annotations, std::vector<std::string>& models, GpuExtras& extras) {
  const Json indexes = annotations["alibabacloud.com/gpu-index"];
  for (const std::string& index : split_list(indexes.text(), '-')) {
    const auto number = parse_unsigned(index);
    if (!number || *number > 9999) {
      indexes.reject("should be like 0 or 0-1.");
      return;
    }
    extras.uuids.push_back(placeholder_uuid(static_cast<int>(*number)));
  }
  const Json cards = annotations[kFgdGpuModel];
  if (cards.text().empty()) return;
  const auto list = parse_model_list(cards.text());
  if (!list) {
    cards.reject(list.error().message);
  } else if (!models.empty()) {
    cards.reject("cannot be combined with kerf.dev/gpu-models.");
  } else {
    models = *list;
  }
}

}  // namespace

constexpr Dialect kFgdDialect = {
    .scheduler_name = "simon-scheduler",
    .decode_annotated_request = decode_fgd_request,
    .has_annotated_request = has_fgd_request,
    .add_filters = add_fgd_filters,
};

}  // namespace kerf
