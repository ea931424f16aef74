#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include "k8s/fields/selector_codec.h"
#include "model/limits.h"
#include "tools/snapshot/schema.h"
#include "tools/snapshot/value_checks.h"

namespace kerf {

// Reads the JSON that ValueWriter writes, for any type that has a Schema. As with every Json,
// errors are collected in the document, so the caller must check take_problem().
class ValueReader {
 public:
  template <typename T>
  T document(const Json& root) && {
    std::apply([&](auto&... tables) { (read_table(root, tables), ...); }, tables_);
    T value{};
    read_struct(root, value, true);
    return value;
  }

 private:
  template <typename T>
  void read_table(const Json& root, std::vector<T>& table) {
    skipped_root_fields_.push_back(kTableOf<T>);
    for (const Json& item : root[kTableOf<T>].items()) read_in_full(item, table.emplace_back());
  }

  // Reads a value that is either written in full, or given as a position in its table.
  template <typename T>
  void read(const Json& json, T& value) {
    if constexpr (!kTableOf<T>.empty()) {
      if (json.exists() && !json.is_object() && !json.is_list()) {
        const std::vector<T>& table = std::get<std::vector<T>>(tables_);
        const auto position = static_cast<std::size_t>(json.integer(0, 1LL << 32));
        if (position < table.size()) {
          value = table[position];
        } else {
          json.reject(fmt::format("is {}, but {} has no such item.", position, kTableOf<T>));
        }
        return;
      }
    }
    read_in_full(json, value);
  }

  // Returns the position of `name` among T's stored names. An unknown name is rejected.
  template <typename T>
  static std::size_t position_of(const Json& where, std::string_view name) {
    const std::vector<std::string>& names = names_in<T>();
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
    where.reject(fmt::format("is none of {}.", fmt::join(names, ", ")));
    return 0;
  }

  template <typename T>
  void read_struct(const Json& json, T& value, bool is_root = false) {
    const auto members = Schema<T>::members_of(value);
    for (const auto& field : json.fields()) {
      if (is_root && std::ranges::count(skipped_root_fields_, field.first) > 0) continue;
      const std::size_t position = position_of<T>(field.second, field.first);
      std::size_t next = 0;
      const auto read_if_named = [&](auto& member) {
        if (next++ == position) read(field.second, member);
      };
      std::apply([&](auto&... member) { (read_if_named(member), ...); }, members);
    }
    if constexpr (requires { check_value(json, value); }) check_value(json, value);
  }

  template <typename... Kinds>
  void read_in_full(const Json& json, std::variant<Kinds...>& value) {
    const auto fields = json.fields();
    if (fields.size() != 1) {
      json.reject("should have one field, which names its kind.");
      return;
    }
    const Json inner = fields.front().second;
    const std::size_t position = position_of<std::variant<Kinds...>>(inner, fields.front().first);
    std::size_t next = 0;
    const auto read_if_named = [&]<typename Kind>(std::type_identity<Kind> /*kind*/) {
      if (next++ == position) read(inner, value.template emplace<Kind>());
    };
    (read_if_named(std::type_identity<Kinds>()), ...);
  }

  // An integer attribute comes from a DRA driver and may have any value, so the range checks for
  // the engine's own numbers do not apply.
  void read_in_full(const Json& json, DeviceAttribute& value) {
    using Limits = std::numeric_limits<std::int64_t>;
    if (json["int"].exists()) {
      value = json["int"].integer(Limits::min(), Limits::max());
    } else {
      read_in_full<std::int64_t, bool, std::string, SemanticVersion>(json, value);
    }
  }

  template <typename Key, typename Value>
  void read_in_full(const Json& json, std::map<Key, Value>& map) {
    if constexpr (std::is_same_v<Key, std::string>) {
      for (const auto& [key, value] : json.fields()) read(value, map[std::string(key)]);
    } else {
      for (const Json& item : json.items()) {
        const std::vector<Json> pair = item.items();
        if (pair.size() != 2) {
          item.reject("should be a list of a key and a value.");
          return;
        }
        Key key;
        read(pair.front(), key);
        read(pair.back(), map[key]);
      }
    }
  }

  template <typename T>
  void read_in_full(const Json& json, std::vector<T>& list) {
    const std::vector<Json> items = json.items();
    if (items.size() > kMaxPods) {
      json.reject(fmt::format("has over {} items.", kMaxPods));
      return;
    }
    list.resize(items.size());
    for (std::size_t i = 0; i < items.size(); ++i) read(items[i], list[i]);
  }

  template <typename T>
  void read_in_full(const Json& json, std::optional<T>& value) {
    if (json.exists()) {
      read(json, value.emplace());
    } else {
      value.reset();
    }
  }

  template <typename T>
  void read_in_full(const Json& json, Shared<T>& value) {
    T inner;
    read(json, inner);
    value = Shared(std::move(inner));
  }

  template <typename Unit>
  void read_in_full(const Json& json, Amount<Unit>& value) {
    using T = Amount<Unit>;
    const std::int64_t most = std::is_same_v<T, MilliCpu> ? kMaxCpu.count()
                              : std::is_same_v<T, Bytes>  ? std::numeric_limits<std::int64_t>::max()
                                                          : 1LL << 52;
    value = T(json.integer(0, most));
  }

  template <typename T>
  void read_in_full(const Json& json, T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      value = json.text();
    } else if constexpr (std::is_same_v<T, bool>) {
      value = json.boolean();
    } else if constexpr (std::is_same_v<T, std::uint64_t>) {
      if (const auto number = parse_unsigned(json.text())) {
        value = *number;
      } else {
        json.reject("is not a whole number of 0 or more.");
      }
    } else if constexpr (std::is_integral_v<T>) {
      const T least = sizeof(T) < sizeof(std::int64_t) ? std::numeric_limits<T>::min() : -100;
      value = static_cast<T>(json.integer(least, std::numeric_limits<T>::max()));
    } else if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(position_of<T>(json, json.text()));
    } else if constexpr (std::is_same_v<T, PodId>) {
      value = PodId(static_cast<std::size_t>(json.integer(0, 1LL << 52)));
    } else if constexpr (std::is_same_v<T, GpuPool>) {
      value = GpuPool::from_stored_form(json.text());
    } else if constexpr (std::is_same_v<T, Labels>) {
      value = decode_labels(json);
    } else {
      read_struct(json, value);
    }
  }

  Tables tables_;
  // The fields of the root object that are not members of the value.
  std::vector<std::string_view> skipped_root_fields_{"format", "version"};
};

}  // namespace kerf
