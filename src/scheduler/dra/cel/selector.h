#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "model/resource_slice.h"

namespace kerf::cel {

struct Program;

// A CEL expression that picks DRA devices. docs/reference/selectors.md has the language and its
// limits. Copies share one immutable program, which any number of threads may run.
//
// An error is a cause, to follow words such as "selector 1 of request gpu: ".
class DeviceSelector {
 public:
  static Result<DeviceSelector> compile(std::string_view expression);

  // An error where Kubernetes' evaluation gives one (missing attribute, wrong type, overflow,
  // cost), and wherever Kerf cannot be sure of giving Kubernetes' answer. Adds its cost to `steps`.
  Result<bool> matches(std::string_view driver, const PublishedDevice& device,
                       std::size_t* steps = nullptr) const;

 private:
  explicit DeviceSelector(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  std::shared_ptr<const Program> program_;
};

}  // namespace kerf::cel
