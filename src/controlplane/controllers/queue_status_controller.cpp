#include "controlplane/controllers/queue_status_controller.h"

#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/object_kinds.h"
#include "k8s/objects/queue_codec.h"

namespace kerf {
namespace {

JsonValue amounts_as_json(Quantities amounts) {
  // The GPUs are listed even if there are none, for kubectl's columns.
  amounts.try_emplace({QuotaKey::Kind::kGpu}, 0);
  JsonValue map;
  for (const auto& [key, amount] : amounts) map[resource_name(key)] = format_quantity(key, amount);
  return map;
}

}  // namespace

void QueueStatusController::watch(Informers& informers) {
  informers.subscribe(
      watched::kQueues, [this](const ObjectUpdate<Queue>& queue) { queue_changed(queue.json); },
      [this](const std::string& name) { known_.erase(name); });
}

void QueueStatusController::queue_changed(const Json& object) {
  const Json metadata = object["metadata"];
  Known& known = known_[metadata["name"].text()];
  const std::string uid = metadata["uid"].text();
  const std::int64_t generation = metadata["generation"].integer(0, 1LL << 62);
  if (known.uid != uid || known.generation != generation) known = {uid, generation};
  known.since.clear();
  for (const Json& condition : object["status"]["conditions"].items()) {
    known.since[{condition["type"].text(), condition["status"].text()}] =
        condition["lastTransitionTime"].text();
  }
}

std::string QueueStatusController::status_patch(const QueueReport& report,
                                                const Known& known) const {
  JsonValue conditions;
  const auto add = [&](const char* type, bool holds, const char* reason,
                       const std::string& message) {
    const char* status = holds ? "True" : "False";
    const auto since = known.since.find({type, status});
    conditions.push_back(
        {{"type", type},
         {"status", status},
         {"reason", reason},
         {"message", message},
         {"observedGeneration", known.generation},
         {"lastTransitionTime",
          since != known.since.end() ? since->second : format_timestamp(api_->now())}});
  };
  const bool is_valid = report.problem.empty();
  const bool is_blocked = !report.blocking_budget.empty();
  add("Ready", is_valid, is_valid ? "Valid" : "Invalid",
      is_valid ? report.warning : report.problem);
  add("GuaranteeScaled", report.scaled, report.scaled ? "Oversubscribed" : "Covered",
      report.scaled ? "Guarantees add up to more than the cluster or a queue above has, so each is "
                      "cut in proportion. status.guarantee is what holds."
                    : "");
  add("ReclaimBlocked", is_blocked, is_blocked ? "DisruptionBudget" : "NotBlocked",
      is_blocked ? fmt::format("The disruption budget {} keeps it from taking back its guarantee.",
                               in_quotes(report.blocking_budget))
                 : "");
  if (report.milli_gpu_hours_used || report.is_over_budget) {
    add("OverBudget", report.is_over_budget, report.is_over_budget ? "BudgetSpent" : "WithinBudget",
        report.is_over_budget
            ? "It has no guarantee for now, and runs only on what no other queue wants."
            : "");
  }
  JsonValue status = {{"guarantee", amounts_as_json(report.guarantee)},
                      {"used", amounts_as_json(report.used)},
                      {"borrowed", amounts_as_json(report.borrowed)},
                      {"waiting", amounts_as_json(report.waiting)},
                      {"fairShare", amounts_as_json(report.fair_share)},
                      {"runningPods", report.running_pods},
                      {"waitingPods", report.waiting_pods},
                      {"conditions", conditions}};
  if (report.milli_gpu_hours_used) {
    status["gpuHoursUsed"] = format_quantity({QuotaKey::Kind::kGpu}, *report.milli_gpu_hours_used);
  }
  // A merge patch would keep the resources that are no longer in the status.
  const JsonValue operation = {{"op", "add"}, {"path", "/status"}, {"value", status}};
  return to_json_text(JsonValue::array({operation}));
}

bool QueueStatusController::update(const QueueReport& report) {
  const auto known = known_.find(report.name);
  if (known == known_.end() || known->second.written == report) return false;
  known->second.written = report;

  const HttpRequest request{"PATCH",
                            fmt::format("{}/{}/status", kQueuesPath, url_escape(report.name)),
                            {"Content-Type: application/json-patch+json"},
                            status_patch(report, known->second)};
  const auto on_response = [this, name = report.name](const HttpResponse& response) {
    const auto still_known = known_.find(name);
    if (!response.ok() && still_known != known_.end()) {
      still_known->second.written.reset();
      has_failed_ = true;
    }
    problem_.check(check_response(response), "cannot write a queue's status");
    return WriteQueue::Verdict::kDone;
  };
  queue_.push(request, on_response);
  return true;
}

}  // namespace kerf
