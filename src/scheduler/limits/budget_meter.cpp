#include "scheduler/limits/budget_meter.h"

#include <algorithm>
#include <vector>

#include "base/containers.h"
#include "base/rounding.h"
#include "scheduler/framework/deadline.h"

namespace kerf {
namespace {

constexpr std::int64_t kSlicesPerWindow = 30;
// A pod that ended while no leader counted is charged for half of that time, up to this much.
constexpr Millis kLongestGuess{300'000};

// Time is counted in whole seconds, so that no rounding error adds up.
std::int64_t seconds_of(Millis time) { return time.count() / 1000; }

std::int64_t slice_seconds(const UseBudget& budget) {
  return std::max<std::int64_t>(seconds_of(budget.window) / kSlicesPerWindow, 1);
}

void charge(BudgetAccount& account, const UseBudget& budget, MilliGpu rate, Millis from,
            Millis until) {
  const std::int64_t length = slice_seconds(budget);
  const std::int64_t last = seconds_of(until);
  for (std::int64_t second = std::max(seconds_of(from), last - seconds_of(budget.window) - length);
       second < last && rate > MilliGpu();) {
    const Millis end(1000 * length * ((second / length) + 1));
    auto slice = std::ranges::lower_bound(account.slices, end, {}, &BudgetAccount::Slice::end);
    if (slice == account.slices.end() || slice->end != end) {
      slice = account.slices.insert(slice, {end});
    }
    const std::int64_t next = std::min(seconds_of(end), last);
    slice->milli_gpu_seconds += rate.count() * (next - second);
    second = next;
  }
}

std::int64_t total_of(const BudgetAccount& account) {
  std::int64_t total = 0;
  for (const BudgetAccount::Slice& slice : account.slices) total += slice.milli_gpu_seconds;
  return total;
}

// The use at or above which the budget counts as spent.
std::int64_t threshold_of(const BudgetAccount& account, const UseBudget& budget) {
  return budget.milli_gpu_hours * (account.is_spent ? 3240 : 3600);
}

// Follows the use through the expiry of each slice, until it is the same in every window.
std::optional<Millis> next_change_of(BudgetAccount account, const UseBudget& budget, Millis now) {
  const std::int64_t threshold = threshold_of(account, budget);
  const std::int64_t rate = account.rate.count();
  const std::int64_t length = slice_seconds(budget);
  const Millis current_end(1000 * length * ((seconds_of(now) / length) + 1));
  std::int64_t total = total_of(account);
  if (account.slices.empty() || account.slices.back().end < current_end) {
    account.slices.push_back({current_end});
  }
  account.slices.back().milli_gpu_seconds += rate * (seconds_of(current_end) - seconds_of(now));
  std::int64_t second = seconds_of(now);
  for (const auto& [end, used] : account.slices) {
    const std::int64_t expiry = seconds_of(end + budget.window);
    if (!account.is_spent && total + (rate * (expiry - second)) > threshold) {
      return Millis(
          1000 * (second + std::max<std::int64_t>(divide_rounding_up(threshold - total, rate), 1)));
    }
    total += (rate * (expiry - second)) - used;
    second = expiry;
    if (account.is_spent && total < threshold) return end + budget.window;
  }
  return std::nullopt;
}

}  // namespace

void BudgetMeter::follow_queues() {
  meters_.clear();
  // An invalid Queue has no budget, but keeps its account until it is corrected.
  std::set<std::string_view> invalid;
  for (const QueueId id : quota_->tree().top_down()) {
    const Queue& spec = quota_->tree()[id].spec;
    if (!spec.problem.empty()) invalid.insert(spec.name);
    if (!spec.budget) continue;
    meters_[spec.name] = {id, *spec.budget};
    use_.queues.try_emplace(spec.name);
  }
  std::erase_if(use_.queues, [&](const auto& one) {
    return !meters_.contains(one.first) && !invalid.contains(one.first);
  });
}

MilliGpu BudgetMeter::weighted_gpus(const UseBudget& budget, const Amounts& held) const {
  WideInt total = quota_->cost_model().gpus_in(held) * 1000;
  for (const auto& [model, weight] : budget.model_weights) {
    total +=
        held[quota_->cost_model().position_of({QuotaKey::Kind::kModel, model})] * (weight - 1000);
  }
  return MilliGpu(static_cast<std::int64_t>(std::max<WideInt>(total, 0) / 1000));
}

// The pods that still run show what they have used since the counts were saved.
void BudgetMeter::charge_for_absence(Millis now) {
  const Millis saved_at = std::min(use_.counted_until, now);
  ledger_->for_each_node([&](NodeId node) {
    for (const Booking& booking : ledger_->bookings(node)) {
      if (booking.is_for_a_waiting_pod() || booking.pod == Booking::kUnknownPods) continue;
      for (const QueueId id : quota_->tree()[quota_->queue_of(booking)].path) {
        const Queue& spec = quota_->tree()[id].spec;
        if (!spec.budget) continue;
        BudgetAccount& account = use_.queues.at(spec.name);
        const MilliGpu rate = weighted_gpus(*spec.budget, quota_->cost_model().of(node, booking));
        charge(account, *spec.budget, rate, std::max(booking.since, saved_at), now);
        if (booking.since <= saved_at) account.rate -= rate;
      }
    }
  });
  const Millis guess = std::min(Millis((now - saved_at).count() / 2), kLongestGuess);
  for (const auto& [name, meter] : meters_) {
    BudgetAccount& account = use_.queues.at(name);
    charge(account, meter.budget, account.rate, saved_at, saved_at + guess);
  }
  // A predecessor whose clock was ahead has counted the time up to then already.
  use_.counted_until = std::max(use_.counted_until, now);
}

bool BudgetMeter::update(Millis now) {
  // A snapshot without budgets has no time of its last count.
  if (restored_ && restored_->queues.empty()) restored_.reset();
  const bool is_restored = restored_.has_value();
  if (is_restored) use_ = *std::exchange(restored_, std::nullopt);
  if (std::exchange(quota_generation_, quota_->generation()) != quota_->generation() ||
      is_restored) {
    follow_queues();
  }
  if (is_restored) charge_for_absence(now);
  std::set<std::string> spent;
  for (const auto& [name, meter] : meters_) {
    BudgetAccount& account = use_.queues.at(name);
    charge(account, meter.budget, account.rate, use_.counted_until, now);
    std::erase_if(account.slices,
                  [&](const auto& slice) { return slice.end + meter.budget.window <= now; });
    account.rate = weighted_gpus(meter.budget, quota_->used(meter.queue));
    account.is_spent = total_of(account) >= threshold_of(account, meter.budget);
    if (account.is_spent) spent.insert(name);
  }
  ledger_->work().add(meters_.size());
  use_.counted_until = std::max(use_.counted_until, now);
  if (spent == spent_) return false;
  quota_->set_spent_budgets(spent_ = std::move(spent));
  return true;
}

std::optional<Millis> BudgetMeter::next_change() const {
  std::optional<Millis> first;
  for (const auto& [name, meter] : meters_) {
    set_if_earlier(first, next_change_of(use_.queues.at(name), meter.budget, use_.counted_until));
  }
  return first;
}

std::optional<std::int64_t> BudgetMeter::used_by(const std::string& queue) const {
  const BudgetAccount* account = find_or_null(use_.queues, queue);
  const Meter* meter = find_or_null(meters_, queue);
  if (account == nullptr || meter == nullptr) return std::nullopt;
  const std::int64_t step = std::max<std::int64_t>(meter->budget.milli_gpu_hours / 1000, 1);
  return total_of(*account) / 3600 / step * step;
}

}  // namespace kerf
