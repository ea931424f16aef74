#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "scheduler/dra/cel/selector.h"

namespace kerf::test {

constexpr std::string_view kSampleDriver = "gpu.nvidia.com";

// Returns a GPU with an attribute of each type, and one attribute in another domain.
inline PublishedDevice SampleDevice() {
  return {
      .name = "gpu-2",
      .attributes = {{"type", std::string("gpu")},
                     {"productName", std::string("NVIDIA A100-SXM4-40GB")},
                     {"index", std::int64_t{2}},
                     {"healthy", true},
                     {"driverVersion", SemanticVersion{"570.86.15"}},
                     {"resource.kubernetes.io/pcieRoot", std::string("pci0000:00")}},
      .capacity = {{"memory", {.amount = (std::int64_t{40} << 30) * 1000}},
                   {"multiprocessors", {.amount = 108'000}},
                   {"gpu.nvidia.com/slices", {.amount = 1500}}},
  };
}

// Wraps `expression` so that `gpu` and `amounts` are the device's attributes and capacity.
inline std::string WithSampleVariables(std::string_view expression) {
  return fmt::format(
      "cel.bind(gpu, device.attributes[device.driver], "
      "cel.bind(amounts, device.capacity[device.driver], {}))",
      expression);
}

// Returns "true", "false", "refused: " and the compile error, or "error: " and the evaluation
// error.
inline std::string SelectorVerdict(std::string_view expression,
                                   std::string_view driver = kSampleDriver,
                                   const PublishedDevice& device = SampleDevice()) {
  const auto selector = cel::DeviceSelector::compile(expression);
  if (!selector) return "refused: " + selector.error().message;
  const auto matched = selector->matches(driver, device);
  if (!matched) return "error: " + matched.error().message;
  return *matched ? "true" : "false";
}

}  // namespace kerf::test
