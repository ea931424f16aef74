#include "scheduler/dra/cel/selector.h"

#include "scheduler/dra/cel/evaluator.h"
#include "scheduler/dra/cel/parser.h"

namespace kerf::cel {
namespace {

Result<bool> verdict_of(const Value& result) {
  if (result.is(Kind::kBool)) return result.as<bool>();
  return bad_input("the result is {}, not bool", name_of(result.kind()));
}

}  // namespace

Result<DeviceSelector> DeviceSelector::compile(std::string_view expression) {
  Program program = KERF_TRY(parse(expression));
  if (program.root.op == Op::kConstant) KERF_TRY(verdict_of(program.root.constant));
  return DeviceSelector(std::make_shared<const Program>(std::move(program)));
}

Result<bool> DeviceSelector::matches(std::string_view driver, const PublishedDevice& device,
                                     std::size_t* steps) const {
  Budget budget;
  const Result<Value> result = evaluate(program_->root, DeviceView(driver, device), budget);
  if (steps != nullptr) *steps += budget.spent();
  return result.and_then(verdict_of);
}

}  // namespace kerf::cel
