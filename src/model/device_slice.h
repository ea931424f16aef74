#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/labels.h"
#include "model/taint.h"

namespace kerf {

// What DRA drivers publish. Every amount is in thousandths of its unit, and never negative.

struct SemanticVersion {
  std::string text;

  bool operator==(const SemanticVersion&) const = default;
};

using DeviceAttribute = std::variant<std::int64_t, bool, std::string, SemanticVersion>;
using DeviceAmounts = std::map<std::string, std::int64_t>;

struct DeviceCapacity {
  std::int64_t amount = 0;
  // The rest says what a share of the device takes. A request is rounded up to a valid amount.
  std::optional<std::int64_t> unasked;  // Absent: all of it.
  std::vector<std::int64_t> valid;      // Ascending.
  std::optional<std::int64_t> least;
  std::optional<std::int64_t> most;
  std::optional<std::int64_t> step;

  bool operator==(const DeviceCapacity&) const = default;
};

// The nodes from which a device can be used. With neither member set, all.
struct Reach {
  std::string node;
  std::optional<std::vector<NodeTerm>> terms;  // Any of these.

  bool operator==(const Reach&) const = default;
};

struct PublishedDevice {
  std::string name;
  // By their names as published: one with no "domain/" in front is in the driver's domain.
  std::map<std::string, DeviceAttribute> attributes;
  std::map<std::string, DeviceCapacity> capacity;
  bool shareable = false;
  std::map<std::string, DeviceAmounts> consumes;  // Of its pool's counters, by their set.
  std::vector<Taint> taints;
  Reach reach;
  bool binds_to_node = false;
  bool needs_attaching = false;  // It has binding conditions.

  bool operator==(const PublishedDevice&) const = default;
};

}  // namespace kerf
