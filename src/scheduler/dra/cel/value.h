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

// In the order of Value's alternatives. kAny is only for the parameters of functions.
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

// As CEL spells it.
std::string_view name_of(Kind kind);

class Value;
struct Map;
using List = std::vector<Value>;

// Without an owner, the bytes are those of the device under evaluation, or static.
struct Text {
  std::string_view view;
  std::shared_ptr<const std::string> owner;
};

struct Optional {
  std::shared_ptr<const Value> value;
};

// Stands for one of the maps that `device` consists of, which is built only if it must be.
struct DevicePart {
  enum class Level : std::uint8_t { kDevice, kDomains, kNames };

  Level level = Level::kDevice;
  bool of_capacity = false;
  Text domain;
};

// Immutable, and copied in constant time.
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
  Value(const char*) = delete;  // It would become a bool.

  Kind kind() const { return static_cast<Kind>(data_.index()); }
  bool is(Kind wanted) const { return kind() == wanted; }

  // These require a value of that kind.
  template <typename T>
  const T& as() const {
    return std::get<T>(data_);
  }
  std::string_view text() const { return as<Text>().view; }
  const List& list() const { return *as<std::shared_ptr<const List>>(); }
  const Map& map() const { return *as<std::shared_ptr<const Map>>(); }

  // The steps that it costs to read once, leaving out what its elements hold.
  std::size_t weight() const;

 private:
  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, Text,
               std::shared_ptr<const List>, std::shared_ptr<const Map>, Optional, Kind, Quantity,
               Version, DevicePart>
      data_;
};

struct Map {
  std::vector<std::pair<Value, Value>> entries;  // No two keys are equal.
  bool of_domains = false;                       // An unknown key selects an empty map.
};

inline Value borrowed(std::string_view text) { return Text{.view = text}; }

// `count` bytes of a string from `offset`, without a copy.
inline Value slice_of(const Value& string, std::size_t offset,
                      std::size_t count = std::string_view::npos) {
  return Text{string.text().substr(offset, count), string.as<Text>().owner};
}

inline Value optional_of(Value value) {
  return Optional{std::make_shared<const Value>(std::move(value))};
}

}  // namespace kerf::cel
