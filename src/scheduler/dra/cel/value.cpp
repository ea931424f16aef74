#include "scheduler/dra/cel/value.h"

#include <array>

#include "scheduler/dra/cel/budget.h"

namespace kerf::cel {

std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 14> kNames{
      "null_type", "bool",          "int",  "uint",     "double", "string", "list",
      "map",       "optional_type", "type", "quantity", "semver", "map",    "dyn"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Value::Value(std::string value) {
  auto owner = std::make_shared<const std::string>(std::move(value));
  const std::string_view view = *owner;
  data_ = Text{view, std::move(owner)};
}

Value::Value(List value) : data_(std::make_shared<const List>(std::move(value))) {}

Value::Value(Map value) : data_(std::make_shared<const Map>(std::move(value))) {}

std::size_t Value::weight() const {
  switch (kind()) {
    case Kind::kString:
      return text().size() / kBytesPerStep;
    case Kind::kList:
      return list().size();
    case Kind::kMap:
      return map().entries.size();
    case Kind::kVersion:
      return as<Version>().size();
    default:
      return 0;
  }
}

}  // namespace kerf::cel
