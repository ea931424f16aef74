#include "node/config/gpu_operator.h"

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "node/config/host_paths.h"

namespace kerf {
namespace {

constexpr const char* kToolkitReadyFile = "/run/nvidia/validations/toolkit-ready";
constexpr const char* kDriverReadyFile = "/run/nvidia/validations/driver-ready";

}  // namespace

// The first label exists from version 26.7 of the Operator on. The Operator never pauses a label
// whose value is "false", as the second one's is on a node where the agent replaces NVIDIA's
// plugin. The third label covers that case.
std::string find_operator_pause(const Json& node_labels) {
  for (const char* key : {"nvidia.com/gpu.deploy.client", "nvidia.com/gpu.deploy.device-plugin",
                          "nvidia.com/gpu.deploy.dcgm-exporter"}) {
    const std::string value = node_labels[key].text();
    if (value.find("paused-for-") != std::string::npos) return fmt::format("{}={}", key, value);
  }
  return {};
}

std::string GpuOperator::update(const AgentConfig& config, const std::string& pause) {
  if (!pause.empty()) {
    is_validated_ = false;
    return "the GPU Operator has paused this node with the label " + pause;
  }
  if (!config.gpu_operator || is_validated_) return {};
  if (!path_exists(seen_on_host(config, kToolkitReadyFile))) {
    return fmt::format("the GPU Operator has not written {} yet; see its validator's pod",
                       kToolkitReadyFile);
  }
  read_roots(config);
  is_validated_ = true;
  return {};
}

void GpuOperator::read_roots(const AgentConfig& config) {
  driver_root_.clear();
  dev_root_.clear();
  const std::string text = read_file(seen_on_host(config, kDriverReadyFile)).value_or("");
  for (const std::string& line : split_list(text, '\n')) {
    const std::string value = line.substr(line.find('=') + 1);
    if (line.starts_with("NVIDIA_DRIVER_ROOT=/")) driver_root_ = value;
    if (line.starts_with("NVIDIA_DEV_ROOT=/")) dev_root_ = value;
  }
}

void GpuOperator::apply_roots(AgentConfig& config) const {
  if (driver_root_.empty()) return;
  config.driver_root = driver_root_;
  config.dev_root = dev_root_;
}

}  // namespace kerf
