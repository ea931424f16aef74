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

// REQUIRES: `token` is a number.
Result<Expression> number_literal(const Token& token, bool negative);

Failure too_deep(Place place);

// Makes the expressions of one program. It does all that can be done without a device: it looks
// up functions, compiles patterns, and works out calls, lists and maps of constants.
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
