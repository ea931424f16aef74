#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "scheduler/dra/cel/functions.h"
#include "scheduler/dra/cel/place.h"
#include "scheduler/dra/cel/value.h"

namespace kerf::cel {

// With the operands of each.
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
  // Each of these has one more variable in scope after its first operand.
  kBind,       // Value, body.
  kAll,        // Range, condition.
  kExists,     // Range, condition.
  kExistsOne,  // Range, condition.
  kCollect,    // Range, condition, element: map() and filter().
};

struct Expression {
  Op op = Op::kConstant;
  Place place;
  std::vector<Expression> operands;
  std::size_t height = 1;      // At most kMaxDepth, which bounds all recursion over the tree.
  Value constant;              // Of a kConstant.
  std::size_t variable = 0;    // Of a kVariable: how many are in scope outside of it.
  Overloads overloads;         // Of a kCall.
  std::optional<Regex> regex;  // Of a kCall with a constant pattern.
};

struct Program {
  Expression root;
};

}  // namespace kerf::cel
