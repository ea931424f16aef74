#include "k8s/json/json.h"

#include <algorithm>
#include <bit>

#include <absl/strings/ascii.h>
#include <simdjson.h>

#include "base/decimal.h"
#include "base/text.h"
#include "k8s/json/json_text.h"

namespace kerf {

using Element = simdjson::dom::element;
using ElementType = simdjson::dom::element_type;

struct JsonStorage {
  Json wrap(Element element) {
    Json json;
    json.storage_ = this;
    json.element_ = std::bit_cast<decltype(json.element_)>(element);
    json.exists_ = !element.is_null();
    return json;
  }

  static Element unwrap(const Json& json) { return std::bit_cast<Element>(json.element_); }

  // Walks from `from` to `goal`, building the path and counting the keys and values passed.
  bool walk(Element from, const Json& goal, std::string& path, std::size_t& tokens) {
    if (wrap(from).element_ == goal.element_) return true;
    ++tokens;
    const std::size_t path_size = path.size();
    if (simdjson::dom::array list; from.get(list) == simdjson::SUCCESS) {
      std::size_t index = 0;
      for (const Element item : list) {
        path += fmt::format("[{}]", index++);
        if (walk(item, goal, path, tokens)) return true;
        path.resize(path_size);
      }
    } else if (simdjson::dom::object object; from.get(object) == simdjson::SUCCESS) {
      for (const auto [key, value] : object) {
        ++tokens;
        append_key(path, key);
        if (walk(value, goal, path, tokens)) return true;
        path.resize(path_size);
      }
    }
    return false;
  }

  static void append_key(std::string& path, std::string_view key) {
    if (key.size() > 64 || !std::ranges::all_of(key, absl::ascii_isalnum)) {
      path += fmt::format("[{}]", in_quotes(key));
    } else {
      path += fmt::format("{}{}", path.empty() ? "" : ".", key);
    }
  }

  simdjson::dom::parser parser;
  Element root;
  std::optional<JsonProblem> problem;
};

bool Json::is_list() const { return exists_ && JsonStorage::unwrap(*this).is_array(); }
bool Json::is_object() const { return exists_ && JsonStorage::unwrap(*this).is_object(); }

Json Json::operator[](std::string_view key) const {
  if (!exists_) return *this;
  Element value;
  if (JsonStorage::unwrap(*this)[key].get(value) == simdjson::SUCCESS) return storage_->wrap(value);
  if (!is_object()) reject("should be a map of keys and values.");
  Json missing = *this;
  missing.exists_ = false;
  missing.missing_key_ = key;
  return missing;
}

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  if (!exists_) return items;
  if (simdjson::dom::array list; JsonStorage::unwrap(*this).get(list) == simdjson::SUCCESS) {
    items.reserve(list.size());
    for (const Element item : list) items.push_back(storage_->wrap(item));
  } else {
    reject("should be a list.");
  }
  return items;
}

std::vector<std::pair<std::string_view, Json>> Json::fields() const {
  std::vector<std::pair<std::string_view, Json>> fields;
  if (!exists_) return fields;
  if (simdjson::dom::object object; JsonStorage::unwrap(*this).get(object) == simdjson::SUCCESS) {
    fields.reserve(object.size());
    for (const auto [key, value] : object) fields.emplace_back(key, storage_->wrap(value));
  } else {
    reject("should be a map of keys and values.");
  }
  return fields;
}

std::vector<std::string> Json::texts() const {
  std::vector<std::string> texts;
  for (const Json& item : items()) texts.push_back(item.text());
  return texts;
}

std::string Json::dump() const {
  return exists_ ? simdjson::minify(JsonStorage::unwrap(*this)) : "null";
}

std::string Json::text() const {
  if (!exists_) return {};
  const Element element = JsonStorage::unwrap(*this);
  switch (element.type()) {
    case ElementType::STRING:
      return std::string(element.get_string().value_unsafe());
    case ElementType::INT64:
      return std::to_string(element.get_int64().value_unsafe());
    case ElementType::UINT64:
    case ElementType::DOUBLE:
      return fmt::format("{}", element.get_double().value_unsafe());
    case ElementType::BOOL:
      return element.get_bool().value_unsafe() ? "true" : "false";
    default:
      reject("should be a single value, not a list or a map.");
      return {};
  }
}

std::int64_t Json::integer(std::int64_t least, std::int64_t most) const {
  if (!exists_) return 0;
  if (const Element element = JsonStorage::unwrap(*this); element.type() == ElementType::INT64) {
    const std::int64_t value = element.get_int64().value_unsafe();
    if (value >= least && value <= most) return value;
  }
  const auto number = Decimal::parse(text());
  const auto whole = number ? number->scaled() : std::nullopt;
  if (number && whole && !whole->has_fraction) {
    const std::int64_t value = number->is_negative() ? -whole->magnitude : whole->magnitude;
    if (value >= least && value <= most) return value;
  }
  reject_value(fmt::format("not a whole number from {} to {}.", least, most));
  return 0;
}

bool Json::boolean(bool if_absent) const {
  if (!exists_) return if_absent;
  const std::string word = absl::AsciiStrToLower(text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  reject(fmt::format("is {}, not true or false.", in_quotes(word)));
  return if_absent;
}

void Json::reject(std::string cause) const {
  if (!storage_->problem) storage_->problem = {*this, std::move(cause)};
}

void Json::reject_value(std::string_view cause) const {
  reject(fmt::format("is {}, {}", in_quotes(text()), cause));
}

void Json::reject_repeated_keys() const {
  if (is_list()) {
    for (const Json& item : items()) item.reject_repeated_keys();
  } else if (is_object()) {
    auto entries = fields();
    std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first; });
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (i > 0 && entries[i].first == entries[i - 1].first) {
        entries[i].second.reject("is given twice. If two objects run together, put --- between.");
      }
      entries[i].second.reject_repeated_keys();
    }
  }
}

void Json::reject_keys_other_than(const std::vector<std::string_view>& known) const {
  for (const auto& [key, value] : fields()) {
    if (std::ranges::count(known, key) == 0) value.reject("is not a key that Kerf knows.");
  }
}

std::optional<JsonProblem> Json::take_problem() const {
  std::optional<JsonProblem> problem = std::exchange(storage_->problem, std::nullopt);
  if (!problem) return problem;
  std::string path;
  std::size_t tokens = 0;
  storage_->walk(JsonStorage::unwrap(*this), problem->where, path, tokens);
  const std::string_view missing_key = problem->where.missing_key_;
  if (!missing_key.empty()) JsonStorage::append_key(path, missing_key);
  problem->message = fmt::format("{} {}", path.empty() ? "the object" : path, problem->message);
  return problem;
}

std::size_t Json::line_in(std::string_view source) const {
  std::string path;
  std::size_t tokens = 0;
  storage_->walk(storage_->root, *this, path, tokens);
  return line_of_token(source, tokens);
}

JsonDocument::JsonDocument() : storage_(std::make_unique<JsonStorage>()) {
  KERF_CHECK(storage_->parser.allocate(1 << 10, kMaxNesting) == simdjson::SUCCESS);
}

JsonDocument::JsonDocument(JsonDocument&&) noexcept = default;
JsonDocument& JsonDocument::operator=(JsonDocument&&) noexcept = default;
JsonDocument::~JsonDocument() = default;

tl::expected<Json, SyntaxError> JsonDocument::parse(std::string_view text) {
  storage_->problem.reset();
  if (text.empty()) return tl::unexpected(SyntaxError{1, "the text is empty"});
  const auto error = storage_->parser.parse(text.data(), text.size()).get(storage_->root);
  if (error == simdjson::SUCCESS) return storage_->wrap(storage_->root);
  return tl::unexpected(
      find_syntax_error(text).value_or(SyntaxError{1, simdjson::error_message(error)}));
}

}  // namespace kerf
