#include "scheduler/dra/cel/builder.h"

#include <algorithm>
#include <string>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/dra/cel/device_view.h"
#include "scheduler/dra/cel/evaluator.h"
#include "scheduler/dra/cel/numbers.h"

namespace kerf::cel {
namespace {

bool is_constant_of(Kind kind, const Expression& expression) {
  return expression.op == Op::kConstant && expression.constant.is(kind);
}

bool needs_no_device(const Expression& expression) {
  const auto is_known = [](const Expression& operand) {
    return operand.op == Op::kConstant && !operand.constant.is(Kind::kDevicePart);
  };
  return (expression.op == Op::kCall || expression.op == Op::kList || expression.op == Op::kMap) &&
         std::ranges::all_of(expression.operands, is_known);
}

template <typename Number, typename... Base>
std::optional<Value> literal_value(std::string_view text, Base... base) {
  if (const auto number = parse_number<Number>(text, base...)) return Value(*number);
  return std::nullopt;
}

}  // namespace

Result<Expression> number_literal(const Token& token, bool negative) {
  const bool is_hex = token.spelling.starts_with("0x");
  const int base = is_hex ? 16 : 10;
  const std::string text =
      std::string(negative ? "-" : "").append(token.spelling.substr(is_hex ? 2 : 0));
  std::optional<Value> value;
  if (token.type == Token::Type::kDouble) {
    value = literal_value<double>(text);
  } else if (token.type == Token::Type::kUint) {
    value = literal_value<std::uint64_t>(text.substr(0, text.size() - 1), base);
  } else {
    value = literal_value<std::int64_t>(text, base);
  }
  if (!value) {
    return at(token.place,
              unsupported("the number {}, which is out of range", in_quotes(token.spelling)));
  }
  return constant_at(token.place, *std::move(value));
}

Failure too_deep(Place place) {
  return at(place, unsupported("expressions nested more than {} deep", kMaxDepth));
}

Result<Expression> Builder::make(Op op, Place place, Operands operands) {
  return finish({.op = op, .place = place, .operands = std::move(operands)});
}

Result<Expression> Builder::call(std::string_view name, Style style, Place place,
                                 Operands arguments) {
  Expression call{.op = Op::kCall, .place = place, .operands = std::move(arguments)};
  for (const Overload& overload : functions_) {
    if (overload.name == name && overload.style == style &&
        overload.parameters.size() == call.operands.size()) {
      call.overloads.push_back(overload);
    }
  }
  if (call.overloads.empty()) {
    const bool is_method = style == Style::kMethod;
    const std::size_t count = call.operands.size() - (is_method ? 1 : 0);
    return at(place, unsupported("the {} {}{}", is_method ? "method" : "function", in_quotes(name),
                                 has_function(name) ? " with " + count_of(count, "argument") : ""));
  }
  // For `x in []`, Kubernetes does not evaluate x, so an error in x does not count.
  if (name == "in" && is_constant_of(Kind::kList, call.operands[1]) &&
      call.operands[1].height == 1 && call.operands[1].constant.list().empty()) {
    return constant_at(place, false);
  }
  if (call.overloads.front().takes_pattern && is_constant_of(Kind::kString, call.operands[1])) {
    const Expression& pattern = call.operands[1];
    call.regex = KERF_TRY(at(pattern.place, Regex::compile(pattern.constant.text(), budget_)));
  }
  return finish(std::move(call));
}

Result<Expression> Builder::select(Op op, Place place, Expression container, Expression key) {
  if (is_constant_of(Kind::kDevicePart, container) && is_constant_of(Kind::kString, key) &&
      !is_device_field(key.constant.text())) {
    return at(place, unsupported("the field {} of a device", in_quotes(key.constant.text())));
  }
  return make(op, place, operands_of(std::move(container), std::move(key)));
}

bool Builder::has_function(std::string_view name) const {
  return contains(functions_, name, &Overload::name);
}

Result<Expression> Builder::finish(Expression expression) {
  for (const Expression& operand : expression.operands) {
    expression.height = std::max(expression.height, operand.height + 1);
  }
  if (expression.height > kMaxDepth) return too_deep(expression.place);
  if (!needs_no_device(expression)) return expression;

  const PublishedDevice none;
  Result<Value> value = evaluate(expression, DeviceView("", none), budget_);
  if (!value && is_fatal(value.error())) return Failure(std::move(value.error()));
  if (!value) return expression;  // The error counts only if the result depends on it.
  Expression folded = constant_at(expression.place, *std::move(value));
  folded.height = expression.height;
  return folded;
}

}  // namespace kerf::cel
