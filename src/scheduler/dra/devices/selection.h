#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/dra/cel/selector.h"
#include "scheduler/dra/devices/consumption.h"
#include "scheduler/dra/devices/pool.h"

namespace kerf {

// The devices of the cluster that match the selectors of a DeviceClass and of a request. Each
// device is evaluated once.
class DeviceSelection {
 public:
  // Kubernetes limits the cost of a selector for one device, which over a whole cluster could add
  // up to minutes. So the selectors get kFirstSteps in all, plus kStepsPerDevice for each device.
  static constexpr std::size_t kFirstSteps = 10'000'000;
  static constexpr std::size_t kStepsPerDevice = 2'000;

  struct Match {
    const DevicePool::Device* device = nullptr;
    bool failed = false;  // A selector could not be evaluated for the device.
  };

  // Matching GPUs that are interchangeable for a request.
  struct GpuGroup {
    std::string model;
    Bytes memory;
    bool shareable = false;
    Capacities capacity;

    bool operator==(const GpuGroup&) const = default;
  };

  DeviceSelection(const DeviceClass& device_class, const std::vector<std::string>& selectors);

  // Adds the pool's matching devices if `sign` is 1, and removes them if it is -1.
  void count(const DevicePool& pool, int sign);

  // Set if a selector cannot be compiled or costs too much.
  const std::optional<std::string>& fault() const { return fault_; }
  // Set if a selector could not be evaluated for some device.
  std::optional<std::string> failure() const;

  // The matches that are tied to the node, or for "" to no node, in the order of their pools'
  // names.
  std::span<const Match> tied_to(const std::string& node) const;
  bool is_empty() const { return others_ == 0 && gpus_.empty(); }
  // Whether some match is not a physical GPU, such as a MIG instance or a network card.
  bool has_others() const { return others_ > 0; }
  const std::vector<std::pair<GpuGroup, int>>& gpus() const { return gpus_; }

 private:
  struct Step {
    std::string name;  // Names the selector in messages.
    cel::DeviceSelector selector;
  };

  void compile(const std::vector<std::string>& selectors, const std::string& whose);
  Result<bool> evaluate(const DevicePool::Device& device, std::size_t* steps = nullptr) const;
  void tally(const Match& match, int sign);

  std::vector<Step> steps_;
  std::optional<std::string> fault_;
  absl::flat_hash_map<std::string, std::vector<Match>> by_node_;
  std::map<std::string, const DevicePool::Device*> failed_;  // Keyed by device id.
  std::vector<std::pair<GpuGroup, int>> gpus_;
  int others_ = 0;
  std::size_t steps_allowed_ = kFirstSteps;
  std::size_t steps_spent_ = 0;
};

}  // namespace kerf
