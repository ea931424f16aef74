#include "scheduler/dra/cel/functions.h"
#include "scheduler/dra/cel/ordered_methods.h"

namespace kerf::cel {
namespace {

Result<Value> read_quantity(const Call& call) { return KERF_TRY(Quantity::parse(call[0].text())); }

Result<Value> is_quantity(const Call& call) {
  const Result<Quantity> quantity = Quantity::parse(call[0].text());
  if (!quantity && is_fatal(quantity.error())) return Failure(quantity.error());
  return quantity.has_value();
}

Result<Value> quantity_sign(const Call& call) {
  return std::int64_t{call[0].as<Quantity>().compare(Quantity::of_integer(0))};
}

Result<Value> quantity_is_integer(const Call& call) {
  return KERF_TRY(call[0].as<Quantity>().as_integer()).has_value();
}

Result<Value> quantity_as_integer(const Call& call) {
  const auto integer = KERF_TRY(call[0].as<Quantity>().as_integer());
  if (!integer) return bad_input("a quantity is not an integer");
  return *integer;
}

Result<Value> quantity_as_double(const Call& call) {
  return KERF_TRY(call[0].as<Quantity>().as_double());
}

template <bool Subtract>
Result<Value> add_quantities(const Call& call) {
  const Quantity term =
      call[1].is(Kind::kInt) ? Quantity::of_integer(call.integer(1)) : call[1].as<Quantity>();
  return KERF_TRY(call[0].as<Quantity>().plus(Subtract ? term.negated() : term));
}

}  // namespace

Overloads quantity_functions() {
  using enum Kind;
  using enum Style;
  Overloads all{
      {"quantity", kFunction, {kString}, read_quantity},
      {"isQuantity", kFunction, {kString}, is_quantity},
      {"sign", kFunction, {kQuantity}, quantity_sign},
      {"isInteger", kMethod, {kQuantity}, quantity_is_integer},
      {"asInteger", kMethod, {kQuantity}, quantity_as_integer},
      {"asApproximateFloat", kMethod, {kQuantity}, quantity_as_double},
      {"add", kMethod, {kQuantity, kQuantity}, add_quantities<false>},
      {"add", kMethod, {kQuantity, kInt}, add_quantities<false>},
      {"sub", kMethod, {kQuantity, kQuantity}, add_quantities<true>},
      {"sub", kMethod, {kQuantity, kInt}, add_quantities<true>},
  };
  add_ordered_methods<Quantity>(all, kQuantity);
  return all;
}

}  // namespace kerf::cel
