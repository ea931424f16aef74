// SparkApplications. The driver creates the executors once it runs, and can work with just one.

#include <algorithm>

#include "base/json_output.h"
#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

// Unless a role has a template that says it all, this makes one up from the fields that decide on
// placement. It leaves out the memory, to which Spark adds an overhead of its own.
Json template_of(const Json& spec, const char* role_name, WorkloadShape& shape) {
  const Json role = spec[role_name];
  if (role["template"].exists() && !role["gpu"].exists()) return role["template"];
  const auto copy_of = [](const Json& value) {
    return value.exists() ? nlohmann::json::parse(value.dump()) : nlohmann::json();
  };
  const std::string cpu = role[role["coreRequest"].exists() ? "coreRequest" : "cores"].text();
  JsonValue amounts = {{"cpu", cpu.empty() ? "1" : cpu}};
  if (const Json gpu = role["gpu"]; gpu.exists()) {
    amounts[gpu["name"].text()] = gpu["quantity"].text();
  }
  const JsonValue pod = {
      {"nodeSelector", copy_of((role["nodeSelector"].exists() ? role : spec)["nodeSelector"])},
      {"tolerations", copy_of(role["tolerations"])},
      {"affinity", copy_of(role["affinity"])},
      {"containers", {{{"name", "spark"}, {"resources", {{"limits", amounts}}}}}}};
  const std::string text = to_json_text({{"spec", pod}});
  return shape.documents.emplace_back().parse(text).value_or(role["template"]);
}

WorkloadShape read_spark_application(const Json& object) {
  const Json spec = object["spec"];
  WorkloadShape shape{.role_label = "spark-role",
                      .is_a_gang = true,
                      .may_start_in_part = true,
                      .survives_losses = true,
                      .is_winding_down = spec["suspend"].boolean()};
  const Json dynamic = spec["dynamicAllocation"];
  const int least =
      dynamic["enabled"].boolean() ? std::max(read_pod_count(dynamic["minExecutors"], 1), 1) : 1;
  const int executors = std::max(read_pod_count(spec["executor"]["instances"], 1), least);
  // In client mode the driver is not one of the application's pods.
  const bool has_a_driver = spec["mode"].text() != "client";
  shape.pod_sets = {
      {"driver", "driver", has_a_driver ? 1 : 0, {}, template_of(spec, "driver", shape)},
      {"executor", "executor", executors, least, template_of(spec, "executor", shape), true}};
  return shape;
}

}  // namespace

// The executors are owned by the driver pod, so only a label leads from them to the application.
std::vector<WorkloadKind> spark_kinds() {
  return {{"sparkoperator.k8s.io/v1beta2", "SparkApplication", "sparkapplications",
           read_spark_application, "sparkoperator.k8s.io/app-name"}};
}

}  // namespace kerf
