#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

namespace kerf::test {

// The manifest of a node with Kerf's agent, in the zone "east". Its GPUs are L4s with these UUIDs,
// and each is offered whole, by its model and in shares. `whole` and `by_model` are the kubelet's
// counts, and `faulty` is the UUID of an unhealthy GPU.
inline std::string AgentNode(const std::string& name, const std::vector<std::string>& uuids,
                             int whole, int by_model = 0, const std::string& faulty = "",
                             int cores = 16) {
  std::vector<std::string> gpus;
  gpus.reserve(uuids.size());
  for (const std::string& uuid : uuids) {
    gpus.push_back(fmt::format(
        R"({{"uuid":"{}","product":"NVIDIA L4","memoryMiB":16000,"healthy":{},"resources":)"
        R"(["nvidia.com/gpu","nvidia.com/gpu-l4","kerf.dev/gpu-milli"]}})",
        uuid, uuid != faulty));
  }
  return fmt::format(
      "kind: Node\nmetadata: {{name: {0}, labels: {{kubernetes.io/hostname: {0}, zone: east}}, "
      "annotations: {{kerf.dev/inventory: '{{\"version\":1,\"holders\":{{}},\"gpus\":[{1}]}}'}}}}\n"
      "status: {{allocatable: {{cpu: {2}, memory: 64Gi, nvidia.com/gpu: {3}, nvidia.com/gpu-l4: "
      "{4}, kerf.dev/gpu-milli: {5}}}}}",
      name, fmt::join(gpus, ","), cores, whole, by_model, 1000 * uuids.size());
}

// The manifest of a reservation for the pods with the label `app: OWNER`.
inline std::string ReservationFor(const std::string& owner, const std::string& name,
                                  const std::string& limits, const std::string& spec = "",
                                  const std::string& labels = "") {
  return fmt::format(
      "apiVersion: kerf.dev/v1alpha1\nkind: Reservation\nmetadata: {{name: {}}}\n"
      "spec: {{owners: [{{labelSelector: {{matchLabels: {{app: {}}}}}}}], template: {{metadata: "
      "{{labels: {{{}}}}}, spec: {{containers: [{{name: main, resources: {{limits: "
      "{{{}}}}}}}]}}}}, "
      "{}}}",
      name, owner, labels, limits, spec);
}

}  // namespace kerf::test
