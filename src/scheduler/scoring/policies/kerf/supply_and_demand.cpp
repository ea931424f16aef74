#include "scheduler/scoring/policies/kerf/supply_and_demand.h"

#include <algorithm>
#include <map>

namespace kerf {
namespace {

void count_instances(const Shape& shape, double count, std::vector<ExpectedInstances>& by_model) {
  for (std::size_t model = 0; model < shape.profiles_by_model.size(); ++model) {
    const auto& [all, profile] = shape.profiles_by_model[model];
    if (profile == nullptr) continue;
    ExpectedInstances& expected = by_model[model];
    expected.profiles = all;
    expected.counts.resize(all->size());
    expected.counts[static_cast<std::size_t>(profile - all->data())] += count;
  }
}

}  // namespace

SupplyAndDemand::SupplyAndDemand(const Epoch& epoch)
    : mebibytes(epoch.ledger->model_id_limit()),
      free(mebibytes.size()),
      capacity(mebibytes.size()),
      instances(mebibytes.size()) {
  const Ledger& ledger = *epoch.ledger;
  for (const NodeId node : epoch.nodes) {
    for (const GpuState& gpu : ledger.empty_state(node).gpus) {
      mebibytes[gpu.model.index()] = gpu.free_mebibytes;
      capacity[gpu.model.index()] += static_cast<double>(gpu.free.count());
    }
    free_cpu += static_cast<double>(ledger.state(node).free_cpu.count());
    free_memory += static_cast<double>(ledger.state(node).free_memory.count());
    for (const GpuState& gpu : ledger.state(node).gpus) {
      const std::int64_t room = room_of(gpu);
      free[gpu.model.index()] += static_cast<double>(room);
      ++gpus_by_room[static_cast<std::size_t>(room / 10)];
    }
  }

  // Looking up a request's models is slow, and most requests differ only in CPU and memory.
  std::map<Request, std::pair<Expected, Shape>> by_gpus;
  for (const auto& [request, pods] : *epoch.mix) {
    expected_cpu += static_cast<double>(pods) * static_cast<double>(request.cpu.count());
    expected_memory += static_cast<double>(pods) * static_cast<double>(request.memory.count());
    if (request.gpu.is_none()) continue;
    const auto [known, is_new] = by_gpus.try_emplace({.gpu = request.gpu,
                                                      .models = request.models,
                                                      .pool = request.pool,
                                                      .extras = request.extras});
    auto& [demand, shape] = known->second;
    if (is_new) {
      shape = ledger.shape_of(known->first);
      std::vector<bool> accepted(free.size());
      double total_free = 0;
      for (std::size_t model = 0; model < free.size(); ++model) {
        if (!shape.accepts(ModelId(model))) continue;
        accepted[model] = true;
        const std::int64_t by_memory = std::int64_t{shape.mebibytes_by_model[model]} * 1000 /
                                       std::max<std::int64_t>(mebibytes[model], 1);
        // A size in MiB is a different fraction of each model, so this is a mean weighted by what
        // is free.
        demand.each +=
            (free[model] + 1) * static_cast<double>(std::max(by_memory, shape.gpu.each.count()));
        total_free += free[model] + 1;
      }
      demand.each = total_free > 0 ? demand.each / total_free : 0;
      demand.models =
          static_cast<std::size_t>(std::ranges::find(model_lists, accepted) - model_lists.begin());
      if (demand.models == model_lists.size()) model_lists.push_back(std::move(accepted));
    }
    count_instances(shape, static_cast<double>(pods) * request.gpu.count, instances);
    if (demand.each > 0) {
      demands.push_back({&request, static_cast<double>(pods), demand.models, demand.each});
    }
  }
}

}  // namespace kerf
