#include "scheduler/dra/devices/device_search.h"

#include <algorithm>
#include <limits>
#include <string>

#include "base/containers.h"

namespace kerf {
namespace {

// The device's attribute with this fully qualified name, or null.
const DeviceAttribute* attribute_of(const DevicePool::Device& device, const std::string& name) {
  const auto& all = device.published->attributes;
  if (const DeviceAttribute* found = find_or_null(all, name)) return found;
  const std::size_t slash = name.find('/');
  if (slash == std::string::npos || name.compare(0, slash, device.pool->driver()) != 0) {
    return nullptr;
  }
  return find_or_null(all, name.substr(slash + 1));
}

// One request may get several shares of one device.
bool may_repeat(const DeviceCandidates& want, const DeviceOption& option) {
  return option.share && !want.device_request->all && !want.device_request->admin;
}

}  // namespace

bool DeviceSearch::meets_constraints(const DeviceCandidates& want,
                                     const DevicePool::Device& device) const {
  return std::ranges::all_of(want.spec->rules, [&](const DeviceConstraint& rule) {
    if (!want.device_request->is_named_in(rule.requests)) return true;
    const DeviceAttribute* own = attribute_of(device, rule.attribute);
    return own != nullptr && std::ranges::all_of(picks_, [&](const Pick& pick) {
             return pick.want->claim != want.claim ||
                    !pick.want->device_request->is_named_in(rule.requests) ||
                    (*attribute_of(*pick.option->device, rule.attribute) == *own) != rule.distinct;
           });
  });
}

bool DeviceSearch::is_in_use(const DevicePool::Device& device) const {
  return held_of(device) != nullptr || std::ranges::any_of(picks_, [&device](const Pick& pick) {
           return pick.option->device == &device && !pick.want->device_request->admin;
         });
}

bool DeviceSearch::has_capacity(const DeviceOption& option) const {
  const HeldDevices::Use* held = held_of(*option.device);
  if (held != nullptr && held->exclusive > 0) return false;
  return std::ranges::all_of(*option.share, [&](const auto& taken) {
    const std::string& name = taken.first;
    WideInt sum = taken.second;
    if (held != nullptr && held->shared.contains(name)) sum += held->shared.at(name);
    for (const Pick& pick : picks_) {
      if (pick.option->device != option.device || pick.want->device_request->admin) continue;
      sum += pick.option->share->at(name);
    }
    return sum <= option.device->published->capacity.at(name).amount;
  });
}

bool DeviceSearch::has_gpu(const GpuAllocation& allocation) const {
  GpuState left = node_->gpus[allocation.gpu];
  for (const Pick& pick : picks_) {
    const std::optional<GpuAllocation>& other = pick.option->gpu;
    if (other && other->gpu == allocation.gpu) left.subtract(*other);
  }
  left.subtract(allocation);
  return !left.is_overbooked();
}

std::vector<WideInt> DeviceSearch::counters_left(const DevicePool& pool) const {
  const auto draw = [](const DevicePool::Device& device, std::vector<WideInt>& left) {
    for (const auto& [counter, amount] : device.consumes) left[counter] -= amount;
  };
  const auto [unheld, is_new] =
      unheld_counters_.try_emplace(&pool, pool.counters().begin(), pool.counters().end());
  for (std::size_t i = 0; is_new && i < pool.devices().size(); ++i) {
    if (held_of(pool.devices()[i]) != nullptr) draw(pool.devices()[i], unheld->second);
  }
  std::vector<WideInt> left = unheld->second;
  std::vector<const DevicePool::Device*> drawn;
  for (const Pick& pick : picks_) {
    const DevicePool::Device* device = pick.option->device;
    if (device->pool != &pool || pick.want->device_request->admin || held_of(*device) != nullptr ||
        contains(drawn, device)) {
      continue;
    }
    draw(*drawn.emplace_back(device), left);
  }
  return left;
}

WideInt DeviceSearch::counters_left(const DevicePool::Device& device) const {
  WideInt least = std::numeric_limits<std::int64_t>::max();
  if (device.consumes.empty() || is_in_use(device)) return least;
  const std::vector<WideInt> left = counters_left(*device.pool);
  for (const auto& [counter, amount] : device.consumes) {
    least = std::min(least, left[counter] - amount);
  }
  return least;
}

bool DeviceSearch::allows(const DeviceCandidates& want, const DeviceOption& option) const {
  const DevicePool::Device& device = *option.device;
  const bool is_admin = want.device_request->admin;
  // A claim lists a device once, unless it has shares of it.
  const auto has_it_already = [&](const Pick& pick) {
    return pick.option->device == &device && pick.want->claim == want.claim;
  };
  if (!option.share && std::ranges::any_of(picks_, has_it_already)) return false;
  if (!meets_constraints(want, device)) return false;
  if (is_admin) return true;
  return (option.share ? has_capacity(option) : !is_in_use(device)) &&
         (!option.gpu || has_gpu(*option.gpu)) && counters_left(device) >= 0;
}

bool DeviceSearch::has_enough(const DeviceCandidates& want, std::size_t missing,
                              std::size_t first) {
  for (std::size_t i = first; i < want.options.size() && missing > 0 && --steps_left_ > 0; ++i) {
    if (!allows(want, want.options[i])) continue;
    missing = may_repeat(want, want.options[i]) ? 0 : missing - 1;
  }
  return missing == 0;
}

// This looks ahead, so that a pick that starves a later request is taken back at once.
bool DeviceSearch::fill(std::size_t position, std::size_t missing, std::size_t first) {
  if (missing == 0) {
    return position + 1 == wants_.size() || fill(position + 1, wants_[position + 1]->count, 0);
  }
  const DeviceCandidates& want = *wants_[position];
  const bool can_repeat = first > 0 && may_repeat(want, want.options[first - 1]);
  if (!has_enough(want, missing, can_repeat ? first - 1 : first)) return false;
  for (std::size_t later = position + 1; later < wants_.size(); ++later) {
    if (!has_enough(*wants_[later], wants_[later]->count, 0)) return false;
  }
  const auto try_option = [&](std::size_t i) {
    if (--steps_left_ <= 0 || !allows(want, want.options[i])) return false;
    picks_.push_back({&want, &want.options[i]});
    if (fill(position, missing - 1, i + 1)) return true;
    picks_.pop_back();
    return false;
  };
  for (std::size_t i = first; i < want.options.size(); ++i) {
    if (try_option(i)) return true;
  }
  return can_repeat && try_option(first - 1);
}

bool DeviceSearch::run(std::vector<const DeviceCandidates*> wants) {
  --steps_left_;
  wants_ = std::move(wants);
  picks_.clear();
  // The requests with the least choice go first.
  std::ranges::stable_sort(wants_, {}, [](const DeviceCandidates* want) {
    return std::ssize(want->options) - static_cast<std::ptrdiff_t>(want->count);
  });
  return wants_.empty() || fill(0, wants_.front()->count, 0);
}

}  // namespace kerf
