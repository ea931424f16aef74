#include "scheduler/dra/cel/parser.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/encoding.h"
#include "base/text.h"
#include "scheduler/dra/cel/builder.h"
#include "scheduler/dra/cel/lexer.h"

namespace kerf::cel {
namespace {

enum class Precedence : std::uint8_t { kRelation, kSum, kProduct, kNone };

Precedence precedence_of(std::string_view symbol) {
  for (const std::string_view relation : {"==", "!=", "<", "<=", ">", ">=", "in"}) {
    if (symbol == relation) return Precedence::kRelation;
  }
  if (symbol == "+" || symbol == "-") return Precedence::kSum;
  if (symbol == "*" || symbol == "/" || symbol == "%") return Precedence::kProduct;
  return Precedence::kNone;
}

std::optional<Op> macro_named(std::string_view name) {
  if (name == "all") return Op::kAll;
  if (name == "exists") return Op::kExists;
  if (name == "exists_one") return Op::kExistsOne;
  if (name == "map" || name == "filter") return Op::kCollect;
  return std::nullopt;
}

std::optional<Value> keyword_value(std::string_view word) {
  if (word == "true" || word == "false") return word == "true";
  if (word == "null") return Value();
  return std::nullopt;
}

// Returns `device` or a type with this name. A variable may shadow these names.
std::optional<Value> global_named(std::string_view name) {
  using enum Kind;
  if (name == "device") return DevicePart{};
  for (const Kind type :
       {kNull, kBool, kInt, kUint, kDouble, kString, kList, kMap, kOptional, kType}) {
    if (name == name_of(type)) return type;
  }
  return std::nullopt;
}

// A recursive-descent parser. It has a method for each rule of CEL's grammar, starting with the
// lowest precedence.
class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  Result<Expression> whole() {
    Expression root = KERF_TRY(expression());
    if (peek().type != Token::Type::kEnd) return expected("an operator");
    return root;
  }

 private:
  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  const Token& take() {
    const Token& token = peek();
    ++next_;
    return token;
  }

  bool sees(std::string_view spelling, std::size_t ahead = 0) const {
    return peek(ahead).spelling == spelling;
  }

  bool sees_signed_number() const {
    return sees("-") && (peek(1).type == Token::Type::kInt || peek(1).type == Token::Type::kDouble);
  }

  bool accept(std::string_view spelling) {
    if (!sees(spelling)) return false;
    take();
    return true;
  }

  Failure expected(std::string_view what) const {
    const bool ended = peek().type == Token::Type::kEnd;
    return at(peek().place, bad_input("expected {}, but found {}", what,
                                      ended ? "the end" : in_quotes(peek().spelling)));
  }

  Result<> expect(std::string_view spelling) {
    if (!accept(spelling)) return expected(in_quotes(spelling));
    return {};
  }

  Result<std::string_view> name() {
    if (peek().type != Token::Type::kWord || sees("in") || keyword_value(peek().spelling)) {
      return expected("a name");
    }
    return take().spelling;
  }

  Result<Expression> expression() {
    if (depth_ == kMaxDepth) return too_deep(peek().place);
    ++depth_;
    Result<Expression> result = conditional();
    --depth_;
    return result;
  }

  Result<Expression> conditional() {
    Expression condition = KERF_TRY(logical(Op::kOr));
    const Place place = peek().place;
    if (!accept("?")) return condition;
    Operands operands = operands_of(std::move(condition));
    operands.push_back(KERF_TRY(logical(Op::kOr)));
    KERF_TRY(expect(":"));
    operands.push_back(KERF_TRY(expression()));
    return builder_.make(Op::kChoose, place, std::move(operands));
  }

  // Parses a chain of `||` or `&&` into one node, so that a long chain does not count as deep.
  Result<Expression> logical(Op op) {
    const Place place = peek().place;
    Operands terms;
    do {
      terms.push_back(KERF_TRY(op == Op::kOr ? logical(Op::kAnd) : binary(Precedence::kRelation)));
    } while (accept(op == Op::kOr ? "||" : "&&"));
    if (terms.size() == 1) return std::move(terms.front());
    return builder_.make(op, place, std::move(terms));
  }

  Result<Expression> binary(Precedence level) {
    const auto operand = [this, level] {
      if (level == Precedence::kProduct) return unary();
      return binary(level == Precedence::kRelation ? Precedence::kSum : Precedence::kProduct);
    };
    Result<Expression> left = operand();
    while (left && precedence_of(peek().spelling) == level) {
      const Token& symbol = take();
      Operands operands = operands_of(*std::move(left));
      operands.push_back(KERF_TRY(operand()));
      left = builder_.call(symbol.spelling, Style::kFunction, symbol.place, std::move(operands));
    }
    return left;
  }

  // A pair of `!` or `-` signs cancels out, whatever the operand is.
  Result<Expression> unary() {
    if (sees_signed_number() || (!sees("!") && !sees("-"))) return member();
    const Token& symbol = take();
    bool applies = true;
    while (accept(symbol.spelling)) applies = !applies;
    Expression operand = KERF_TRY(member());
    if (!applies) return operand;
    return builder_.call(symbol.spelling, Style::kFunction, symbol.place,
                         operands_of(std::move(operand)));
  }

  Result<Expression> member() {
    Result<Expression> result = primary();
    while (result) {
      if (sees("[")) {
        result = index(*std::move(result));
      } else if (accept(".")) {
        result = sees("(", 1) ? method(*std::move(result)) : field(*std::move(result));
      } else {
        break;
      }
    }
    return result;
  }

  Result<Expression> index(Expression container) {
    const Place place = take().place;
    const Op op = accept("?") ? Op::kSelectOptional : Op::kSelect;
    Expression key = KERF_TRY(expression());
    KERF_TRY(expect("]"));
    return builder_.select(op, place, std::move(container), std::move(key));
  }

  Result<Expression> field(Expression container) {
    const Op op = accept("?") ? Op::kSelectOptional : Op::kSelect;
    const Place place = peek().place;
    std::string key(KERF_TRY(name()));
    return builder_.select(op, place, std::move(container), constant_at(place, std::move(key)));
  }

  Result<Expression> method(Expression receiver) {
    const Place place = peek().place;
    const std::string_view called = KERF_TRY(name());
    if (macro_named(called)) return comprehension(called, place, std::move(receiver));
    const bool is_or = called == "or" || called == "orValue";
    // This check precedes the arguments, which in an unknown macro would have unknown variables.
    if (!is_or && !builder_.has_function(called)) {
      return at(place, unsupported("the method {}", in_quotes(called)));
    }
    Operands operands = KERF_TRY(arguments(operands_of(std::move(receiver))));
    if (is_or && operands.size() == 2) {
      return builder_.make(called == "or" ? Op::kOrOptional : Op::kOrValue, place,
                           std::move(operands));
    }
    return builder_.call(called, Style::kMethod, place, std::move(operands));
  }

  Result<Operands> arguments(Operands operands = {}) {
    KERF_TRY(expect("("));
    if (accept(")")) return operands;
    do {
      operands.push_back(KERF_TRY(expression()));
    } while (accept(","));
    KERF_TRY(expect(")"));
    return operands;
  }

  // Parses the "(x," that a macro starts with, and returns the variable's name.
  Result<std::string_view> declaration() {
    KERF_TRY(expect("("));
    // CEL uses this name for a macro's accumulator.
    if (sees("__result__")) return at(peek().place, unsupported("a variable named __result__"));
    const std::string_view variable = KERF_TRY(name());
    KERF_TRY(expect(","));
    return variable;
  }

  Result<Expression> comprehension(std::string_view macro, Place place, Expression range) {
    scope_.push_back(KERF_TRY(declaration()));
    if (macro != "map" && sees(",", 1)) {
      return at(place, unsupported("{} with two variables", in_quotes(macro)));
    }
    Operands operands = operands_of(std::move(range));
    operands.push_back(KERF_TRY(expression()));
    if (macro == "filter") {
      operands.push_back({.op = Op::kVariable, .place = place, .variable = scope_.size() - 1});
    } else if (macro == "map" && accept(",")) {
      operands.push_back(KERF_TRY(expression()));
    } else if (macro == "map") {
      operands.insert(operands.begin() + 1, constant_at(place, true));
    }
    scope_.pop_back();
    KERF_TRY(expect(")"));
    return builder_.make(*macro_named(macro), place, std::move(operands));
  }

  Result<Expression> binding(Place place) {
    const std::string_view variable = KERF_TRY(declaration());
    Operands operands;
    operands.push_back(KERF_TRY(expression()));
    KERF_TRY(expect(","));
    scope_.push_back(variable);
    operands.push_back(KERF_TRY(expression()));
    scope_.pop_back();
    KERF_TRY(expect(")"));
    return builder_.make(Op::kBind, place, std::move(operands));
  }

  Result<Expression> presence_test(Place place) {
    Operands operands = KERF_TRY(arguments());
    // The places tell `a.b` from `a[b]`: a field has the place of its name, and an index has the
    // place of its bracket.
    if (operands.size() != 1 || operands[0].op != Op::kSelect ||
        operands[0].place != operands[0].operands[1].place) {
      return at(place, bad_input("has() takes one field, as in has(a.b)"));
    }
    operands[0].op = Op::kHas;
    return std::move(operands[0]);
  }

  Result<Expression> primary() {
    if (sees_signed_number()) {
      take();
      return number_literal(take(), /*negative=*/true);
    }
    const Token& token = peek();
    switch (token.type) {
      case Token::Type::kInt:
      case Token::Type::kUint:
      case Token::Type::kDouble:
        return number_literal(take(), /*negative=*/false);
      case Token::Type::kString:
        return constant_at(token.place, take().content);
      case Token::Type::kWord:
        return named(take());
      default:
        break;
    }
    if (accept("[")) return aggregate(Op::kList, token.place, "]");
    if (accept("{")) return aggregate(Op::kMap, token.place, "}");
    if (sees(".")) return at(token.place, unsupported("a name with a dot in front"));
    if (!accept("(")) return expected("a value");
    Expression inner = KERF_TRY(expression());
    KERF_TRY(expect(")"));
    return inner;
  }

  Result<Expression> aggregate(Op op, Place place, std::string_view closer) {
    Operands operands;
    while (!sees(closer)) {
      if (sees("?")) return at(peek().place, unsupported("optional elements in a list or a map"));
      operands.push_back(KERF_TRY(expression()));
      if (op == Op::kMap) {
        KERF_TRY(expect(":"));
        operands.push_back(KERF_TRY(expression()));
      }
      if (!accept(",")) break;
    }
    KERF_TRY(expect(closer));
    return builder_.make(op, place, std::move(operands));
  }

  Result<Expression> named(const Token& word) {
    if (auto value = keyword_value(word.spelling)) {
      return constant_at(word.place, *std::move(value));
    }
    if (sees("(")) return function(word.spelling, word.place);
    std::optional<Expression> known = variable_or_global(word);
    if (sees(".") && sees("(", 2)) {
      const std::string qualified = fmt::format("{}.{}", word.spelling, peek(1).spelling);
      if (!known || qualified == "cel.bind" || builder_.has_function(qualified)) {
        next_ += 2;
        return function(qualified, word.place);
      }
    }
    if (!known) return at(word.place, unsupported("the name {}", in_quotes(word.spelling)));
    return *std::move(known);
  }

  std::optional<Expression> variable_or_global(const Token& word) const {
    for (std::size_t i = scope_.size(); i-- > 0;) {
      if (scope_[i] != word.spelling) continue;
      return Expression{.op = Op::kVariable, .place = word.place, .variable = i};
    }
    if (auto value = global_named(word.spelling)) return constant_at(word.place, *std::move(value));
    return std::nullopt;
  }

  Result<Expression> function(std::string_view called, Place place) {
    if (called == "has") return presence_test(place);
    if (called == "cel.bind") return binding(place);
    if (called == "in" || !builder_.has_function(called)) {
      return at(place, unsupported("the function {}", in_quotes(called)));
    }
    Operands operands = KERF_TRY(arguments());
    return builder_.call(called, Style::kFunction, place, std::move(operands));
  }

  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t depth_ = 0;
  std::vector<std::string_view> scope_;  // The variables in scope, outermost first.
  Builder builder_;
};

}  // namespace

Result<Program> parse(std::string_view expression) {
  if (expression.size() > kMaxBytes) {
    return bad_input("the expression has {}, but at most 10 KiB are allowed",
                     count_of(expression.size(), "byte"));
  }
  if (!is_utf8(expression)) return bad_input("the expression is not UTF-8");
  Parser parser(KERF_TRY(tokenize(expression)));
  return Program{KERF_TRY(parser.whole())};
}

}  // namespace kerf::cel
