#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "k8s/json/json.h"

namespace kerf {

// A file of YAML or JSON documents, whose problems are reported by file and line.
class DocumentFile {
 public:
  static Result<DocumentFile> parse(std::string_view text, std::string name);

  // Returns the file's documents, except for the empty ones.
  const std::vector<Json>& documents() const { return documents_; }

  // Fails if a value was rejected while `object` was read. `subject` names the object in the
  // message, as in `Pod "a"`.
  Result<> check(const Json& object, std::string_view subject = {}) const;

  const std::string& name() const { return name_; }
  std::size_t line_of(const Json& value) const { return value.line_in(json_); }

 private:
  tl::expected<Json, SyntaxError> parse_json(std::string_view text);
  tl::expected<Json, SyntaxError> parse_yaml(std::string_view text);

  std::string name_;
  std::string json_;
  JsonDocument parsed_;
  std::vector<Json> documents_;
};

}  // namespace kerf
