// The kinds of Kubeflow's training operator and MPI operator, and its Notebooks.

#include <algorithm>
#include <functional>

#include <absl/strings/ascii.h>

#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {
namespace {

WorkloadShape read_replica_specs(const char* field, const Json& object) {
  const Json run_policy = object["spec"]["runPolicy"];
  const Json scheduling = run_policy["schedulingPolicy"];
  WorkloadShape shape{.role_label = "training.kubeflow.org/replica-type",
                      .is_a_gang = true,
                      .is_winding_down = run_policy["suspend"].boolean(),
                      .queue = scheduling["queue"].text(),
                      .priority_class = scheduling["priorityClass"].text()};
  std::int64_t all_succeeded = 0;
  for (const auto& [type, replicas] : object["spec"][field].fields()) {
    const std::string role = absl::AsciiStrToLower(std::string(type));
    const int count = read_pod_count(replicas["replicas"], 1);
    const int succeeded = read_pod_count(object["status"]["replicaStatuses"][type]["succeeded"], 0);
    all_succeeded += succeeded;
    shape.pod_sets.push_back(
        {role, role, count, std::max(count - succeeded, 0), replicas["template"]});
  }
  if (scheduling["minAvailable"].exists()) {
    shape.minimum = static_cast<int>(
        std::max<std::int64_t>(read_pod_count(scheduling["minAvailable"], 0) - all_succeeded, 0));
  }
  return shape;
}

// The minReplicas of an elastic job counts its workers, as the operator's autoscaler does.
WorkloadShape read_pytorch_job(const Json& object) {
  WorkloadShape shape = read_replica_specs("pytorchReplicaSpecs", object);
  const Json elastic = object["spec"]["elasticPolicy"];
  for (PodSet& pods : shape.pod_sets) {
    if (pods.role != "worker") continue;
    pods.minimum = std::min(*pods.minimum, read_pod_count(elastic["minReplicas"], pods.count));
  }
  return shape;
}

// TensorFlow's workers can train with a parameter server while others are missing, and nothing
// waits for its evaluator.
WorkloadShape read_tf_job(const Json& object) {
  WorkloadShape shape = read_replica_specs("tfReplicaSpecs", object);
  shape.may_start_in_part = true;
  shape.survives_losses = object["spec"]["enableDynamicWorker"].boolean();
  for (PodSet& pods : shape.pod_sets) {
    if (pods.role == "evaluator") pods.minimum = 0;
    if (pods.role == "worker" && shape.survives_losses) pods.minimum = std::min(*pods.minimum, 1);
  }
  return shape;
}

WorkloadShape read_mpi_job(const char* role_label, const Json& object) {
  WorkloadShape shape = read_replica_specs("mpiReplicaSpecs", object);
  shape.role_label = role_label;
  for (PodSet& pods : shape.pod_sets) {
    // Unlike the other kinds, an MPIJob has no workers by default.
    if (pods.role == "worker" &&
        !object["spec"]["mpiReplicaSpecs"]["Worker"]["replicas"].exists()) {
      pods.count = 0;
    }
    pods.is_staged = pods.role == "launcher" &&
                     object["spec"]["launcherCreationPolicy"].text() == "WaitForWorkersReady";
  }
  return shape;
}

}  // namespace

std::vector<WorkloadKind> kubeflow_kinds() {
  const std::string v1 = "kubeflow.org/v1";
  return {
      {v1, "PyTorchJob", "pytorchjobs", read_pytorch_job},
      {v1, "PaddleJob", "paddlejobs", std::bind_front(read_replica_specs, "paddleReplicaSpecs")},
      {v1, "TFJob", "tfjobs", read_tf_job},
      {v1, "XGBoostJob", "xgboostjobs", std::bind_front(read_replica_specs, "xgbReplicaSpecs")},
      {v1, "JAXJob", "jaxjobs", std::bind_front(read_replica_specs, "jaxReplicaSpecs")},
      {v1, "MPIJob", "mpijobs",
       std::bind_front(read_mpi_job, "training.kubeflow.org/replica-type")},
      {"kubeflow.org/v2beta1", "MPIJob", "mpijobs",
       std::bind_front(read_mpi_job, "training.kubeflow.org/job-role")},
      {.api_version = v1, .kind = "Notebook", .resource = "notebooks", .is_a_service = true}};
}

}  // namespace kerf
