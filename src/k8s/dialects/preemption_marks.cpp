#include "k8s/dialects/preemption_marks.h"

#include <array>
#include <string>
#include <string_view>

#include "base/containers.h"
#include "k8s/fields/names.h"

namespace kerf {

std::optional<Preemptibility> read_kais_mark(const Json& value) {
  const std::string text = value.text();
  if (text == "non-preemptible") return Preemptibility::kNeverInAQueue;
  return text == "preemptible" ? std::optional(Preemptibility::kPreemptible) : std::nullopt;
}

// Nobody has asked for such a workload to wait for its queue's guarantee, so it may borrow.
Preemptibility kais_default(std::int32_t priority) {
  return priority >= 100 ? Preemptibility::kOnlyByReclaim : Preemptibility::kPreemptible;
}

std::optional<Preemptibility> marked_preemptibility(const Json& metadata) {
  const Json labels = metadata["labels"];
  const Json annotations = metadata["annotations"];
  if (const Json own = labels[names::kPreemptibleLabel]; own.exists()) {
    return own.boolean(true) ? Preemptibility::kPreemptible : Preemptibility::kNever;
  }
  if (annotations[names::kPreemptibleLabel].exists()) {
    annotations[names::kPreemptibleLabel].reject("has to be a label.");
  }
  if (const auto kais = read_kais_mark(labels["kai.scheduler/preemptibility"])) return kais;
  if (labels["quota.scheduling.koordinator.sh/preemptible"].text() == "false") {
    return Preemptibility::kNeverInAQueue;
  }
  // These two systems do not keep such pods within a guarantee. Volcano reads its annotation first,
  // and takes any value for false that Go's ParseBool does not take for true.
  constexpr const char* kVolcanos = "volcano.sh/preemptable";
  constexpr std::array<std::string_view, 6> kTrue = {"1", "t", "T", "true", "True", "TRUE"};
  const Json volcanos = (annotations[kVolcanos].exists() ? annotations : labels)[kVolcanos];
  if ((volcanos.exists() && !contains(kTrue, volcanos.text())) ||
      labels["scheduling.koordinator.sh/disable-preemptible"].text() == "true") {
    return Preemptibility::kOnlyByReclaim;
  }
  return std::nullopt;
}

}  // namespace kerf
