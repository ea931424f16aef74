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

// The devices of a cluster that pass a class's selectors and a request's. Each is judged once.
class DeviceSelection {
 public:
  // Kubernetes limits the cost for one device, which over a whole cluster could take minutes. So
  // the selectors have these steps to begin with, and these more for each device.
  static constexpr std::size_t kFirstSteps = 10'000'000;
  static constexpr std::size_t kStepsPerDevice = 2'000;

  struct Match {
    const DevicePool::Device* device = nullptr;
    bool failed = false;  // A selector could not be evaluated for it.
  };

  // Matching GPUs that are alike for a request.
  struct GpuGroup {
    std::string model;
    Bytes memory;
    bool shareable = false;
    Capacities capacity;

    bool operator==(const GpuGroup&) const = default;
  };

  DeviceSelection(const DeviceClass& device_class, const std::vector<std::string>& selectors);

  // `sign` is 1 or -1.
  void count(const DevicePool& pool, int sign);

  // Why a selector cannot be compiled, or costs too much.
  const std::optional<std::string>& fault() const { return fault_; }
  // Why one could not be evaluated for a device, if that has happened.
  std::optional<std::string> failure() const;

  // Those that are tied to the node, or with "" to none. In the order of their pools' names.
  std::span<const Match> tied_to(const std::string& node) const;
  bool is_empty() const { return others_ == 0 && gpus_.empty(); }
  // Matches that are no whole GPUs of the ledger's.
  bool has_others() const { return others_ > 0; }
  const std::vector<std::pair<GpuGroup, int>>& gpus() const { return gpus_; }

 private:
  struct Step {
    std::string name;  // For messages.
    cel::DeviceSelector selector;
  };

  void compile(const std::vector<std::string>& selectors, const std::string& whose);
  Result<bool> judge(const DevicePool::Device& device, std::size_t* steps = nullptr) const;
  void tally(const Match& match, int sign);

  std::vector<Step> steps_;
  std::optional<std::string> fault_;
  absl::flat_hash_map<std::string, std::vector<Match>> by_node_;
  std::map<std::string, const DevicePool::Device*> failed_;  // By id.
  std::vector<std::pair<GpuGroup, int>> gpus_;
  int others_ = 0;
  std::size_t steps_allowed_ = kFirstSteps;
  std::size_t steps_spent_ = 0;
};

}  // namespace kerf
