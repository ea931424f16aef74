#include "k8s/objects/peer_queue_codec.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/queue_codec.h"

namespace kerf {
namespace {

// A resource of KAI's, and how many of Kerf's units one of its own is.
struct KaiResource {
  std::string_view name;
  QuotaKey::Kind kind;
  double scale;
};

constexpr std::array kKaiResources = {KaiResource{"gpu", QuotaKey::Kind::kGpu, 1000},
                                      KaiResource{"cpu", QuotaKey::Kind::kCpu, 1},
                                      KaiResource{"memory", QuotaKey::Kind::kMemory, 1e6}};

// An absent number is zero, and a negative one means no bound.
std::optional<std::int64_t> read_kai_amount(const Json& value, double scale) {
  constexpr double kBeyondAnyCluster = 1e17;
  double number = 0;
  if (value.exists() && (!absl::SimpleAtod(value.text(), &number) || std::isnan(number))) {
    value.reject_value("not a number.");
    return 0;
  }
  if (number < 0 || number * scale > kBeyondAnyCluster) return std::nullopt;
  return std::llround(number * scale);
}

std::string not_honoured(const Json& object, const std::vector<std::string>& fields) {
  // The decoder has reported whatever is invalid.
  object.take_problem();
  return fields.empty() ? "" : fmt::format("Kerf does not honour {}.", fmt::join(fields, ", or "));
}

}  // namespace

Queue decode_kai_queue(const Json& object) {
  const Json spec = object["spec"];
  Queue queue{.name = std::string(kKaiQueuePrefix) + name_of(object),
              .parent = spec["parentQueue"].text(),
              .min_run_time = std::max(read_duration(spec["reclaimMinRuntime"]),
                                       read_duration(spec["preemptMinRuntime"])),
              .is_only_by_name = true};
  for (const auto& [name, kind, scale] : kKaiResources) {
    const Json resource = spec["resources"][name];
    if (!resource.exists() && kind != QuotaKey::Kind::kGpu) continue;
    const auto limit = read_kai_amount(resource["limit"], scale);
    const auto quota = read_kai_amount(resource["quota"], scale);
    if (limit) queue.limit[{kind}] = *limit;
    // Without a bound on its quota, all that the queue may use is its own.
    if (const auto own = quota ? quota : limit; own > 0) {
      queue.guarantee[{kind}] = std::min(*own, limit.value_or(*own));
    }
  }
  const auto weight = read_kai_amount(spec["resources"]["gpu"]["overQuotaWeight"], 1);
  queue.weight = std::clamp<std::int64_t>(weight.value_or(1), 1, kMaxQueueWeight);
  return with_its_problem(std::move(queue), object);
}

std::string kai_queue_warning(const Json& object) {
  const Json spec = object["spec"];
  const Json gpu = spec["resources"]["gpu"];
  std::vector<std::string> fields;
  if (spec["priority"].exists() && spec["priority"].text() != "100") {
    fields.emplace_back("priority");
  }
  if (!read_kai_amount(gpu["quota"], 1) && !read_kai_amount(gpu["limit"], 1)) {
    fields.emplace_back(
        "a GPU quota without a bound, and guarantees only the child queues' quotas");
  }
  const auto weight = read_kai_amount(gpu["overQuotaWeight"], 1000);
  if (gpu["overQuotaWeight"].exists() && (!weight || *weight == 0 || *weight % 1000 != 0)) {
    fields.emplace_back("an overQuotaWeight that is not a positive whole number, and rounds it");
  }
  if (read_duration(spec["reclaimMinRuntime"]) != read_duration(spec["preemptMinRuntime"])) {
    fields.emplace_back("different minimum run times, and applies the longer to both");
  }
  return not_honoured(object, fields);
}

Queue decode_volcano_queue(const Json& object) {
  const Json spec = object["spec"];
  Queue queue{
      .name = std::string(kVolcanoQueuePrefix) + name_of(object),
      .parent = spec["parent"].text(),
      .guarantee = read_foreign_quantities(spec["deserved"]),
      .limit = read_foreign_quantities(spec["capability"]),
      .weight = std::clamp<std::int64_t>(spec["weight"].integer(0, 1LL << 31), 1, kMaxQueueWeight),
      .is_only_by_name = true};
  // Volcano keeps the root's amounts equal to the cluster's.
  if (name_of(object) == "root") return {.name = queue.name, .is_only_by_name = true};
  if (queue.parent == "root") queue.parent.clear();
  const Quantities reserved = read_foreign_quantities(spec["guarantee"]["resource"]);
  for (const auto& [key, amount] : reserved) {
    queue.guarantee[key] = std::max(queue.guarantee[key], amount);
  }
  queue.lends = reserved.empty() || queue.guarantee != reserved;
  for (auto& [key, amount] : queue.guarantee) {
    if (const std::int64_t* limit = find_or_null(queue.limit, key)) {
      amount = std::min(amount, *limit);
    }
  }
  return with_its_problem(std::move(queue), object);
}

std::string volcano_queue_warning(const Json& object) {
  const Json spec = object["spec"];
  if (name_of(object) == "root") return "";
  std::vector<std::string> fields;
  if (spec["priority"].exists() && spec["priority"].text() != "0") fields.emplace_back("priority");
  if (spec["reclaimable"].text() == "false") fields.emplace_back("reclaimable: false");
  if (spec["affinity"].exists()) fields.emplace_back("affinity");
  if (object["status"]["state"].text().starts_with("Clos")) fields.emplace_back("a closed state");
  if (!spec["guarantee"]["resource"].fields().empty() && decode_volcano_queue(object).lends) {
    fields.emplace_back("a guarantee below what the queue deserves, and lends all that is idle");
  }
  for (const Json& map : {spec["deserved"], spec["capability"], spec["guarantee"]["resource"]}) {
    for (std::string& name : uncountable_resources_in(map)) {
      if (!contains(fields, name)) fields.push_back(std::move(name));
    }
  }
  return not_honoured(object, fields);
}

}  // namespace kerf
