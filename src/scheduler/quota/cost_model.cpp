#include "scheduler/quota/cost_model.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "base/containers.h"
#include "model/gpu_model.h"
#include "model/gpu_name.h"

namespace kerf {
namespace {

using Kind = QuotaKey::Kind;

void add_gpu_cost(Amounts& amounts, const CostModel::GpuType& gpu_type, MilliGpu compute,
                  std::int64_t mebibytes) {
  const std::int64_t all = gpu_type.kind.memory.count() / kMebibyte.count();
  const std::int64_t size =
      std::max(compute.count(), all > 0 ? mebibytes * kWholeGpu.count() / all : 0);
  for (const std::size_t key : gpu_type.keys) amounts[key] += size;
}

// MIG instances are counted in the inventory, since the kubelet's count lags behind it.
std::int64_t amount_on(const Node& node, const std::string& resource) {
  if (const GpuResource* offered = find_or_null(node.gpu_resources, resource)) {
    std::int64_t amount = 0;
    for (const Gpu& gpu : node.gpus) {
      if (!gpu.healthy || !is_listed_in(gpu, offered->pool)) continue;
      const MigProfile* profile = find_profile(*gpu.mig_profiles, offered->pool.name());
      amount += profile != nullptr ? profile->copies_beside(0) : 1;
    }
    return amount;
  }
  const auto listed = node.resources.find(resource);
  return listed != node.resources.end() ? listed->second : 0;
}

}  // namespace

CostModel::CostModel(const Ledger& ledger, const std::set<QuotaKey>& more_keys)
    : ledger_(&ledger),
      keys_{{Kind::kGpu}, {Kind::kCpu}, {Kind::kMemory}},
      gpu_type_of_model_(ledger.model_id_limit()) {
  for (const QuotaKey& key : more_keys) {
    add_key(key);
    if (key.is_gpu()) add_key({Kind::kGpu, "", key.vendor});
  }
  std::vector<bool> seen(ledger.model_id_limit());
  ledger.for_each_node([&](NodeId node) {
    const auto& gpus = ledger.empty_state(node).gpus;
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
      if (seen[gpus[gpu].model.index()]) continue;
      seen[gpus[gpu].model.index()] = true;
      add_gpu_type(ledger.node(node).gpus[gpu], gpus[gpu].model);
    }
  });
  std::ranges::stable_sort(gpu_types_, {}, &GpuType::model_name);
  for (std::size_t i = 0; i < gpu_types_.size(); ++i) {
    gpu_type_of_model_[gpu_types_[i].id.index()] = i;
  }
  capacity_ = zero();
  ledger.for_each_node([this](NodeId node) { add_capacity(node); });
}

void CostModel::add_key(const QuotaKey& key) {
  if (position_of(key) < keys_.size()) return;
  if (key.kind == Kind::kGpu) vendor_keys_.push_back(keys_.size());
  keys_.push_back(key);
}

void CostModel::add_gpu_type(const Gpu& gpu, ModelId id) {
  add_key({Kind::kGpu, "", gpu.vendor});
  GpuType& gpu_type = gpu_types_.emplace_back(
      GpuType{id, model_name(gpu.product, gpu.total_memory()), GpuKind::of(gpu)});
  if (!gpu.mig_profile.empty()) return;
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const QuotaKey& key = keys_[i];
    if ((key.kind == Kind::kGpu && key.vendor == gpu.vendor) ||
        (key.kind == Kind::kModel &&
         (key.name == gpu_type.model_name || model_covers(key.name, gpu.product)))) {
      gpu_type.keys.push_back(i);
    }
  }
}

void CostModel::add_capacity(NodeId id) {
  const Node& node = ledger_->node(id);
  capacity_[kCpu] += node.cpu.count();
  capacity_[kMemory] += node.memory.count();
  for (const GpuState& gpu : ledger_->empty_state(id).gpus) {
    add_gpu_cost(capacity_, gpu_types_[gpu_type_of_model_[gpu.model.index()]], gpu.free, 0);
  }
  for (std::size_t key = kMemory + 1; key < keys_.size(); ++key) {
    if (keys_[key].kind == Kind::kPods) capacity_[key] += node.max_pods;
    if (keys_[key].kind == Kind::kCounted) capacity_[key] += amount_on(node, keys_[key].name);
  }
}

std::size_t CostModel::position_of(const QuotaKey& key) const {
  return static_cast<std::size_t>(std::ranges::find(keys_, key) - keys_.begin());
}

WideInt CostModel::gpus_in(const Amounts& amounts) const {
  WideInt sum = 0;
  for (const std::size_t key : vendor_keys_) sum += amounts[key];
  return sum;
}

Amounts CostModel::without_gpus(MilliCpu cpu, Bytes memory,
                                const PodConstraints& constraints) const {
  Amounts amounts = zero();
  amounts[kCpu] = cpu.count();
  amounts[kMemory] = memory.count();
  for (std::size_t key = kMemory + 1; key < keys_.size(); ++key) {
    if (keys_[key].kind == Kind::kPods) amounts[key] = constraints.scheduling->reservation ? 0 : 1;
    if (keys_[key].kind != Kind::kCounted) continue;
    for (const ResourceUse& use : constraints.resources) {
      if (use.name == keys_[key].name) amounts[key] += use.amount;
    }
  }
  return amounts;
}

Amounts CostModel::of(NodeId node, const Booking& booking) const {
  Amounts amounts = without_gpus(booking.cpu, booking.memory, *booking.constraints);
  for (const GpuAllocation& allocation : booking.gpus) {
    const ModelId model = ledger_->empty_state(node).gpus[allocation.gpu].model;
    add_gpu_cost(amounts, gpu_types_[gpu_type_of_model_[model.index()]], allocation.compute,
                 allocation.mebibytes);
  }
  return amounts;
}

Amounts CostModel::on(const GpuType& gpu_type, const Request& request,
                      const PodConstraints& constraints) const {
  Amounts amounts = without_gpus(request.cpu, request.memory, constraints);
  const auto add = [&](const Request& part) {
    const MigProfile* profile = gpu_type.kind.mig_profile_for(part);
    const GpuDemand demand = profile != nullptr ? GpuDemand::share(profile->part()) : part.gpu;
    Amounts each = zero();
    add_gpu_cost(each, gpu_type, demand.each, demand.mebibytes_of(gpu_type.kind.memory));
    add_to(amounts, each, part.gpu.count);
  };
  if (request.extras->more_parts.empty()) {
    add(request);
  } else {
    std::ranges::for_each(request.by_gpu_part(), add);
  }
  return amounts;
}

Amounts CostModel::least(const Request& request, const Shape& shape,
                         const PodConstraints& constraints) const {
  std::optional<Amounts> least;
  for (const GpuType& gpu_type : gpu_types_) {
    if (request.gpu.is_none() || !shape.accepts(gpu_type.id)) continue;
    const Amounts here = on(gpu_type, request, constraints);
    if (!least) least = here;
    for (std::size_t key = 0; key < here.size(); ++key) {
      (*least)[key] = std::min((*least)[key], here[key]);
    }
  }
  if (least) return *least;
  Amounts amounts = without_gpus(request.cpu, request.memory, constraints);
  const std::size_t key = position_of(request.pool.vendor());
  if (!request.pool.is_mig_profile() && key < keys_.size()) {
    amounts[key] = request.total_gpu().count();
  }
  return amounts;
}

Amounts CostModel::of_demand(const Request& kind, MilliGpu gpus) const {
  Amounts amounts = zero();
  for (const GpuType& gpu_type : gpu_types_) {
    if (gpu_type.keys.empty() || !gpu_type.kind.suits(kind)) continue;
    const MigProfile* profile =
        kind.pool.is_mig_profile() ? gpu_type.kind.mig_profile_for(kind) : nullptr;
    const MilliGpu each = profile != nullptr ? profile->part() : kWholeGpu;
    amounts[position_of(gpu_type.kind.vendor)] =
        WideInt{gpus.count()} * each.count() / kWholeGpu.count();
  }
  return amounts;
}

Quantities CostModel::named(const Amounts& amounts) const {
  Quantities quantities;
  for (std::size_t key = 0; key < keys_.size(); ++key) {
    if (amounts[key] <= 0) continue;
    quantities[keys_[key]] = static_cast<std::int64_t>(
        std::min<WideInt>(amounts[key], std::numeric_limits<std::int64_t>::max()));
  }
  return quantities;
}

}  // namespace kerf
