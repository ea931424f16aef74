#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "scheduler/dra/cel/functions.h"
#include "scheduler/dra/cel/place.h"
#include "scheduler/dra/cel/value.h"

namespace kerf::cel {

// The operation of a node in the expression tree. The comments list the operands of each.
enum class Op : std::uint8_t {
  kConstant,
  kVariable,
  kList,            // The elements.
  kMap,             // Keys and values in turn.
  kCall,            // The arguments.
  kSelect,          // Container, key: `a.b` and `a[b]`.
  kSelectOptional,  // Container, key: `a.?b` and `a[?b]`.
  kHas,             // Container, key.
  kAnd,             // Two or more terms.
  kOr,              // Two or more terms.
  kChoose,          // Condition, then, else.
  kOrOptional,      // Optional, alternative.
  kOrValue,         // Optional, alternative.
  // In the following operations, one more variable is in scope after the first operand.
  kBind,       // Value, body.
  kAll,        // Range, condition.
  kExists,     // Range, condition.
  kExistsOne,  // Range, condition.
  kCollect,    // Range, condition, element: map() and filter().
};

// A node in the tree that the parser builds and the evaluator walks.
struct Expression {
  Op op = Op::kConstant;
  Place place;
  std::vector<Expression> operands;
  std::size_t height = 1;      // At most kMaxDepth, which bounds all recursion over the tree.
  Value constant;              // The value of a kConstant.
  std::size_t variable = 0;    // A kVariable's index in the scope, outermost first.
  Overloads overloads;         // The candidate functions of a kCall.
  std::optional<Regex> regex;  // The compiled pattern of a kCall, if it is constant.
};

struct Program {
  Expression root;
};

}  // namespace kerf::cel
