#include "scheduler/quota/entitlements.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <ranges>

namespace kerf {
namespace {

// Computes amount × numerator / denominator, where the product could exceed even 128 bits.
WideInt part_of(WideInt amount, WideInt numerator, WideInt denominator) {
  constexpr WideInt kLarge = WideInt{1} << 62;
  while (amount >= kLarge || numerator >= kLarge) {
    (amount >= kLarge ? amount : numerator) /= 2;
    denominator = std::max<WideInt>(denominator / 2, 1);
  }
  return amount * numerator / denominator;
}

Entitlement as_given(const Queue& spec, const CostModel& cost_model) {
  const std::size_t keys = cost_model.keys().size();
  Entitlement entitlement{cost_model.zero(), std::vector<bool>(keys), false,
                          Amounts(keys, Entitlement::kNoLimit)};
  Amounts of_models = cost_model.zero();  // Under the key of each vendor.
  for (const auto& [key, amount] : spec.guarantee) {
    entitlement.guarantee[cost_model.position_of(key)] = amount;
    entitlement.is_guaranteed[cost_model.position_of(key)] = amount > 0;
    if (key.kind == QuotaKey::Kind::kModel) of_models[cost_model.position_of(key.vendor)] += amount;
  }
  // Guarantees of particular models also use up GPUs, which cannot be guaranteed to other queues
  // too.
  for (std::size_t key = 0; key < keys; ++key) {
    if (!entitlement.is_guaranteed[key]) entitlement.guarantee[key] = of_models[key];
  }
  for (const auto& [key, amount] : spec.limit) {
    entitlement.limit[cost_model.position_of(key)] = amount;
  }
  return entitlement;
}

WideInt sum_of_children(const QueueTree::Branch& parent, const std::vector<Entitlement>& all,
                        std::size_t key) {
  WideInt sum = 0;
  for (const QueueId child : parent.children) sum += all[child.index()].guarantee[key];
  return sum;
}

struct Recipient {
  WideInt* share;
  WideInt wanted;  // The demand beyond the share so far.
  std::int64_t weight;
};

void divide_fairly(WideInt left, std::vector<Recipient> recipients) {
  // The queues that want least for their weight go first, and leave the rest to the others.
  std::ranges::stable_sort(recipients, [](const Recipient& a, const Recipient& b) {
    return a.wanted * b.weight < b.wanted * a.weight;
  });
  WideInt weights = 0;
  for (const Recipient& recipient : recipients) weights += recipient.weight;
  for (const Recipient& recipient : recipients) {
    const WideInt taken = std::min(recipient.wanted, part_of(left, recipient.weight, weights));
    *recipient.share += taken;
    left -= taken;
    weights -= recipient.weight;
  }
}

// What a queue wants of a model and cannot have is no demand for the vendor's other GPUs.
void drop_unmet_demands(const QueueTree& tree, const std::vector<QuotaKey>& keys,
                        std::size_t vendor_key, const std::vector<Amounts>& shares,
                        std::vector<Amounts>& demands) {
  for (const QueueId id : tree.top_down()) {
    if (!tree[id].children.empty()) continue;
    const Amounts& demand = demands[id.index()];
    WideInt unmet = 0;
    for (std::size_t key = 0; key < keys.size(); ++key) {
      if (keys[key].kind == QuotaKey::Kind::kModel && keys[key].vendor == keys[vendor_key].vendor) {
        unmet += demand[key] - shares[id.index()][key];
      }
    }
    // A family's key and a model's may count the same GPUs.
    unmet = std::min(unmet, demand[vendor_key]);
    for (const QueueId above : tree[id].path) demands[above.index()][vendor_key] -= unmet;
  }
}

}  // namespace

std::set<QuotaKey> keys_named_in(const QueueTree& tree) {
  std::set<QuotaKey> keys;
  for (const QueueId id : tree.top_down()) {
    for (const Quantities* some : {&tree[id].spec.guarantee, &tree[id].spec.limit}) {
      for (const auto& [key, amount] : *some) keys.insert(key);
    }
    if (!tree[id].spec.budget) continue;
    for (const auto& [model, weight] : tree[id].spec.budget->model_weights) {
      keys.insert({QuotaKey::Kind::kModel, model});
    }
  }
  return keys;
}

std::vector<Entitlement> entitlements_in(const QueueTree& tree, const CostModel& cost_model) {
  std::vector<Entitlement> all;
  all.reserve(tree.id_limit());
  for (std::size_t id = 0; id < tree.id_limit(); ++id) {
    all.push_back(as_given(tree[QueueId(id)].spec, cost_model));
  }
  for (std::size_t key = 0; key < cost_model.keys().size(); ++key) {
    for (const QueueId id : std::views::reverse(tree.top_down())) {
      Entitlement& own = all[id.index()];
      if (own.is_guaranteed[key]) continue;
      own.guarantee[key] = std::min(
          std::max(own.guarantee[key], sum_of_children(tree[id], all, key)), own.limit[key]);
      own.is_guaranteed[key] = std::ranges::any_of(
          tree[id].children, [&](QueueId child) { return all[child.index()].is_guaranteed[key]; });
    }
    all[QueueTree::kRoot.index()].guarantee[key] = cost_model.capacity()[key];
    for (const QueueId id : tree.top_down()) {
      const WideInt available = all[id.index()].guarantee[key];
      const WideInt promised = sum_of_children(tree[id], all, key);
      if (promised <= available) continue;
      for (const QueueId child : tree[id].children) {
        Entitlement& own = all[child.index()];
        own.scaled |= own.guarantee[key] > 0;
        own.guarantee[key] = part_of(own.guarantee[key], available, promised);
      }
    }
  }
  return all;
}

std::vector<Amounts> fair_shares(const QueueTree& tree,
                                 const std::vector<Entitlement>& entitlements,
                                 const std::vector<QuotaKey>& keys, std::vector<Amounts> demands,
                                 std::span<const std::int64_t> weights) {
  const Amounts& capacity = entitlements[QueueTree::kRoot.index()].guarantee;
  std::vector<Amounts> shares(tree.id_limit(), Amounts(capacity.size()));
  shares[QueueTree::kRoot.index()] = capacity;
  // The keys for all GPUs of a vendor come last, since they depend on the shares of the models.
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  const auto is_of_a_vendor = [&keys](std::size_t key) {
    return keys[key].kind == QuotaKey::Kind::kGpu;
  };
  std::ranges::sort(order, {}, is_of_a_vendor);
  for (const std::size_t key : order) {
    if (is_of_a_vendor(key)) drop_unmet_demands(tree, keys, key, shares, demands);
    for (const QueueId id : tree.top_down()) {
      WideInt left = shares[id.index()][key];
      std::vector<Recipient> recipients;
      for (const QueueId child : tree[id].children) {
        const Entitlement& entitlement = entitlements[child.index()];
        const WideInt demand = std::min(demands[child.index()][key], entitlement.limit[key]);
        WideInt& share = shares[child.index()][key];
        share = std::min(demand, entitlement.guarantee[key]);
        left -= tree[child].spec.lends ? share : entitlement.guarantee[key];
        const std::int64_t weight =
            weights.empty() ? tree[child].spec.weight : weights[child.index()];
        if (demand > share) recipients.push_back({&share, demand - share, weight});
      }
      divide_fairly(std::max<WideInt>(left, 0), std::move(recipients));
    }
  }
  return shares;
}

}  // namespace kerf
