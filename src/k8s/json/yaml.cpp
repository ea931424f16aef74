#include "k8s/json/yaml.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include <yaml.h>

#include "base/text.h"
#include "k8s/json/json_text.h"

namespace kerf {
namespace {

std::string_view as_text(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

struct Field {
  std::string key;
  std::string json;  // The key, a colon and the value.
};

struct Value {
  std::string json;
  // The fields that a merge key (`<<`) takes from this value. They are kept only if one can use it.
  std::vector<Field> fields;
};

// Converts libyaml's events to JSON by recursive descent. After an error, advance_until() always
// returns false, which unwinds the recursion.
class Converter {
 public:
  explicit Converter(std::string_view yaml) : yaml_(yaml) {
    KERF_CHECK(yaml_parser_initialize(&parser_) == 1);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(yaml.data()),
                                 yaml.size());
  }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  tl::expected<std::string, SyntaxError> convert() {
    std::string json = "[";
    while (advance_until(YAML_STREAM_END_EVENT)) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      if (json.size() > 1) json += ',';
      advance_until(YAML_STREAM_END_EVENT);
      json += read_value(1, false).json;
    }
    if (error_) return tl::unexpected(*error_);
    return json + ']';
  }

 private:
  bool advance_until(yaml_event_type_t end) {
    yaml_event_delete(&event_);
    if (!error_ && yaml_parser_parse(&parser_, &event_) == 0) {
      const std::size_t line = parser_.error == YAML_READER_ERROR
                                   ? line_at(yaml_, parser_.problem_offset)
                                   : parser_.problem_mark.line + 1;
      error_ = {line, parser_.problem != nullptr ? parser_.problem : "out of memory"};
      if (error_->cause.ends_with("start any token")) {
        error_->cause += ", such as a tab or a backtick";
      }
    }
    return !error_ && event_.type != end;
  }

  Value fail(std::string cause) {
    if (!error_) error_ = {event_.start_mark.line + 1, std::move(cause)};
    return {};
  }

  std::string newlines_to_event() {
    const std::size_t line = std::max(line_, event_.start_mark.line);
    std::string newlines(line - line_, '\n');
    line_ = line;
    return newlines;
  }

  Value read_value(std::size_t depth, bool merging) {
    if (depth >= kMaxNesting) {
      return fail(fmt::format("nested more than {} levels deep", kMaxNesting));
    }
    const std::string newlines = newlines_to_event();
    const std::string anchor(anchor_of_event());
    const bool keep_fields = merging || !anchor.empty();
    Value value;
    if (event_.type == YAML_SCALAR_EVENT) value.json = read_scalar();
    if (event_.type == YAML_ALIAS_EVENT) value = read_alias();
    if (event_.type == YAML_SEQUENCE_START_EVENT) value = read_list(depth, merging);
    if (event_.type == YAML_MAPPING_START_EVENT) value = read_map(depth, keep_fields);
    if (!anchor.empty()) anchors_[anchor] = on_one_line(value);
    value.json.insert(0, newlines);
    return value;
  }

  std::string_view anchor_of_event() const {
    if (event_.type == YAML_SCALAR_EVENT) return as_text(event_.data.scalar.anchor);
    if (event_.type == YAML_SEQUENCE_START_EVENT) return as_text(event_.data.sequence_start.anchor);
    if (event_.type == YAML_MAPPING_START_EVENT) return as_text(event_.data.mapping_start.anchor);
    return {};
  }

  std::string_view scalar_text() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  std::string read_scalar() const {
    const std::string_view text = scalar_text();
    const bool null_word =
        text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL";
    return null_word && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE ? "null"
                                                                            : json_string(text);
  }

  Value read_alias() {
    const std::string name(as_text(event_.data.alias.anchor));
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end()) {
      return fail(fmt::format("no anchor is named {}", in_quotes(name)));
    }
    alias_bytes_ += anchor->second.json.size();
    if (alias_bytes_ > kMaxAliasBytes) {
      return fail(fmt::format("aliases expand to more than {} MiB", kMaxAliasBytes >> 20));
    }
    return anchor->second;
  }

  Value read_list(std::size_t depth, bool merging) {
    Value list{.json = "["};
    while (advance_until(YAML_SEQUENCE_END_EVENT)) {
      if (list.json.size() > 1) list.json += ',';
      Value item = read_value(depth + 1, merging);
      list.json += item.json;
      if (merging) std::ranges::move(item.fields, std::back_inserter(list.fields));
    }
    list.json += ']';
    return list;
  }

  Value read_map(std::size_t depth, bool keep_fields) {
    std::vector<Field> fields;
    std::vector<Field> merged;
    while (advance_until(YAML_MAPPING_END_EVENT)) {
      if (event_.type != YAML_SCALAR_EVENT) {
        return fail("a key should be plain text. If this is a template, render it first");
      }
      const std::string key(scalar_text());
      const std::size_t line_before = line_;
      const std::string newlines = newlines_to_event();
      advance_until(YAML_STREAM_END_EVENT);
      Value value = read_value(depth + 1, key == "<<");
      if (key == "<<") {
        std::ranges::move(on_one_line(std::move(value)).fields, std::back_inserter(merged));
        line_ = line_before;
      } else {
        fields.push_back({key, newlines + json_string(key) + ':' + value.json});
      }
    }
    add_missing(fields, std::move(merged));

    Value map{.json = "{"};
    for (const Field& field : fields) map.json.append(map.json.size() > 1 ? "," : "") += field.json;
    map.json += '}';
    if (keep_fields) map.fields = std::move(fields);
    return map;
  }

  static void add_missing(std::vector<Field>& fields, std::vector<Field> merged) {
    if (merged.empty()) return;
    std::set<std::string> keys;
    for (const Field& field : fields) keys.insert(field.key);
    for (Field& field : merged) {
      if (keys.insert(field.key).second) fields.push_back(std::move(field));
    }
  }

  static Value on_one_line(Value value) {
    std::erase(value.json, '\n');
    for (Field& field : value.fields) std::erase(field.json, '\n');
    return value;
  }

  std::string_view yaml_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::size_t line_ = 0;  // The line that the output has reached, counted from 0.
  std::map<std::string, Value> anchors_;
  std::size_t alias_bytes_ = 0;
  std::optional<SyntaxError> error_;
};

}  // namespace

tl::expected<std::string, SyntaxError> yaml_to_json(std::string_view yaml) {
  return Converter(yaml).convert();
}

}  // namespace kerf
