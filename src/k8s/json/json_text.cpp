#include "k8s/json/json_text.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/json_output.h"
#include "base/text.h"

namespace kerf {
namespace {

// Steps through keys and values. An object or list counts as its opening bracket.
class Tokens {
 public:
  explicit Tokens(std::string_view json) : json_(json) {}

  bool next() {
    if (is_bracket()) ++depth_;
    for (start_ = end_; start_ < json_.size(); ++start_) {
      const char c = json_[start_];
      if (c == '}' || c == ']') {
        if (depth_ > 0) --depth_;
      } else if (kBetweenTokens.find(c) == std::string_view::npos) {
        end_ = find_end();
        return true;
      }
    }
    end_ = start_;
    return false;
  }

  std::string_view token() const { return json_.substr(start_, end_ - start_); }
  std::size_t offset() const { return start_; }
  std::size_t depth() const { return depth_; }
  bool is_bracket() const { return token() == "{" || token() == "["; }

 private:
  static constexpr std::string_view kBetweenTokens = " \t\r\n,:}]";

  std::size_t find_end() const {
    const char first = json_[start_];
    if (first == '{' || first == '[') return start_ + 1;
    if (first != '"') return std::min(json_.find_first_of(kBetweenTokens, start_), json_.size());
    std::size_t end = start_ + 1;
    while (end < json_.size() && json_[end] != '"') end += json_[end] == '\\' ? 2U : 1U;
    return std::min(end + 1, json_.size());
  }

  std::string_view json_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::size_t depth_ = 0;
};

std::optional<SyntaxError> find_exceeded_limit(std::string_view json) {
  for (Tokens tokens(json); tokens.next();) {
    std::string_view token = tokens.token();
    if (tokens.is_bracket() && tokens.depth() + 1 >= kMaxNesting) {
      return SyntaxError{line_at(json, tokens.offset()),
                         fmt::format("nested more than {} levels deep", kMaxNesting)};
    }
    if (token.starts_with('-')) token.remove_prefix(1);
    if (token.size() > 19 && std::ranges::all_of(token, absl::ascii_isdigit)) {
      return SyntaxError{line_at(json, tokens.offset()),
                         fmt::format("the number {} is too large", in_quotes(tokens.token()))};
    }
  }
  return std::nullopt;
}

// A SAX handler that builds nothing and records the parser's error.
struct ErrorCatcher : JsonValue::json_sax_t {
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return true; }
  bool key(string_t& /*value*/) override { return true; }
  bool end_object() override { return true; }
  bool start_array(std::size_t /*size*/) override { return true; }
  bool end_array() override { return true; }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const JsonValue::exception& error) override {
    offset = position > 0 ? position - 1 : 0;
    // The message is "[id] where - what; last read: ...", of which "what" is worth showing.
    std::string_view what = error.what();
    const std::size_t dash = what.find(" - ");
    what.remove_prefix(dash != std::string_view::npos ? dash + 3 : what.find("] ") + 2);
    cause = printable(what.substr(0, std::min<std::size_t>(what.find("; last read"), 120)));
    return false;
  }

  std::size_t offset = 0;
  std::string cause;
};

}  // namespace

std::size_t line_of_token(std::string_view json, std::size_t count) {
  Tokens tokens(json);
  while (tokens.next() && count > 0) --count;
  return line_at(json, tokens.offset());
}

std::optional<SyntaxError> find_syntax_error(std::string_view json) {
  if (auto error = find_exceeded_limit(json)) return error;
  ErrorCatcher catcher;
  if (JsonValue::sax_parse(json, &catcher)) return std::nullopt;
  return SyntaxError{line_at(json, catcher.offset), catcher.cause};
}

std::string json_stream_as_list(std::string_view json) {
  std::string list = "[";
  std::size_t copied = 0;
  bool first = true;
  for (Tokens tokens(json); tokens.next();) {
    if (tokens.depth() > 0 || std::exchange(first, false)) continue;
    list.append(json.substr(copied, tokens.offset() - copied)).push_back(',');
    copied = tokens.offset();
  }
  return list.append(json.substr(copied)).append("]");
}

std::string json_string(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) return fmt::format("\"{}\"", text);
  return to_json_text(text);
}

}  // namespace kerf
