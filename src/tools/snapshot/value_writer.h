#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "k8s/json/json_text.h"
#include "tools/snapshot/pseudonyms.h"
#include "tools/snapshot/schema.h"

namespace kerf {

// Writes any type that has a Schema as JSON, and leaves out members that have their default value.
// It appends straight to a string and builds no tree, because a snapshot can be very large. A
// writer is used once.
class ValueWriter {
 public:
  // With `pseudonyms`, names are replaced as they are written.
  explicit ValueWriter(Pseudonyms* pseudonyms = nullptr) : pseudonyms_(pseudonyms) {}

  // Writes `value` as an object on one line. `head` is the text of some fields that come first.
  template <typename T>
  std::string line(const T& value, std::string_view head) && {
    write_struct(value, head);
    return std::move(text_ += '\n');
  }

  // Writes `value` as an object that starts with the fields in `head`. Shared values go into tables
  // at the end (see kTableOf), and each item of a top-level list gets a line of its own.
  template <typename T>
  std::string document(const T& value, std::string_view head) && {
    is_a_document_ = true;
    write_struct(value, head);
    text_.pop_back();
    for (const auto& [name, table] : tables_) {
      text_ += fmt::format(",\n\"{}\":[{}]", name, table.text);
    }
    return std::move(text_ += "}\n");
  }

 private:
  struct Table {
    absl::flat_hash_map<std::string, std::size_t> positions;
    std::string text;
  };

  template <typename T>
  static bool is_default(const T& value, const T& fallback) {
    if constexpr (kIsA<T, std::vector>) {
      return value.empty() && fallback.empty();
    } else if constexpr (std::equality_comparable<T>) {
      return value == fallback;
    }
    return false;
  }

  void separate() {
    if (text_.back() != '{' && text_.back() != '[') text_ += ',';
  }

  template <typename T>
  void write_field(std::string_view name, const T& value) {
    separate();
    text_.append("\"").append(name).append("\":");
    const auto outer = std::tuple(field_, pseudonyms_, in_selector_);
    field_ = name;
    if (pseudonyms_ != nullptr && Pseudonyms::is_public_field(name)) pseudonyms_ = nullptr;
    in_selector_ |= Pseudonyms::is_selector_field(name);
    ++depth_;
    write(value);
    --depth_;
    std::tie(field_, pseudonyms_, in_selector_) = outer;
  }

  template <typename T>
  void write_struct(const T& value, std::string_view head = {}) {
    static const T fallback{};
    // Settings are written in full, because a later release may have other defaults.
    constexpr bool kWritesAll = std::is_same_v<T, EngineOptions>;
    const auto members = Schema<T>::members_of(value);
    const auto defaults = Schema<T>::members_of(fallback);
    text_.append("{").append(head);
    const auto write_member = [&](std::size_t position, const auto& member, const auto& usual) {
      if (kWritesAll || !is_default(member, usual)) write_field(names_in<T>()[position], member);
    };
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (write_member(I, std::get<I>(members), std::get<I>(defaults)), ...);
    }(std::make_index_sequence<std::tuple_size_v<decltype(members)>>());
    text_ += '}';
  }

  // A map with string keys becomes an object, and any other map a list of pairs.
  template <typename Range>
  void write_items(const Range& items) {
    using Item = typename Range::value_type;
    constexpr bool kHasNames = requires(Item item) { item.first.c_str(); };
    text_ += kHasNames ? '{' : '[';
    for (const Item& item : items) {
      separate();
      if (is_a_document_ && depth_ == 1) text_ += '\n';
      if constexpr (kIsA<Item, std::pair>) {
        text_ += kHasNames ? "" : "[";
        write(item.first);
        text_ += kHasNames ? ':' : ',';
        write(item.second);
        text_ += kHasNames ? "" : "]";
      } else {
        write(item);
      }
    }
    text_ += kHasNames ? '}' : ']';
  }

  // Writes a value, or in a document its position in a table if its type has one.
  template <typename T>
  void write(const T& value) {
    const std::size_t start = text_.size();
    write_in_full(value);
    if (kTableOf<T>.empty() || !is_a_document_) return;
    Table& table = tables_[kTableOf<T>];
    const auto [entry, is_new] =
        table.positions.try_emplace(text_.substr(start), table.positions.size());
    if (is_new) table.text += (table.text.empty() ? "\n" : ",\n") + entry->first;
    text_.replace(start, std::string::npos, std::to_string(entry->second));
  }

  std::string pseudonymised(const std::string& text) {
    if (pseudonyms_ == nullptr) return text;
    return in_selector_ ? pseudonyms_->replace_uuids(text) : pseudonyms_->replace(field_, text);
  }

  template <typename T>
  void write_in_full(const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      text_ += json_string(pseudonymised(value));
    } else if constexpr (std::is_same_v<T, std::uint64_t>) {
      // Other programs read JSON numbers as doubles, so a number beyond 53 bits is written as a
      // string.
      text_ += value >> 53 == 0 ? std::to_string(value) : json_string(std::to_string(value));
    } else if constexpr (std::is_integral_v<T>) {
      text_ += fmt::to_string(value);
    } else if constexpr (std::is_enum_v<T>) {
      text_ += json_string(names_in<T>().at(static_cast<std::size_t>(value)));
    } else if constexpr (kIsA<T, Amount>) {
      write(value.count());
    } else if constexpr (kIsA<T, Id>) {
      write(value.index());
    } else if constexpr (kIsA<T, Shared>) {
      write(*value);
    } else if constexpr (kIsA<T, std::optional>) {
      if (value) {
        write(*value);
      } else {
        text_ += "null";
      }
    } else if constexpr (kIsA<T, std::variant>) {
      text_ += '{';
      std::visit([&](const auto& one) { write_field(names_in<T>().at(value.index()), one); },
                 value);
      text_ += '}';
    } else if constexpr (std::is_same_v<T, GpuPool>) {
      write(value.stored_form());
    } else if constexpr (std::is_same_v<T, Labels>) {
      write_items(value.entries());
    } else if constexpr (kIsA<T, std::vector> || kIsA<T, std::map>) {
      write_items(value);
    } else {
      write_struct(value);
    }
  }

  Pseudonyms* pseudonyms_;
  std::string text_;
  std::string_view field_;
  bool in_selector_ = false;
  int depth_ = 0;
  bool is_a_document_ = false;
  std::map<std::string_view, Table> tables_;
};

}  // namespace kerf
