#include "scheduler/dra/cel/lexer.h"

#include <algorithm>

#include "base/text.h"
#include "scheduler/dra/cel/budget.h"
#include "scheduler/dra/cel/numbers.h"
#include "scheduler/dra/cel/utf8.h"

namespace kerf::cel {
namespace {

bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
bool is_quote(char c) { return c == '"' || c == '\''; }
bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool is_hex_digit(char c) { return is_digit(c) || is_one_of(c, "abcdefABCDEF"); }

class Lexer {
 public:
  explicit Lexer(std::string_view expression) : rest_(expression) {}

  Result<Token> next() {
    skip_blanks();
    Token token{.place = place_};
    const std::string_view start = rest_;
    token.type = KERF_TRY(at(token.place, scan(token.content)));
    token.spelling = start.substr(0, start.size() - rest_.size());
    return token;
  }

 private:
  char ahead(std::size_t count) const { return count < rest_.size() ? rest_[count] : '\0'; }

  void skip(std::size_t count) {
    for (const char c : rest_.substr(0, count)) {
      if (c == '\n') {
        place_ = {.line = place_.line + 1};
      } else if (starts_code_point(c)) {
        ++place_.column;
      }
    }
    rest_.remove_prefix(std::min(count, rest_.size()));
  }

  bool skip_if(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    skip(text.size());
    return true;
  }

  void skip_while(bool (*belongs)(char)) {
    while (belongs(ahead(0))) skip(1);
  }

  void skip_blanks() {
    while (true) {
      skip(rest_.find_first_not_of(" \t\r\n\f"));
      if (!rest_.starts_with("//")) return;
      skip(rest_.find('\n'));
    }
  }

  Result<Token::Type> scan(std::string& content) {
    if (rest_.empty()) return Token::Type::kEnd;
    if (is_digit(ahead(0)) || (ahead(0) == '.' && is_digit(ahead(1)))) return scan_number();
    if (starts_string(0)) {
      content = KERF_TRY(scan_string());
      return Token::Type::kString;
    }
    if (is_one_of(ahead(0), "bB") && starts_string(1)) return unsupported("bytes");
    if (ahead(0) == '`') return unsupported("names in backquotes");
    if (is_word_character(ahead(0))) {
      skip_while(is_word_character);
      return Token::Type::kWord;
    }
    for (const std::string_view symbol : {"==", "!=", "<=", ">=", "&&", "||"}) {
      if (skip_if(symbol)) return Token::Type::kSymbol;
    }
    if (!is_one_of(ahead(0), "<>[]{}().,-!?:+*/%")) {
      return bad_input("{} is not part of CEL",
                       in_quotes(rest_.substr(0, next_code_point(rest_, 0))));
    }
    skip(1);
    return Token::Type::kSymbol;
  }

  Token::Type scan_number() {
    if (rest_.starts_with("0x") && is_hex_digit(ahead(2))) {
      skip(2);
      skip_while(is_hex_digit);
    } else {
      skip_while(is_digit);
      const bool has_fraction = skip_fraction();
      if (skip_exponent() || has_fraction) return Token::Type::kDouble;
    }
    return skip_if("u") || skip_if("U") ? Token::Type::kUint : Token::Type::kInt;
  }

  bool skip_fraction() {
    if (ahead(0) != '.' || !is_digit(ahead(1))) return false;
    skip(1);
    skip_while(is_digit);
    return true;
  }

  bool skip_exponent() {
    const std::size_t first_digit = is_one_of(ahead(1), "+-") ? 2 : 1;
    if (!is_one_of(ahead(0), "eE") || !is_digit(ahead(first_digit))) return false;
    skip(first_digit);
    skip_while(is_digit);
    return true;
  }

  bool starts_string(std::size_t offset) const {
    return is_quote(ahead(offset)) ||
           (is_one_of(ahead(offset), "rR") && is_quote(ahead(offset + 1)));
  }

  Result<std::string> scan_string() {
    const bool is_raw = skip_if("r") || skip_if("R");
    const bool is_long = ahead(1) == ahead(0) && ahead(2) == ahead(0);
    const std::string_view quote = rest_.substr(0, is_long ? 3 : 1);
    skip(quote.size());
    std::string content;
    while (!skip_if(quote)) {
      if (rest_.empty() || (!is_long && is_one_of(ahead(0), "\r\n"))) {
        return bad_input("a string has no closing quote");
      }
      if (!is_raw && skip_if("\\")) {
        content += KERF_TRY(scan_escape());
      } else if (skip_if("\r\n") || skip_if("\r")) {
        content += '\n';
      } else {
        content += ahead(0);
        skip(1);
      }
    }
    return content;
  }

  // Scans what follows a backslash. A numeric escape always denotes a code point, never a byte.
  Result<std::string> scan_escape() {
    constexpr std::string_view kLetters = "abfnrtv\\'\"`?";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"`?";
    const char letter = ahead(0);
    if (is_one_of(letter, kLetters)) {
      skip(1);
      return std::string(1, kMeanings[kLetters.find(letter)]);
    }
    if (is_one_of(letter, "0123")) return scan_code_point(3, 8);
    skip(1);
    if (is_one_of(letter, "xX")) return scan_code_point(2, 16);
    if (is_one_of(letter, "uU")) return scan_code_point(letter == 'u' ? 4 : 8, 16);
    return bad_input("a string has an unknown escape");
  }

  Result<std::string> scan_code_point(std::size_t digits, int base) {
    const auto code = parse_number<std::uint32_t>(rest_.substr(0, digits), base);
    if (!code || !is_scalar_value(*code)) {
      return bad_input("a string has an escape of no character");
    }
    skip(digits);
    return encode_code_point(*code);
  }

  std::string_view rest_;
  Place place_;
};

}  // namespace

Result<std::vector<Token>> tokenize(std::string_view expression) {
  Lexer lexer(expression);
  std::vector<Token> tokens;
  do {
    tokens.push_back(KERF_TRY(lexer.next()));
  } while (tokens.back().type != Token::Type::kEnd);
  return tokens;
}

}  // namespace kerf::cel
