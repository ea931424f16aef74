#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "k8s/json/json.h"
#include "model/pod_group.h"

namespace kerf {

// The pods that a workload makes from one template.
struct PodSet {
  std::string role;
  // The value of the shape's `role_label` on these pods. If absent, any pod that no other set
  // claims belongs to this one.
  std::optional<std::string> label_value;
  int count = 0;
  std::optional<int> minimum;  // How many of them are needed to start. Absent means all.
  Json pod_template;           // Absent if the object has none.
  bool is_staged = false;      // Some of these pods are created only once other pods run.
  // The sets of one phase are one gang. A later phase begins when an earlier one has finished.
  int phase = 0;
  std::string required_level;  // If set, it replaces the shape's for the gang of this phase.
  TopologyRules topology;      // The rules for these pods alone.
  int first_index = 0;         // The index in the rank label of the first of these pods.
  // If not zero, the pods come from Jobs of this size, each of which numbers its pods from the
  // start. The shape's `job_index_label` numbers the Jobs.
  int pods_per_job = 0;
  std::string subgroup;  // If set, these pods are a part of this one of the shape's subgroups.
};

// What an adapter reads from one object: which pods it makes, and how they depend on each other.
struct WorkloadShape {
  std::vector<PodSet> pod_sets;
  std::string role_label;
  bool is_a_gang = false;      // Whether the pods are a gang without anyone asking for one.
  std::optional<int> minimum;  // If set, it replaces the minimums of the pod sets.
  // The workload is `copies` gangs, each with all pod sets. These labels tell the gangs apart, and
  // the first has their numbers.
  std::vector<std::string> copy_labels;
  int copies = 1;
  TopologyRules topology;
  std::vector<Subgroup> subgroups;  // The parts of the gang that have topology rules of their own.
  std::string job_index_label;
  bool may_start_in_part = false;  // This and the next are as in GangSpec.
  bool survives_losses = false;
  std::optional<PodCount> pod_count;
  bool is_winding_down = false;  // It creates no more pods, because it is suspended or finishing.
  bool eviction_counts_as_failure = false;  // Enough evictions would make the workload fail.
  // The queue and the priority class that the object's own spec names.
  std::string queue;
  std::string priority_class;
  std::string warning;  // A sentence, if the object asks for something that Kerf does not honour.
  std::deque<JsonDocument> documents;  // They own the templates that the adapter has made up.
};

// A kind of object that owns pods, directly or through other kinds. To add one, write its adapter
// in this folder, list it in workload_kinds.cpp, and grant the chart's roles its resource.
struct WorkloadKind {
  std::string api_version;
  std::string kind;
  std::string resource;
  // The adapter. It is empty for a kind that only passes its labels and annotations on.
  std::function<WorkloadShape(const Json& object)> read;

  // A pod with this label belongs to the object that the label names, whoever owns the pod.
  std::string name_label;
  bool delegates = false;     // An object that this one creates decides which pods are a gang.
  bool runs_many = false;     // Each object that this one creates is a workload of its own.
  bool is_a_service = false;  // It keeps making new pods, so its age says nothing about theirs.

  std::string group() const { return api_version.substr(0, api_version.find('/')); }
  std::string path() const { return "/apis/" + api_version + '/' + resource; }
};

// Reads a number of pods, which is `if_absent` if the field is.
int read_pod_count(const Json& value, int if_absent);

// The pods of the Job with this spec that run at the same time.
PodSet read_job_pods(const Json& spec);

// The adapters, each in the file of its kinds.
std::vector<WorkloadKind> apps_kinds();
std::vector<WorkloadKind> batch_kinds();
std::vector<WorkloadKind> grove_kinds();
std::vector<WorkloadKind> jobset_kinds();
std::vector<WorkloadKind> kubeflow_kinds();
std::vector<WorkloadKind> leaderworkerset_kinds();
std::vector<WorkloadKind> ray_kinds();
std::vector<WorkloadKind> spark_kinds();
std::vector<WorkloadKind> volcano_job_kinds();

}  // namespace kerf
