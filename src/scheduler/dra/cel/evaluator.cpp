#include "scheduler/dra/cel/evaluator.h"

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "scheduler/dra/cel/compare.h"

namespace kerf::cel {
namespace {

// The cost of formatting an error that the expression then absorbs.
constexpr std::size_t kStepsPerError = 10;

Failure missing_key(const Value& container, const Value& key) {
  std::string shown;
  if (key.is(Kind::kString)) shown = in_quotes(key.text());
  if (key.is(Kind::kInt)) shown = std::to_string(key.as<std::int64_t>());
  if (key.is(Kind::kUint)) shown = std::to_string(key.as<std::uint64_t>());
  if (key.is(Kind::kBool)) shown = key.as<bool>() ? "true" : "false";
  if (container.is(Kind::kDevicePart) &&
      container.as<DevicePart>().level == DevicePart::Level::kNames) {
    const auto& part = container.as<DevicePart>();
    return bad_input("the device has no {} {} in the domain {}",
                     part.of_capacity ? "capacity" : "attribute", shown,
                     in_quotes(part.domain.view));
  }
  return bad_input("the {} has no {} {}", name_of(container.kind()),
                   container.is(Kind::kList) ? "index" : "key", shown);
}

Result<std::optional<Value>> element_at(const List& list, const Value& index) {
  if (index.is(Kind::kInt) || index.is(Kind::kUint)) {
    const std::uint64_t offset = index.is(Kind::kUint)
                                     ? index.as<std::uint64_t>()
                                     : static_cast<std::uint64_t>(index.as<std::int64_t>());
    if (offset < list.size()) return list[offset];
    if (index.is(Kind::kInt) || std::in_range<std::int64_t>(offset)) return std::nullopt;
  }
  return bad_input("this {} cannot index a list", name_of(index.kind()));
}

bool is_map_of_domains(const Value& value) {
  if (value.is(Kind::kMap)) return value.map().of_domains;
  return value.is(Kind::kDevicePart) && value.as<DevicePart>().level == DevicePart::Level::kDomains;
}

class Evaluator {
 public:
  Evaluator(const DeviceView& device, Budget& budget) : device_(device), budget_(budget) {}

  // Evaluates an expression. The result neither is nor contains a DevicePart.
  Result<Value> value(const Expression& expression) {
    Result<Value> result = value_or_part(expression);
    if (!result || !result->is(Kind::kDevicePart)) return result;
    return at(expression.place, device_.build(result->as<DevicePart>(), budget_));
  }

 private:
  Result<Value> value_or_part(const Expression& expression) {
    KERF_TRY(budget_.spend(1));
    switch (expression.op) {
      case Op::kConstant:
        return expression.constant;
      case Op::kVariable:
        return variables_[expression.variable];
      case Op::kList:
        return list(expression);
      case Op::kMap:
        return map(expression);
      case Op::kCall:
        return call(expression);
      case Op::kSelect:
      case Op::kSelectOptional:
      case Op::kHas:
        return select(expression);
      case Op::kAnd:
      case Op::kOr:
        return junction(expression.op == Op::kOr, expression.operands,
                        [this](const Expression& term) { return truth(term); });
      case Op::kChoose:
        return choose(expression);
      case Op::kOrOptional:
      case Op::kOrValue:
        return or_else(expression);
      case Op::kBind:
        return bind(expression);
      default:
        return comprehension(expression);
    }
  }

  Result<bool> truth(const Expression& expression) {
    const Value result = KERF_TRY(value_or_part(expression));
    if (result.is(Kind::kBool)) return result.as<bool>();
    return at(expression.place, bad_input("a condition is {}, not bool", name_of(result.kind())));
  }

  Result<Value> list(const Expression& expression) {
    List elements;
    for (const Expression& operand : expression.operands) {
      elements.push_back(KERF_TRY(value(operand)));
    }
    return elements;
  }

  Result<Value> map(const Expression& expression) {
    Map result;
    for (std::size_t i = 0; i < expression.operands.size(); i += 2) {
      const Place place = expression.operands[i].place;
      Value key = KERF_TRY(value(expression.operands[i]));
      if (KERF_TRY(at(place, find_entry(result, key, budget_))) != nullptr) {
        return at(place, unsupported("a map with the same key twice"));
      }
      Value entry = KERF_TRY(value(expression.operands[i + 1]));
      result.entries.emplace_back(std::move(key), std::move(entry));
    }
    return result;
  }

  Result<Value> call(const Expression& expression) {
    std::array<Value, kMaxArguments> arguments;
    const std::size_t count = expression.operands.size();
    for (std::size_t i = 0; i < count; ++i) {
      arguments.at(i) = KERF_TRY(value(expression.operands[i]));
    }
    const Call details{std::span(arguments).first(count), budget_, expression.regex};
    return at(expression.place, dispatch(expression.overloads, details));
  }

  // Once a chain of selections is optional, so is the rest of it.
  Result<Value> select(const Expression& expression) {
    Value container = KERF_TRY(value_or_part(expression.operands[0]));
    const bool is_test = expression.op == Op::kHas;
    const bool was_optional = container.is(Kind::kOptional);
    if (was_optional) {
      const auto held = container.as<Optional>().value;
      if (!held) return is_test ? Value(false) : container;
      // In Kubernetes, whether an unknown domain exists here depends on how the optional was made.
      if (is_map_of_domains(*held)) {
        return at(expression.place, unsupported("selecting from an optional of all domains"));
      }
      container = *held;
    }
    const Value key = KERF_TRY(value(expression.operands[1]));
    std::optional<Value> found = KERF_TRY(at(expression.place, look_up(container, key)));
    if (is_test) return found.has_value();
    if (was_optional || expression.op == Op::kSelectOptional) return optional(std::move(found));
    if (!found) return at(expression.place, missing_key(container, key));
    return *std::move(found);
  }

  Result<std::optional<Value>> look_up(const Value& container, const Value& key) {
    KERF_TRY(check_key(key));
    if (container.is(Kind::kDevicePart)) {
      return device_.find(container.as<DevicePart>(), key, budget_);
    }
    if (container.is(Kind::kList)) return element_at(container.list(), key);
    if (container.is(Kind::kOptional)) return unsupported("selecting from an optional in another");
    if (!container.is(Kind::kMap)) return std::nullopt;
    const Value* found = KERF_TRY(find_entry(container.map(), key, budget_));
    if (found != nullptr) return *found;
    if (container.map().of_domains) return Value(Map{});
    return std::nullopt;
  }

  Result<Value> optional(std::optional<Value> found) {
    if (!found) return Optional{};
    if (found->is(Kind::kDevicePart)) {
      found = KERF_TRY(device_.build(found->as<DevicePart>(), budget_));
    }
    return optional_of(*std::move(found));
  }

  // Evaluates `||`, `&&`, exists() or all(). A term that equals `decisive` settles the result,
  // whatever errors the terms before or after it give, unless one that is evaluated is fatal.
  template <typename Terms, typename Test>
  Result<Value> junction(bool decisive, const Terms& terms, Test test) {
    std::optional<Error> first_error;
    for (const auto& term : terms) {
      Result<bool> result = test(term);
      if (result) {
        if (*result == decisive) return decisive;
        continue;
      }
      if (is_fatal(result.error())) return Failure(std::move(result.error()));
      KERF_TRY(budget_.spend(kStepsPerError));
      if (!first_error) first_error = std::move(result.error());
    }
    if (first_error) return Failure(*std::move(first_error));
    return !decisive;
  }

  Result<Value> choose(const Expression& expression) {
    const bool condition = KERF_TRY(truth(expression.operands[0]));
    return value_or_part(expression.operands[condition ? 1 : 2]);
  }

  Result<Value> or_else(const Expression& expression) {
    Value first = KERF_TRY(value(expression.operands[0]));
    if (!first.is(Kind::kOptional)) return first;
    const auto& held = first.as<Optional>().value;
    if (!held) return value(expression.operands[1]);
    return expression.op == Op::kOrValue ? *held : first;
  }

  // An error in the bound value counts only where the variable is used.
  Result<Value> bind(const Expression& expression) {
    Result<Value> bound = value_or_part(expression.operands[0]);
    if (!bound && is_fatal(bound.error())) return bound;
    if (!bound) KERF_TRY(budget_.spend(kStepsPerError));
    variables_.push_back(std::move(bound));
    Result<Value> result = value_or_part(expression.operands[1]);
    variables_.pop_back();
    return result;
  }

  Result<Value> comprehension(const Expression& expression) {
    const Value range = KERF_TRY(range_of(expression.operands[0]));
    variables_.emplace_back();
    Result<Value> result = fold(expression, range.list());
    variables_.pop_back();
    return result;
  }

  // Returns what a macro iterates over: a list, or the keys of a map as a list.
  Result<Value> range_of(const Expression& expression) {
    Value range = KERF_TRY(value(expression));
    if (range.is(Kind::kList)) return range;
    if (!range.is(Kind::kMap)) {
      return at(expression.place,
                bad_input("a macro ranges over {}, not a list or a map", name_of(range.kind())));
    }
    KERF_TRY(budget_.spend(range.weight()));
    List keys;
    for (const auto& entry : range.map().entries) keys.push_back(entry.first);
    return keys;
  }

  Result<Value> fold(const Expression& expression, const List& range) {
    const auto passes = [&](const Value& element) {
      variables_.back() = element;
      return truth(expression.operands[1]);
    };
    if (expression.op == Op::kAll || expression.op == Op::kExists) {
      return junction(expression.op == Op::kExists, range, passes);
    }
    std::size_t passed = 0;
    List collected;
    for (const Value& element : range) {
      if (!KERF_TRY(passes(element))) continue;
      ++passed;
      if (expression.op == Op::kCollect) {
        collected.push_back(KERF_TRY(value(expression.operands[2])));
      }
    }
    if (expression.op == Op::kExistsOne) return passed == 1;
    return collected;
  }

  const DeviceView& device_;
  Budget& budget_;
  std::vector<Result<Value>> variables_;  // The variables in scope, outermost first.
};

}  // namespace

Result<Value> evaluate(const Expression& expression, const DeviceView& device, Budget& budget) {
  return Evaluator(device, budget).value(expression);
}

}  // namespace kerf::cel
