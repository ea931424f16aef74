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

// What DRA drivers publish. Every amount is in thousandths of its unit, and never negative.

struct SemanticVersion {
  std::string text;

  bool operator==(const SemanticVersion&) const = default;
};

using DeviceAttribute = std::variant<std::int64_t, bool, std::string, SemanticVersion>;
using DeviceAmounts = std::map<std::string, std::int64_t>;

// The capacities of a GPU that the ledger accounts for too.
inline constexpr std::string_view kComputeCapacity = "milli";
inline constexpr std::string_view kMemoryCapacity = "memory";

struct DeviceCapacity {
  std::int64_t amount = 0;
  // The rest says what a share of the device takes. A request is rounded up to a valid amount.
  std::optional<std::int64_t> default_amount;  // Absent: all of it.
  std::vector<std::int64_t> valid_values;      // Ascending.
  std::optional<std::int64_t> min;
  std::optional<std::int64_t> max;
  std::optional<std::int64_t> step;

  bool operator==(const DeviceCapacity&) const = default;
};

// The nodes from which a device can be used. With neither member set, all.
struct DeviceNodeSelector {
  std::string node;
  std::optional<std::vector<NodeSelectorTerm>> terms;  // Any of these.

  bool includes(const Node& one) const {
    return (node.empty() || node == one.name) &&
           (!terms || any_matches(*terms, one.name, one.labels));
  }

  bool operator==(const DeviceNodeSelector&) const = default;
};

struct PublishedDevice {
  std::string name;
  // By their names as published: one with no "domain/" in front is in the driver's domain.
  std::map<std::string, DeviceAttribute> attributes;
  std::map<std::string, DeviceCapacity> capacity;
  bool shareable = false;
  std::map<std::string, DeviceAmounts> consumes;  // Of its pool's counters, by their set.
  std::vector<Taint> taints;
  DeviceNodeSelector available_on;
  bool binds_to_node = false;
  bool has_binding_conditions = false;  // It has binding conditions.
  std::optional<Gpu> gpu;               // If it is one of its node's, which the ledger then books.
  // Allocating it also uses CPU or memory of the node, which Kerf cannot account for.
  bool takes_node_resources = false;

  bool operator==(const PublishedDevice&) const = default;
};

struct ResourceSlice {
  std::string name;
  std::string driver;
  std::string pool;
  std::int64_t generation = 0;  // Only the slices of a pool's latest count.
  std::int64_t slices_in_pool = 1;
  DeviceNodeSelector available_on;
  Shared<std::vector<PublishedDevice>> devices;
  std::map<std::string, DeviceAmounts> counters;  // By their set.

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
  std::vector<std::string> selectors;  // In CEL. A device must pass all.

  bool operator==(const DeviceClass&) const = default;
};

}  // namespace kerf
