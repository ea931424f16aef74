#include "k8s/objects/queue_codec.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "k8s/dialects/dialects.h"
#include "k8s/fields/container_gpus.h"
#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"

namespace kerf {
namespace {

constexpr std::int64_t kMaxQuotaGpus = 100'000'000;
constexpr std::size_t kMaxQuotaKeys = 64;
constexpr std::string_view kKoordinatorRoot = "koordinator-root-quota";

struct ScaledKey {
  QuotaKey key;
  int tens = 0;  // The power of ten that converts the resource's unit to the key's.
};

ScaledKey key_of_resource(std::string_view name) {
  using Kind = QuotaKey::Kind;
  if (name == "cpu") return {{Kind::kCpu}, 3};
  if (name == "memory") return {{Kind::kMemory}};
  if (name == "pods") return {{Kind::kPods}};
  if (name == names::kGpuResource) return {{Kind::kGpu}, 3};
  if (name == names::kShareResource) return {{Kind::kGpu}};
  if (name == "koordinator.sh/gpu" || name == "koordinator.sh/gpu-core" ||
      name == "koordinator.sh/gpu-memory-ratio") {
    return {{Kind::kGpu}, 1};
  }
  if (name.starts_with(names::kModelResourcePrefix) && !name.ends_with(".shared")) {
    return {{Kind::kModel, std::string(name.substr(names::kModelResourcePrefix.size()))}, 3};
  }
  if (const auto pool = pool_of_resource(name); pool && name.starts_with(names::kAmdGpuResource)) {
    return {{pool->is_model() ? Kind::kModel : Kind::kGpu, pool->name(), GpuVendor::kAmd}, 3};
  }
  return {{Kind::kCounted, std::string(name)}};
}

// Whether pods are charged for this resource. A limit on any other would have no effect.
bool is_countable(std::string_view name) {
  if (key_of_resource(name).key.kind != QuotaKey::Kind::kCounted) return true;
  const bool is_a_name = name.find('/') != std::string_view::npos || name == "ephemeral-storage" ||
                         name.starts_with("hugepages-");
  return is_a_name && !name.starts_with("requests.") && !name.starts_with("limits.") &&
         !name.starts_with("kerf.dev/") && !name.starts_with("koordinator.sh/gpu");
}

// HAMi's and Volcano's resources are rewritten before a pod is charged.
bool is_countable_in_a_foreign_quota(std::string_view name) {
  return is_countable(name) && !is_uncounted_dialect_resource(name);
}

std::int64_t largest_quota_of(const QuotaKey& key) {
  return key.is_gpu() ? kMaxQuotaGpus * 1000 : kMaxAmount;
}

// Kerf's own Queues may name only resources that Kerf can count. Other systems' quotas were not
// written for Kerf, so their uncountable keys are skipped and their huge amounts are capped.
enum class Strictness : std::uint8_t { kStrict, kLenient };

std::int64_t read_quota_amount(const Json& value, const ScaledKey& scaled, Strictness strictness) {
  if (!scaled.key.is_in_thousandths()) return read_amount(value);
  const std::int64_t most = largest_quota_of(scaled.key);
  const auto amount = parse_quantity(value.text(), scaled.tens, most);
  if (amount) return *amount;
  // read_amount() rejects whatever is wrong with the value apart from its size.
  if (strictness == Strictness::kLenient) return read_amount(value) > 0 ? most : 0;
  value.reject_value(amount.error().message);
  return 0;
}

Quantities read_quantities(const Json& map, Strictness strictness = Strictness::kStrict) {
  Quantities quantities;
  if (map.fields().size() > kMaxQuotaKeys) {
    map.reject(fmt::format("has more than the limit of {} resources.", kMaxQuotaKeys));
    return quantities;
  }
  for (const auto& [name, value] : map.fields()) {
    if (strictness == Strictness::kLenient && !is_countable_in_a_foreign_quota(name)) continue;
    if (!is_countable(name)) {
      value.reject("is not a resource that a queue can count, such as nvidia.com/gpu or cpu.");
    }
    const ScaledKey scaled = key_of_resource(name);
    const std::int64_t amount = read_quota_amount(value, scaled, strictness);
    // If two resource names mean the same thing, the smaller amount applies.
    std::int64_t& known = quantities.try_emplace(scaled.key, amount).first->second;
    known = std::min(known, amount);
  }
  return quantities;
}

// Koordinator has a weight for each resource. Kerf takes that of GPUs, or else of CPU.
std::int64_t weight_among(const Quantities& weights) {
  for (const QuotaKey::Kind kind : {QuotaKey::Kind::kGpu, QuotaKey::Kind::kCpu}) {
    const auto weight = weights.find({kind});
    if (weight != weights.end() && weight->second > 0) {
      return std::clamp<std::int64_t>(weight->second / 1000, 1, kMaxQueueWeight);
    }
  }
  return 1;
}

// Calls read(root) with the JSON that an annotation holds, if it is there.
template <typename Read>
void read_embedded(const Json& annotation, Read read) {
  if (annotation.text().empty()) return;
  JsonDocument document;
  const auto root = document.parse(annotation.text());
  if (!root) {
    annotation.reject("is not JSON: " + root.error().cause);
    return;
  }
  read(*root);
  if (const auto problem = root->take_problem()) {
    annotation.reject("is faulty: " + problem->message);
  }
}

std::optional<Millis> read_positive_duration(const Json& value) {
  const std::optional<Millis> duration = read_duration(value);
  if (duration && *duration < Millis(1000)) value.reject_value("which is less than a second.");
  return duration;
}

std::int64_t read_thousandths(const Json& value, std::int64_t most) {
  const auto amount = parse_quantity(value.text(), 3, most * 1000);
  if (!amount) value.reject_value(amount.error().message);
  return amount.value_or(0);
}

std::optional<UseBudget> read_budget(const Json& json) {
  constexpr std::int64_t kMaxGpuHours = 1'000'000'000;
  constexpr std::int64_t kMaxWeight = 1000;
  if (!json.exists()) return std::nullopt;
  json.reject_keys_other_than({"gpuHours", "window", "modelWeights"});
  if (!json["gpuHours"].exists() || !json["window"].exists()) {
    json.reject("needs both gpuHours and window.");
  }
  UseBudget budget{read_thousandths(json["gpuHours"], kMaxGpuHours),
                   read_positive_duration(json["window"]).value_or(Millis(1000))};
  if (budget.milli_gpu_hours == 0) json["gpuHours"].reject("should be above 0.");
  if (json["modelWeights"].fields().size() > kMaxQuotaKeys) {
    json["modelWeights"].reject(
        fmt::format("has more than the limit of {} models.", kMaxQuotaKeys));
    return budget;
  }
  for (const auto& [model, weight] : json["modelWeights"].fields()) {
    budget.model_weights[std::string(model)] = read_thousandths(weight, kMaxWeight);
  }
  return budget;
}

std::optional<IdlePolicy> read_idle_policy(const Json& json) {
  if (!json.exists()) return std::nullopt;
  json.reject_keys_other_than({"after", "action"});
  const std::optional<Millis> after = read_positive_duration(json["after"]);
  const std::string action = json["action"].text();
  if (!json["after"].exists()) json["after"].reject("is missing.");
  if (!action.empty() && action != "PreemptFirst" && action != "Evict") {
    json["action"].reject("should be PreemptFirst or Evict.");
  }
  if (!after) return std::nullopt;
  return IdlePolicy{
      *after, action == "Evict" ? IdlePolicy::Action::kEvict : IdlePolicy::Action::kPreemptFirst};
}

}  // namespace

Queue with_its_problem(Queue queue, const Json& object) {
  if (const auto problem = object.take_problem()) queue.problem = problem->message;
  return queue;
}

Queue decode_queue(const Json& object) {
  const Json spec = object["spec"];
  spec.reject_keys_other_than({"parent", "guarantee", "limit", "weight", "lend", "namespaces",
                               "namespaceSelector", "minRunTime", "maxRunTime", "defaultRunTime",
                               "budget", "idle", "isolation"});
  Queue queue{.name = name_of(object),
              .parent = spec["parent"].text(),
              .guarantee = read_quantities(spec["guarantee"]),
              .limit = read_quantities(spec["limit"]),
              .weight = std::max<std::int64_t>(spec["weight"].integer(1, kMaxQueueWeight), 1),
              .lends = spec["lend"].boolean(true),
              .namespaces = spec["namespaces"].texts(),
              .namespace_selector = decode_label_selector(spec["namespaceSelector"]),
              .default_for_namespaces = spec["namespaces"].texts(),
              .min_run_time = read_duration(spec["minRunTime"]),
              .max_run_time = read_positive_duration(spec["maxRunTime"]),
              .default_run_time = read_positive_duration(spec["defaultRunTime"]),
              .budget = read_budget(spec["budget"]),
              .idle = read_idle_policy(spec["idle"]),
              .requires_mig = read_isolation(spec["isolation"])};
  queue = with_its_problem(std::move(queue), object);
  // A value that was misread must not end any pod.
  if (!queue.problem.empty()) {
    queue.max_run_time = queue.default_run_time = std::nullopt;
    queue.budget.reset();
    queue.idle.reset();
  }
  return queue;
}

Queue decode_elastic_quota(const Json& object) {
  const Json labels = object["metadata"]["labels"];
  const Json annotations = object["metadata"]["annotations"];
  Queue queue{.name = namespaced_name_of(object)};
  if (name_of(object) == kKoordinatorRoot) return queue;
  queue.parent = labels["quota.scheduling.koordinator.sh/parent"].text();
  if (queue.parent == kKoordinatorRoot) queue.parent.clear();
  queue.guarantee = read_quantities(object["spec"]["min"], Strictness::kLenient);
  queue.limit = read_quantities(object["spec"]["max"], Strictness::kLenient);
  // Koordinator writes "no limit" as a huge amount.
  std::erase_if(queue.limit,
                [](const auto& limit) { return limit.second == largest_quota_of(limit.first); });
  queue.weight = weight_among(queue.limit);
  queue.lends = labels["quota.scheduling.koordinator.sh/allow-lent-resource"].text() != "false";
  read_embedded(annotations["quota.scheduling.koordinator.sh/shared-weight"],
                [&queue](const Json& map) {
                  queue.weight = weight_among(read_quantities(map, Strictness::kLenient));
                });
  read_embedded(annotations["quota.scheduling.koordinator.sh/namespaces"],
                [&queue](const Json& list) { queue.default_for_namespaces = list.texts(); });
  if (labels["quota.scheduling.koordinator.sh/is-parent"].text() != "true") {
    queue.default_for_namespaces.push_back(namespace_of(object));
  }
  return with_its_problem(std::move(queue), object);
}

Quantities read_foreign_quantities(const Json& map) {
  return read_quantities(map, Strictness::kLenient);
}

ResourceTotals read_resource_totals(const Json& map) {
  ResourceTotals totals;
  for (const auto& [key, amount] : read_foreign_quantities(map)) {
    if (key.is_gpu()) totals.gpu += MilliGpu(amount);
    if (key.kind == QuotaKey::Kind::kCpu) totals.cpu = MilliCpu(amount);
    if (key.kind == QuotaKey::Kind::kMemory) totals.memory = Bytes(amount);
  }
  return totals;
}

std::vector<std::string> uncountable_resources_in(const Json& map) {
  std::vector<std::string> names;
  for (const auto& [name, value] : map.fields()) {
    if (!is_countable_in_a_foreign_quota(name)) names.push_back(printable(name));
  }
  return names;
}

std::string elastic_quota_warning(const Json& object) {
  std::set<std::string> skipped;
  for (const std::string_view section : {"min", "max"}) {
    for (std::string& name : uncountable_resources_in(object["spec"][section])) {
      skipped.insert(std::move(name));
    }
  }
  if (skipped.empty()) return "";
  return fmt::format("Kerf cannot count {}, and applies only the rest of the quota.",
                     fmt::join(skipped, " or "));
}

std::string resource_name(const QuotaKey& key) {
  switch (key.kind) {
    case QuotaKey::Kind::kGpu:
      return std::string(whole_gpu_resource(key.vendor));
    case QuotaKey::Kind::kCpu:
      return "cpu";
    case QuotaKey::Kind::kMemory:
      return "memory";
    case QuotaKey::Kind::kModel:
      return fmt::format("{}-{}", whole_gpu_resource(key.vendor), key.name);
    case QuotaKey::Kind::kPods:
      return "pods";
    case QuotaKey::Kind::kCounted:
      break;
  }
  return key.name;
}

std::string format_quantity(const QuotaKey& key, std::int64_t amount) {
  if (key.is_in_thousandths()) {
    std::string text = fmt::format("{}.{:03}", amount / 1000, amount % 1000);
    text.erase(text.find_last_not_of('0') + 1);
    return text.ends_with('.') ? text.substr(0, text.size() - 1) : text;
  }
  for (const auto& [unit, suffix] : {std::pair(kGibibyte, "Gi"), {kMebibyte, "Mi"}}) {
    if (amount > 0 && amount % unit.count() == 0) {
      return fmt::format("{}{}", amount / unit.count(), suffix);
    }
  }
  return std::to_string(amount);
}

}  // namespace kerf
