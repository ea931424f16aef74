#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "model/resource_slice.h"

namespace kerf::cel {

struct Program;

// A compiled CEL expression that selects DRA devices. This class is the interface of the CEL
// interpreter: the lexer, parser and builder make a Program, which the evaluator runs.
// docs/reference/selectors.md describes the language and its limits. Copies share one immutable
// program, which any number of threads may run.
//
// An error's message is worded to follow a prefix such as "selector 1 of request gpu: ".
class DeviceSelector {
 public:
  static Result<DeviceSelector> compile(std::string_view expression);

  // Returns whether the device matches. Fails where Kubernetes' evaluation fails (a missing
  // attribute, a wrong type, an overflow, the cost limit), and wherever Kerf cannot be sure of
  // giving Kubernetes' answer. Adds the cost of the evaluation to `steps`, unless that is null.
  Result<bool> matches(std::string_view driver, const PublishedDevice& device,
                       std::size_t* steps = nullptr) const;

 private:
  explicit DeviceSelector(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  std::shared_ptr<const Program> program_;
};

}  // namespace kerf::cel
