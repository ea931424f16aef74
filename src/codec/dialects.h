#pragma once

#include <optional>
#include <string>
#include <vector>

#include "codec/gpu_ask.h"

namespace kerf {

// How pods written for other GPU schedulers ask. Nothing else in Kerf knows these names.

// HAMi's, Volcano's and Koordinator's resources, which are taken out of `amounts`.
std::vector<GpuAsk> take_dialect_asks(ResourceAmounts& amounts);

struct AnnotatedAsk {
  GpuAsk ask;
  std::string container;  // Empty: the first.
  Json where;
};

// KAI's annotations, and those of FGD's simulator.
std::optional<AnnotatedAsk> decode_annotated_ask(const Json& annotations);

// Their annotations that narrow the choice of GPUs. These need no webhook.
void add_dialect_filters(const Json& annotations, std::vector<std::string>& models,
                         GpuExtras& extras);

// Whether that is what one of those schedulers is called.
bool is_dialect_scheduler(std::string_view name);

// What the nodes of FGD's simulator have in place of NVIDIA's resource and label.
inline constexpr std::string_view kFgdGpuCount = "alibabacloud.com/gpu-count";
inline constexpr std::string_view kFgdGpuModel = "alibabacloud.com/gpu-card-model";

}  // namespace kerf
