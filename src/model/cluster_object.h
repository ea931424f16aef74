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
#include "model/maintenance_window.h"
#include "model/node_group.h"
#include "model/pod_group.h"
#include "model/queue.h"
#include "model/resource_claim.h"
#include "model/topology.h"

namespace kerf {

// The objects besides nodes and pods that scheduling depends on, reduced to the fields that the
// engine reads. Each has a `name` that is unique among its kind, which is "namespace/name" for a
// namespaced kind.

struct Namespace {
  std::string name;
  Labels labels;
  std::string queue;  // The queue of the namespace's pods that name no queue.

  bool operator==(const Namespace&) const = default;
};

// What a PersistentVolumeClaim requests, or what a PersistentVolume offers.
struct StorageSpec {
  std::string storage_class;
  std::string attributes_class;
  bool block = false;
  Bytes size;
  std::vector<std::string> access_modes;  // Sorted.

  bool operator==(const StorageSpec&) const = default;
};

// A PersistentVolumeClaim.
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
  bool unusable = false;  // The claim has lost its volume, or is being deleted.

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
  // One entry for each zone or region label of the volume. A node must match a term of every entry.
  std::vector<std::vector<NodeSelectorTerm>> zones;
  std::string driver;
  std::string id;

  bool operator==(const PersistentVolume&) const = default;
};

struct StorageClass {
  std::string name;
  std::string provisioner;  // Empty if the class provisions no volumes.
  bool waits_for_first_consumer = false;
  std::vector<NodeSelectorTerm> nodes;  // The allowed topologies. Empty means all nodes.

  bool operator==(const StorageClass&) const = default;
};

struct CsiDriver {
  std::string name;
  bool reports_capacity = false;
  // Whether the driver's volumes rule out nodes whose CsiNode does not list it.
  bool must_be_installed = false;

  bool operator==(const CsiDriver&) const = default;
};

// A CSIStorageCapacity.
struct StorageCapacity {
  std::string name;
  std::string storage_class;
  Bytes largest_volume;
  std::optional<LabelSelector> nodes;  // The nodes that can reach the storage. Absent means none.

  bool operator==(const StorageCapacity&) const = default;
};

struct CsiNode {
  std::string name;  // The name of the node.
  // How many volumes each driver can attach to the node.
  std::map<std::string, std::int64_t> by_driver;
  std::vector<std::string> drivers;  // All drivers installed on the node, with or without a limit.

  bool operator==(const CsiNode&) const = default;
};

// A volume that is attached to a node, perhaps still after its pod has gone.
struct VolumeAttachment {
  std::string name;
  std::string node;
  std::string volume;

  bool operator==(const VolumeAttachment&) const = default;
};

// A PodDisruptionBudget. `allowed` is the number of evictions that it currently allows.
struct DisruptionBudget {
  std::string name;
  std::optional<LabelSelector> pods;  // The pods that the budget covers. Absent means none.
  std::int64_t allowed = 0;

  bool operator==(const DisruptionBudget&) const = default;
};

using ClusterObject =
    std::variant<Namespace, VolumeClaim, PersistentVolume, StorageClass, CsiDriver, StorageCapacity,
                 CsiNode, VolumeAttachment, Queue, PodGroup, DisruptionBudget, NodeLoad,
                 ResourceSlice, DeviceClass, ResourceClaim, ResourceClaimTemplate, DeviceTaintRule,
                 TopologySpec, HyperNode, MaintenanceWindow, NodeGroup, NodeHold>;

}  // namespace kerf
