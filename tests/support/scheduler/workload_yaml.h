#pragma once

#include <string>

#include <fmt/format.h>

#include "support/scheduler/team_cluster.h"

// Builders of the manifests of workloads. Arguments called `spec` or `metadata` are the contents of
// YAML maps.
namespace kerf::test {

inline std::string AnOwner(const std::string& api_version, const std::string& kind,
                           const std::string& name, const std::string& spec,
                           const std::string& metadata = "", const std::string& status = "") {
  return fmt::format(
      "apiVersion: {}\nkind: {}\nmetadata: {{name: {}, {}}}\nspec: {{{}}}\nstatus: {{{}}}",
      api_version, kind, name, metadata, spec, status);
}

// A pod template, as a YAML map.
inline std::string ATemplate(int gpus, const std::string& spec = "",
                             const std::string& metadata = "") {
  return fmt::format(
      "{{metadata: {{{}}}, spec: {{containers: [{{name: main, resources: {{limits: {{{}}}}}}}], "
      "{}}}}}",
      metadata, gpus > 0 ? fmt::format("nvidia.com/gpu: {}", gpus) : "cpu: 1", spec);
}

inline std::string AnIndexedJob(const std::string& name, int pods, const std::string& metadata = "",
                                const std::string& status = "") {
  return AnOwner(
      "batch/v1", "Job", name,
      fmt::format("completionMode: Indexed, parallelism: {0}, completions: {0}, template: {1}",
                  pods, ATemplate(1, "subdomain: peers")),
      metadata, status);
}

inline PodYaml OfJob(const std::string& job) { return P(job).owned_by("Job", job, "batch/v1"); }

// Each of its groups has a leader and `workers` workers, with one GPU each.
inline std::string ALeaderWorkerSet(const std::string& name, int workers,
                                    const std::string& policy) {
  return AnOwner(
      "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", name,
      fmt::format("startupPolicy: {}, leaderWorkerTemplate: {{size: {}, workerTemplate: {}}}",
                  policy, workers + 1, ATemplate(1)));
}

// The pod "SET-GROUP-INDEX". The index 0 is the leader's.
inline PodYaml OfGroup(const std::string& set, int group, int index) {
  return P(fmt::format("{}-{}-{}", set, group, index))
      .label(fmt::format(
          "leaderworkerset.sigs.k8s.io/name: {}, leaderworkerset.sigs.k8s.io/group-index: "
          "'{}', leaderworkerset.sigs.k8s.io/worker-index: '{}'",
          set, group, index));
}

}  // namespace kerf::test
