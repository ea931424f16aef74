#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "k8s/objects/pod_codec.h"
#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {

// What the labels and annotations of an owner say for its pods. A pod's own come first.
struct InheritedSettings {
  std::string queue;
  std::string foreign_queue;  // The queue that another system's label or field names.
  std::string gang;           // "namespace/name", from the label kerf.dev/gang.
  std::optional<bool> wants_a_gang;
  GangSpec gang_spec;
  std::optional<Millis> run_time;
  std::optional<bool> movable;
  std::optional<Preemptibility> preemptibility;
  GpuChoice gpu_choice;
  std::string priority_class;
  std::string cpu_burst;
  std::optional<Millis> notice;
  std::optional<Millis> checkpointed_at;
  std::string problem;  // A sentence for the user, if one of the values is invalid.

  // Fills in what these settings leave open from those of an owner further out.
  void inherit(const InheritedSettings& outer);
  // Applies `gpu_choice` to the request of a pod, except where the pod has a value of its own.
  void apply_gpu_choice(const ExplicitSettings& own, Request& request) const;
  bool operator==(const InheritedSettings&) const = default;
};

// An object that owns pods, reduced to what scheduling needs.
struct Owner {
  // Assigns pods to a role and a phase; see PodSet.
  struct Role {
    std::string name;
    std::optional<std::string> label_value;
    int phase = 0;
    int first_index = 0;
    int pods_per_job = 0;
    // Its first rank follows those of the earlier roles of its phase that request GPUs.
    RoleTopology topology;

    bool operator==(const Role&) const = default;
  };

  const WorkloadKind* kind = nullptr;
  std::string name_space;
  OwnerRef ref;
  OwnerRef controller;  // Empty if it has none.
  Millis created;
  InheritedSettings settings;

  bool is_a_gang = false;
  std::string role_label;
  std::vector<std::string> copy_labels;
  std::string job_index_label;
  std::vector<Role> roles;
  // What the pods of each phase need if they are a gang. A phase of one pod has no entry.
  std::map<int, PodGroup> groups;
  std::optional<PodCount> pod_count;
  bool is_winding_down = false;
  bool eviction_counts_as_failure = false;

  // Each of the next three is true if it holds for any of the owner's pod templates.
  bool requests_gpus = false;
  bool requests_gpus_as_only_kerf_can = false;  // As a share, or in another system's terms.
  bool names_a_gang = false;
  std::string
      warning;  // A sentence, if Kerf cannot tell which pods it has, or cannot honour a field.

  // Returns null if the pod is in none of its pod sets.
  const Role* role_of(const Labels& pod) const;
  bool operator==(const Owner&) const = default;
};

// Decodes an owner. It leaves no problem in the object's document.
Owner decode_owner(const WorkloadKind& kind, const Json& object);

}  // namespace kerf
