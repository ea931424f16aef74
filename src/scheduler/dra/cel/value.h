#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "scheduler/dra/cel/quantity.h"
#include "scheduler/dra/cel/version.h"

namespace kerf::cel {

// The type of a Value, in the order of its variant. kAny is used only for function parameters.
enum class Kind : std::uint8_t {
  kNull,
  kBool,
  kInt,
  kUint,
  kDouble,
  kString,
  kList,
  kMap,
  kOptional,
  kType,
  kQuantity,
  kVersion,
  kDevicePart,
  kAny,
};

// Returns CEL's name for a type.
std::string_view name_of(Kind kind);

class Value;
struct Map;
using List = std::vector<Value>;

// A string. If `owner` is null, the bytes are static or belong to the device under evaluation.
struct Text {
  std::string_view view;
  std::shared_ptr<const std::string> owner;
};

struct Optional {
  std::shared_ptr<const Value> value;
};

// A reference to one of the nested maps in `device`. The map is built only if an expression needs
// all of it.
struct DevicePart {
  // These stand for `device`, `device.attributes` and `device.attributes[domain]`.
  enum class Level : std::uint8_t { kDevice, kDomains, kNames };

  Level level = Level::kDevice;
  bool of_capacity = false;  // Whether it refers to `device.capacity` and not the attributes.
  Text domain;
};

// A CEL value. It is immutable, and is copied in constant time.
class Value {
 public:
  Value() = default;
  Value(bool value) : data_(value) {}
  Value(std::int64_t value) : data_(value) {}
  Value(std::uint64_t value) : data_(value) {}
  Value(double value) : data_(value) {}
  Value(Text value) : data_(std::move(value)) {}
  Value(Optional value) : data_(std::move(value)) {}
  Value(Kind type) : data_(type) {}
  Value(Quantity value) : data_(value) {}
  Value(Version value) : data_(std::move(value)) {}
  Value(DevicePart value) : data_(std::move(value)) {}
  Value(std::string value);
  Value(List value);
  Value(Map value);
  Value(const char*) = delete;  // A literal would convert to bool.

  Kind kind() const { return static_cast<Kind>(data_.index()); }
  bool is(Kind wanted) const { return kind() == wanted; }

  // REQUIRES, for each accessor: the value has that kind.
  template <typename T>
  const T& as() const {
    return std::get<T>(data_);
  }
  std::string_view text() const { return as<Text>().view; }
  const List& list() const { return *as<std::shared_ptr<const List>>(); }
  const Map& map() const { return *as<std::shared_ptr<const Map>>(); }

  // Returns the steps that reading the value once costs, not counting the contents of its elements.
  std::size_t weight() const;

 private:
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, Text,
               std::shared_ptr<const List>, std::shared_ptr<const Map>, Optional, Kind, Quantity,
               Version, DevicePart>
      data_;
};

struct Map {
  std::vector<std::pair<Value, Value>> entries;  // No two keys are equal.
  bool of_domains = false;                       // If set, an unknown key selects an empty map.
};

inline Value borrowed(std::string_view text) { return Text{.view = text}; }

// Returns `count` bytes of a string from `offset`, without copying them.
inline Value slice_of(const Value& string, std::size_t offset,
                      std::size_t count = std::string_view::npos) {
  return Text{string.text().substr(offset, count), string.as<Text>().owner};
}

inline Value optional_of(Value value) {
  return Optional{std::make_shared<const Value>(std::move(value))};
}

}  // namespace kerf::cel
