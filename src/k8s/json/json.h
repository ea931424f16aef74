#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace kerf {

inline constexpr std::size_t kMaxNesting = 128;

struct JsonProblem;
struct JsonStorage;

// A read-only view of a value in a JsonDocument, or of its absence. Every Kubernetes object is
// decoded through this type. A view is valid until its document parses another text.
//
// Reading never fails. An absent or null value reads as empty. A value of the wrong type also reads
// as empty, and is recorded as a problem. A decoder therefore needs no error handling and gets all
// that it can from an invalid object. Its caller checks take_problem() at the end.
class Json {
 public:
  // Returns a field of this object. REQUIRES: `key` outlives the result.
  Json operator[](std::string_view key) const;

  bool exists() const { return exists_; }
  bool is_list() const;
  bool is_object() const;

  std::vector<Json> items() const;
  std::vector<std::pair<std::string_view, Json>> fields() const;

  std::vector<std::string> texts() const;  // Returns the text() of each item of a list.

  std::string dump() const;  // Returns this value as JSON text.

  // These functions convert between scalar types, because YAML leaves a scalar's type open.
  std::string text() const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  bool boolean(bool if_absent = false) const;

  // Records a problem with this value, unless the document already has one. `cause` is worded to
  // follow the value's path in a sentence, as in "is missing."
  void reject(std::string cause) const;
  // Works like reject(), and quotes the value first: `is "-1", ` is followed by `cause`.
  void reject_value(std::string_view cause) const;
  void reject_repeated_keys() const;
  void reject_keys_other_than(const std::vector<std::string_view>& known) const;

  // Returns and clears the recorded problem. Its message starts with the path from this value.
  std::optional<JsonProblem> take_problem() const;

  // Returns the line of this value in `source`, the text that was parsed. For an absent value,
  // returns the line of its nearest parent. This walks the whole document, so use it only for
  // messages.
  std::size_t line_in(std::string_view source) const;

 private:
  friend struct JsonStorage;

  JsonStorage* storage_ = nullptr;
  std::array<std::uintptr_t, 2> element_{};  // A simdjson element, without including its header.
  bool exists_ = false;
  std::string_view missing_key_;  // For an absent value, the key that `element_` lacks.
};

struct JsonProblem {
  Json where;
  std::string message;  // Such as `spec.priority is "high", not a whole number.`
};

struct SyntaxError {
  std::size_t line = 1;
  std::string cause;
};

// Owns a parsed JSON text. Parsing another text reuses the memory, and invalidates earlier values.
class JsonDocument {
 public:
  JsonDocument();
  JsonDocument(JsonDocument&&) noexcept;
  JsonDocument& operator=(JsonDocument&&) noexcept;
  ~JsonDocument();

  tl::expected<Json, SyntaxError> parse(std::string_view text);

 private:
  std::unique_ptr<JsonStorage> storage_;
};

}  // namespace kerf
