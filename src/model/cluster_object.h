#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/units.h"
#include "model/labels.h"
#include "model/load.h"
#include "model/queue.h"
#include "model/resource_claim.h"
#include "model/scheduling_policy.h"

namespace kerf {

// The objects besides nodes and pods that constraints refer to. Each has a `name` that is unique
// among its kind: "namespace/name" where it has a namespace.

struct Namespace {
  std::string name;
  Labels labels;
  std::string queue;  // Of its pods that name none.

  bool operator==(const Namespace&) const = default;
};

// What a claim asks for, and a volume offers.
struct StorageSpec {
  std::string storage_class;
  std::string attributes_class;
  bool block = false;
  Bytes size;
  std::vector<std::string> access_modes;  // Sorted.

  bool operator==(const StorageSpec&) const = default;
};

struct VolumeClaim {
  std::string name;
  std::string uid;
  std::string version;
  std::string owner_uid;
  StorageSpec spec;
  LabelSelector volume_selector;
  std::string volume;
  bool bound = false;
  std::string selected_node;
  bool one_pod_only = false;
  bool unusable = false;  // It has lost its volume, or is being deleted.

  bool operator==(const VolumeClaim&) const = default;
};

struct PersistentVolume {
  std::string name;
  std::string version;
  Labels labels;
  StorageSpec spec;
  std::string claim;
  std::string claim_uid;
  bool available = false;
  std::optional<std::vector<NodeSelectorTerm>> nodes;
  // For each label that places it in a zone or region, the labels by which a node may say the same.
  std::vector<std::vector<NodeSelectorTerm>> zones;
  std::string driver;
  std::string id;

  bool operator==(const PersistentVolume&) const = default;
};

struct StorageClass {
  std::string name;
  std::string provisioner;  // Empty if it provisions nothing.
  bool waits_for_first_consumer = false;
  std::vector<NodeSelectorTerm> nodes;  // Empty: all.

  bool operator==(const StorageClass&) const = default;
};

struct CsiDriver {
  std::string name;
  bool reports_capacity = false;
  bool must_be_installed = false;  // Its volumes rule out the nodes that do not list it.

  bool operator==(const CsiDriver&) const = default;
};

struct StorageCapacity {
  std::string name;
  std::string storage_class;
  Bytes largest_volume;
  std::optional<LabelSelector> nodes;  // Absent: none.

  bool operator==(const StorageCapacity&) const = default;
};

struct CsiNode {
  std::string name;  // The node's.
  std::map<std::string, std::int64_t> by_driver;
  std::vector<std::string> drivers;  // All that are installed on the node, with or without a limit.

  bool operator==(const CsiNode&) const = default;
};

// A volume that is attached to a node, perhaps still after its pod has gone.
struct VolumeAttachment {
  std::string name;
  std::string node;
  std::string volume;

  bool operator==(const VolumeAttachment&) const = default;
};

// A gang's rules, where an object of their own gives them.
struct PodGroup {
  std::string name;  // "namespace/name@SYSTEM", as several systems have this kind.
  GangSpec spec;
  std::string problem;  // A sentence, if it cannot be honoured.

  bool operator==(const PodGroup&) const = default;
};

struct DisruptionBudget {
  std::string name;
  std::optional<LabelSelector> pods;  // Absent: none.
  std::int64_t allowed = 0;

  bool operator==(const DisruptionBudget&) const = default;
};

using ClusterObject =
    std::variant<Namespace, VolumeClaim, PersistentVolume, StorageClass, CsiDriver, StorageCapacity,
                 CsiNode, VolumeAttachment, Queue, PodGroup, DisruptionBudget, NodeLoad,
                 ResourceSlice, DeviceClass, ResourceClaim, ResourceClaimTemplate, DeviceTaintRule>;

}  // namespace kerf
