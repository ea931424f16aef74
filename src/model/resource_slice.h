#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/shared.h"
#include "model/labels.h"
#include "model/node.h"
#include "model/taint.h"

namespace kerf {

// The driver's side of Dynamic Resource Allocation (DRA): the devices that are published. Every
// amount is in thousandths of its unit, and is never negative.

struct SemanticVersion {
  std::string text;

  bool operator==(const SemanticVersion&) const = default;
};

using DeviceAttribute = std::variant<std::int64_t, bool, std::string, SemanticVersion>;
using DeviceAmounts = std::map<std::string, std::int64_t>;

// The names of the capacities of a GPU that the ledger also accounts for.
inline constexpr std::string_view kComputeCapacity = "milli";
inline constexpr std::string_view kMemoryCapacity = "memory";

struct DeviceCapacity {
  std::int64_t amount = 0;
  // The remaining fields are the request policy of a shareable device. A request is rounded up to a
  // valid amount.
  // Taken if a request names no amount. Absent means the whole capacity.
  std::optional<std::int64_t> default_amount;
  std::vector<std::int64_t> valid_values;  // Ascending.
  std::optional<std::int64_t> min;
  std::optional<std::int64_t> max;
  std::optional<std::int64_t> step;

  bool operator==(const DeviceCapacity&) const = default;
};

// The nodes from which a device can be used. If neither field is set, all nodes can use it.
struct DeviceNodeSelector {
  std::string node;
  std::optional<std::vector<NodeSelectorTerm>> terms;  // A node must match one of the terms.

  bool includes(const Node& one) const {
    return (node.empty() || node == one.name) &&
           (!terms || any_matches(*terms, one.name, one.labels));
  }

  bool operator==(const DeviceNodeSelector&) const = default;
};

// One device of a ResourceSlice.
struct PublishedDevice {
  std::string name;
  // Both maps use the names as published. A name without "domain/" is in the driver's domain.
  std::map<std::string, DeviceAttribute> attributes;
  std::map<std::string, DeviceCapacity> capacity;
  bool shareable = false;
  // What the device consumes of its pool's counters, by counter set.
  std::map<std::string, DeviceAmounts> consumes;
  std::vector<Taint> taints;
  DeviceNodeSelector available_on;
  bool binds_to_node = false;
  bool has_binding_conditions = false;
  // Set if the device is one of its node's GPUs, which the ledger then books.
  std::optional<Gpu> gpu;
  // Allocating the device also uses CPU or memory of the node, which Kerf cannot account for.
  bool takes_node_resources = false;

  bool operator==(const PublishedDevice&) const = default;
};

struct ResourceSlice {
  std::string name;
  std::string driver;
  std::string pool;
  std::int64_t generation = 0;  // Only the slices of a pool's latest generation count.
  std::int64_t slices_in_pool = 1;
  DeviceNodeSelector available_on;
  Shared<std::vector<PublishedDevice>> devices;
  std::map<std::string, DeviceAmounts> counters;  // The shared counters, by counter set.

  bool operator==(const ResourceSlice&) const = default;
};

// Adds a taint to the published devices that it selects. An empty selector field matches any.
struct DeviceTaintRule {
  std::string name;  // "NAME@VERSION", because one rule may be served in several API versions.
  std::string driver;
  std::string pool;
  std::string device;
  std::optional<Taint> taint;  // Absent if the rule keeps no claim from any device.

  bool operator==(const DeviceTaintRule&) const = default;
};

struct DeviceClass {
  std::string name;
  std::vector<std::string> selectors;  // CEL expressions. A device must match all of them.

  bool operator==(const DeviceClass&) const = default;
};

}  // namespace kerf
