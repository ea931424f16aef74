#include "scheduler/quota/fair_order.h"

#include <algorithm>
#include <span>
#include <string>

#include "base/containers.h"
#include "base/portable_math.h"

namespace kerf {
namespace {

constexpr Millis kEpoch{10'000};
constexpr double kBillion = 1e9;

double ratio(WideInt part, WideInt whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

}  // namespace

double FairOrder::borrowed_by(QueueId id) const {
  const Amounts held = quota_->committed(id);
  const Amounts& guarantee = quota_->entitlements()[id.index()].guarantee;
  const Amounts& capacity = quota_->cost_model().capacity();
  const auto& guaranteed_to_any = quota_->entitlements()[QueueTree::kRoot.index()].is_guaranteed;
  // Where only GPUs are guaranteed, the CPU that comes with them must not decide the order.
  const bool all_count = !contains(guaranteed_to_any, true);
  double most = 0;
  for (std::size_t key = 0; key < held.size(); ++key) {
    const QuotaKey::Kind kind = quota_->cost_model().keys()[key].kind;
    if (kind != QuotaKey::Kind::kModel &&
        (kind == QuotaKey::Kind::kGpu || all_count || guaranteed_to_any[key])) {
      most = std::max(most, ratio(held[key] - guarantee[key], capacity[key]));
    }
  }
  return most;
}

const FairOrder::SortKey& FairOrder::sort_key_of(QueueId id) const {
  SortKey& sort_key = sort_keys_[id.index()];
  const std::pair version(this->version(), quota_->version(id));
  if (sort_key.version == version) return sort_key;

  const Amounts held = quota_->committed(id);
  const Amounts& guarantee = quota_->entitlements()[id.index()].guarantee;
  double filled = -1;
  for (std::size_t key = 0; key < held.size(); ++key) {
    if (quota_->cost_model().keys()[key].kind == QuotaKey::Kind::kGpu &&
        held[key] > guarantee[key]) {
      filled = std::max(filled, 1.0);
    }
    if (guarantee[key] > 0) filled = std::max(filled, ratio(held[key], guarantee[key]));
  }
  if (filled >= 0 && filled < 1) return sort_key = {false, filled, version};

  const Queue& spec = quota_->tree()[id].spec;
  const auto recent = recent_.find(spec.name);
  const double recently =
      recent != recent_.end() ? static_cast<double>(recent->second) / kBillion : 0;
  return sort_key = {true, (borrowed_by(id) + recently) / static_cast<double>(spec.weight),
                     version};
}

bool FairOrder::precedes(QueueId a, QueueId b) const {
  const QueueTree& tree = quota_->tree();
  const auto [left, right] = std::mismatch(tree[a].path.rbegin(), tree[a].path.rend(),
                                           tree[b].path.rbegin(), tree[b].path.rend());
  if (left == tree[a].path.rend() || right == tree[b].path.rend()) {
    return right != tree[b].path.rend();
  }
  return key_of(*left) < key_of(*right);
}

FairOrder::Key FairOrder::key_of(QueueId id) const {
  sort_keys_.resize(quota_->tree().id_limit());
  const SortKey& sort_key = sort_key_of(id);
  return {quota_->tree()[id].is_over_budget, sort_key.has_reached_guarantee, sort_key.usage,
          quota_->tree()[id].rank};
}

void FairOrder::advance(Millis now) {
  if (!quota_->is_enabled() || half_life_ == Millis()) return;
  if (!epoch_began_) epoch_began_ = now;
  if (now - *epoch_began_ < kEpoch) return;
  const double halvings = ratio((now - *epoch_began_).count(), half_life_.count());
  const double kept = portable_exp(-kLogOfTwo * std::min(halvings, 64.0));
  RecentUse recent;
  for (const QueueId id : std::span(quota_->tree().top_down()).subspan(1)) {
    const std::string& name = quota_->tree()[id].spec.name;
    const auto amount = static_cast<std::int64_t>((kept * static_cast<double>(recent_[name])) +
                                                  ((1 - kept) * borrowed_by(id) * kBillion));
    if (amount > 0) recent[name] = amount;
  }
  restore(std::move(recent));
  epoch_began_ = now;
}

void FairOrder::restore(RecentUse recent) {
  if (half_life_ > Millis()) recent_ = std::move(recent);
  ++epoch_;
}

}  // namespace kerf
