#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "scheduler/dra/cel/lexer.h"
#include "scheduler/dra/cel/program.h"

namespace kerf::cel {

using Operands = std::vector<Expression>;

template <typename... Each>
Operands operands_of(Each... each) {
  Operands operands;
  (operands.push_back(std::move(each)), ...);
  return operands;
}

inline Expression constant_at(Place place, Value value) {
  return {.place = place, .constant = std::move(value)};
}

// Makes the constant for a number, negated if `negative` is set. REQUIRES: `token` is a number.
Result<Expression> number_literal(const Token& token, bool negative);

Failure too_deep(Place place);

// Builds the expression tree for the parser, and does all the work that needs no device: it looks
// up functions, compiles patterns, and folds calls, lists and maps of constants.
class Builder {
 public:
  Result<Expression> make(Op op, Place place, Operands operands);
  Result<Expression> call(std::string_view name, Style style, Place place, Operands arguments);
  Result<Expression> select(Op op, Place place, Expression container, Expression key);

  bool has_function(std::string_view name) const;

 private:
  Result<Expression> finish(Expression expression);

  Overloads functions_ = all_functions();
  Budget budget_;
};

}  // namespace kerf::cel
