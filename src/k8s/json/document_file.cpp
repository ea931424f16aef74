#include "k8s/json/document_file.h"

#include "base/text.h"
#include "k8s/json/json_text.h"
#include "k8s/json/yaml.h"

namespace kerf {

Result<DocumentFile> DocumentFile::parse(std::string_view text, std::string name) {
  DocumentFile file;
  file.name_ = std::move(name);
  const bool like_json = trimmed(text).starts_with('{') || trimmed(text).starts_with('[');
  auto root = like_json ? file.parse_json(text) : file.parse_yaml(text);
  if (!root && like_json) {
    // YAML allows the comments and trailing commas that people add to JSON.
    if (const auto lenient = file.parse_yaml(text)) root = lenient;
  }
  if (!root) {
    return bad_input("{}:{}: cannot read this {}: {}.", file.name_, root.error().line,
                     like_json ? "JSON" : "YAML", root.error().cause);
  }
  for (const Json& document : root->items()) {
    if (!document.exists()) continue;
    document.reject_repeated_keys();
    KERF_TRY(file.check(document));
    file.documents_.push_back(document);
  }
  return file;
}

tl::expected<Json, SyntaxError> DocumentFile::parse_json(std::string_view text) {
  json_ = json_stream_as_list(text);
  // The closing bracket that was just added would confuse the message about a truncated file.
  return parsed_.parse(json_).map_error([this](const SyntaxError& error) {
    const std::string_view unclosed = std::string_view(json_).substr(0, json_.size() - 1);
    return find_syntax_error(unclosed).value_or(error);
  });
}

tl::expected<Json, SyntaxError> DocumentFile::parse_yaml(std::string_view text) {
  return yaml_to_json(text).and_then([this](std::string json) {
    json_ = std::move(json);
    return parsed_.parse(json_);
  });
}

Result<> DocumentFile::check(const Json& object, std::string_view subject) const {
  const auto problem = object.take_problem();
  if (!problem) return {};
  return bad_input("{}:{}: {}{}{}", name_, line_of(problem->where), subject,
                   subject.empty() ? "" : ": ", problem->message);
}

}  // namespace kerf
