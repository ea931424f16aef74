#include "sim/trace/writers.h"

#include <algorithm>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "k8s/fields/names.h"

namespace kerf {
namespace {

std::int64_t mebibytes(Bytes bytes) { return bytes.count() / kMebibyte.count(); }

std::string model_list(std::span<const std::string> models) { return absl::StrJoin(models, "|"); }

std::string inventory_of(const Node& node) {
  JsonValue gpus = JsonValue::array();
  for (const Gpu& gpu : node.gpus) {
    gpus.push_back({{"index", gpu.index},
                    {"uuid", fmt::format("GPU-{}-{}", node.name, gpu.index)},
                    {"product", gpu.product},
                    {"memoryMiB", mebibytes(gpu.memory)},
                    {"healthy", gpu.healthy}});
  }
  return to_json_text({{"version", 1}, {"gpus", std::move(gpus)}});
}

// Free text is inserted into these templates as JSON strings, which are also valid YAML.
constexpr std::string_view kNodeManifest = R"(---
apiVersion: v1
kind: Node
metadata:
  name: {name}
  annotations:
    {inventory_key}: {inventory}
status:
  capacity: {{cpu: {cpu}m, memory: {memory}Mi, pods: 250, {gpu_key}: {gpus}}}
)";

constexpr std::string_view kPodManifest = R"(---
apiVersion: v1
kind: Pod
metadata:
  name: {name}{annotations}
spec:
  schedulerName: {scheduler}
  containers:
    - name: main
      image: registry.k8s.io/pause:3.10
      resources:
        limits: {{cpu: {cpu}m, memory: {memory}Mi{gpus}}}
)";

}  // namespace

std::string nodes_as_csv(std::span<const Node> nodes) {
  const bool has_labels =
      std::ranges::any_of(nodes, [](const Node& node) { return !node.labels.entries().empty(); });
  std::string csv =
      fmt::format("sn,cpu_milli,memory_mib,gpu,model{}\n", has_labels ? ",node_labels" : "");
  for (const Node& node : nodes) {
    std::vector<std::string> models(node.gpus.size());
    std::ranges::transform(node.gpus, models.begin(), &Gpu::product);
    if (std::ranges::adjacent_find(models, std::not_equal_to()) == models.end()) models.resize(1);
    csv += fmt::format("{},{},{},{},{}", csv_text(node.name), node.cpu.count(),
                       mebibytes(node.memory), node.gpus.size(), csv_text(model_list(models)));
    if (has_labels) {
      csv += ',' + csv_text(absl::StrJoin(node.labels.entries(), "|", absl::PairFormatter("=")));
    }
    csv += '\n';
  }
  return csv;
}

std::string pods_as_csv(std::span<const Pod> pods) {
  std::string csv = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec\n";
  for (const Pod& pod : pods) {
    const Request& request = pod.request;
    csv += fmt::format("{},{},{},{},{},{}\n", csv_text(pod.name), request.cpu.count(),
                       mebibytes(request.memory), request.gpu.count, request.gpu.each.count(),
                       csv_text(model_list(request.models)));
  }
  return csv;
}

std::string jobs_as_csv(std::span<const TimedJob> jobs) {
  std::string csv = "job,timestamp,duration,num_gpus,gang_topology\n";
  for (const TimedJob& job : jobs) {
    const Pod& pod = job.pods.front();
    csv += fmt::format("{},{},{},{},{}\n", csv_text(job.name), job.submitted.count() / 1000,
                       job.duration->count() / 1000, pod.request.gpu.count,
                       csv_text(pod.constraints->scheduling->gang_spec->topology.required_level));
  }
  return csv;
}

std::string nodes_as_yaml(std::span<const Node> nodes) {
  using fmt::arg;
  std::string yaml;
  for (const Node& node : nodes) {
    yaml += fmt::format(kNodeManifest, arg("name", to_json_text(node.name)),
                        arg("inventory_key", names::kInventoryAnnotation),
                        arg("inventory", to_json_text(inventory_of(node))),
                        arg("cpu", node.cpu.count()), arg("memory", mebibytes(node.memory)),
                        arg("gpu_key", names::kGpuResource), arg("gpus", node.gpus.size()));
  }
  return yaml;
}

std::string pods_as_yaml(std::span<const Pod> pods) {
  using fmt::arg;
  std::string yaml;
  for (const Pod& pod : pods) {
    const Request& request = pod.request;
    std::string annotations;
    if (!request.models.empty()) {
      annotations = fmt::format("\n  annotations:\n    {}: {}", names::kModelsAnnotation,
                                to_json_text(model_list(request.models)));
    }
    std::string gpus;
    if (request.gpu.is_share()) {
      gpus = fmt::format(", {}: {}", names::kShareResource, request.gpu.each.count());
    } else if (!request.gpu.is_none()) {
      gpus = fmt::format(", {}: {}", names::kGpuResource, request.gpu.count);
    }
    yaml += fmt::format(kPodManifest, arg("name", to_json_text(pod.name)),
                        arg("annotations", annotations), arg("scheduler", names::kScheduler),
                        arg("cpu", request.cpu.count()), arg("memory", mebibytes(request.memory)),
                        arg("gpus", gpus));
  }
  return yaml;
}

}  // namespace kerf
