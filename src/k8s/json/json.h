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

// A value in a JsonDocument, or the absence of one. Good until the document parses again.
//
// Reading never fails. An absent or null value reads as empty, and one of the wrong type does too
// but is noted as a problem. So a decoder reads straight through, gets all that can be had from a
// faulty object, and asks for take_problem() at the end.
class Json {
 public:
  // `key` must outlive the result.
  Json operator[](std::string_view key) const;

  bool exists() const { return exists_; }
  bool is_list() const;
  bool is_object() const;

  std::vector<Json> items() const;
  std::vector<std::pair<std::string_view, Json>> fields() const;

  std::vector<std::string> texts() const;  // Of a list.

  std::string dump() const;  // As JSON.

  // These convert between scalars, as YAML leaves their types open.
  std::string text() const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  bool boolean(bool if_absent = false) const;

  // Notes a problem here, unless an earlier one is waiting. `cause` follows the path in a sentence.
  void reject(std::string cause) const;
  void reject_repeated_keys() const;
  void reject_keys_other_than(const std::vector<std::string_view>& known) const;

  // The first problem since the last call, with its path from this value.
  std::optional<JsonProblem> take_problem() const;

  // Where this value, or else its nearest parent, stands in `source`, the text that was parsed.
  // It reads the whole document, so it is for messages only.
  std::size_t line_in(std::string_view source) const;

 private:
  friend struct JsonStorage;

  JsonStorage* storage_ = nullptr;
  std::array<std::uintptr_t, 2> element_{};  // Keeps simdjson out of this header.
  bool exists_ = false;
  std::string_view missing_key_;  // If absent, the key that `element_` lacks.
};

struct JsonProblem {
  Json where;
  std::string message;  // Such as `spec.priority is "high", not a whole number.`
};

struct SyntaxError {
  std::size_t line = 1;
  std::string cause;
};

// Parses one text after another into the same memory.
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
