#include "scheduler/dra/devices/selection.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "base/text.h"
#include "model/gpu_name.h"

namespace kerf {

DeviceSelection::DeviceSelection(const DeviceClass& device_class,
                                 const std::vector<std::string>& selectors) {
  compile(device_class.selectors, " of the class " + in_quotes(device_class.name));
  compile(selectors, "");
}

void DeviceSelection::compile(const std::vector<std::string>& selectors, const std::string& whose) {
  for (std::size_t i = 0; i < selectors.size() && !fault_; ++i) {
    std::string name = fmt::format("selector {}{}", i + 1, whose);
    if (auto selector = cel::DeviceSelector::compile(selectors[i])) {
      steps_.push_back({std::move(name), std::move(*selector)});
    } else {
      fault_ = fmt::format("{}: {}", name, selector.error().message);
    }
  }
}

Result<bool> DeviceSelection::evaluate(const DevicePool::Device& device, std::size_t* steps) const {
  for (const auto& [name, selector] : steps_) {
    const Result<bool> passes = selector.matches(device.pool->driver(), *device.published, steps);
    if (!passes) return bad_input("{} fails on {}: {}", name, device.id, passes.error().message);
    if (!*passes) return false;
  }
  return true;
}

void DeviceSelection::count(const DevicePool& pool, int sign) {
  if (fault_) return;
  if (sign < 0) {
    for (const std::string& node : pool.nodes()) {
      const auto matches = by_node_.find(node);
      if (matches == by_node_.end()) continue;
      std::erase_if(matches->second, [&](const Match& match) {
        if (match.device->pool == &pool) tally(match, -1);
        return match.device->pool == &pool;
      });
      if (matches->second.empty()) by_node_.erase(matches);
    }
    return;
  }
  const auto pool_of = [](const Match& match) {
    return std::tie(match.device->pool->driver(), match.device->pool->name());
  };
  for (const DevicePool::Device& device : pool.devices()) {
    // Kerf would overbook a node if it allocated a device that takes the node's CPU or memory.
    const Result<bool> passes =
        device.published->takes_node_resources ? false : evaluate(device, &steps_spent_);
    steps_allowed_ += kStepsPerDevice;
    if (steps_spent_ > steps_allowed_) {
      fault_ = fmt::format("its selectors cost more than {} steps for each device",
                           with_commas(kStepsPerDevice));
      by_node_.clear();
      failed_.clear();
      return;
    }
    if (passes == false) continue;
    const Match match{&device, !passes};
    std::vector<Match>& matches = by_node_[device.published->available_on.node];
    matches.insert(std::ranges::upper_bound(matches, pool_of(match), {}, pool_of), match);
    tally(match, 1);
  }
}

void DeviceSelection::tally(const Match& match, int sign) {
  const PublishedDevice& device = *match.device->published;
  if (match.failed) {
    if (sign > 0) {
      failed_[match.device->id] = match.device;
    } else {
      failed_.erase(match.device->id);
    }
    return;
  }
  if (!device.gpu || !device.gpu->mig_profile.empty()) {
    others_ += sign;
    return;
  }
  GpuGroup group{model_name(device.gpu->product, device.gpu->memory), device.gpu->memory,
                 device.shareable, device.capacity};
  auto known = std::ranges::find(gpus_, group, &std::pair<GpuGroup, int>::first);
  if (known == gpus_.end()) known = gpus_.emplace(known, std::move(group), 0);
  known->second += sign;
  if (known->second == 0) gpus_.erase(known);
}

std::optional<std::string> DeviceSelection::failure() const {
  if (failed_.empty()) return std::nullopt;
  return evaluate(*failed_.begin()->second).error().message;
}

std::span<const DeviceSelection::Match> DeviceSelection::tied_to(const std::string& node) const {
  const auto matches = by_node_.find(node);
  return matches != by_node_.end() ? std::span(matches->second) : std::span<const Match>();
}

}  // namespace kerf
