#include "tools/explain/usage.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "model/gpu_name.h"

namespace kerf {
namespace {

WorkloadMix gpu_workload_of(const DryRun& dry_run) {
  absl::flat_hash_map<Request, std::int64_t> counts;
  for (std::size_t i = 0; i < dry_run.pod_count(); ++i) {
    const Request& request = dry_run.request_of(PodId(i));
    if (dry_run.status_of(PodId(i)).state != DryRun::State::kGone && !request.gpu.is_none()) {
      ++counts[request];
    }
  }
  return {counts.begin(), counts.end()};
}

std::vector<GpuUsage> usage_on(const Ledger& ledger, NodeId node,
                               std::span<const std::optional<Cause>> causes) {
  std::vector<GpuUsage> gpus(causes.size(), {kWholeGpu});
  for (const Booking& booking : ledger.bookings(node)) {
    if (booking.state >= BookingState::kReserved) continue;
    for (const GpuAllocation& allocation : booking.gpus) {
      gpus[allocation.gpu].allocated += allocation.compute;
    }
  }
  for (std::size_t position = 0; position < gpus.size(); ++position) {
    GpuUsage& gpu = gpus[position];
    const MilliGpu free = ledger.state(node).gpus[position].free;
    gpu.allocated = std::min(gpu.allocated, kWholeGpu - free);
    const bool is_healthy = ledger.node(node).gpus[position].healthy;
    (is_healthy ? gpu.reserved : gpu.out_of_service) = kWholeGpu - free - gpu.allocated;
    const std::optional<Cause> cause = causes[position];
    (cause ? gpu.unusable_by_cause[static_cast<std::size_t>(*cause)] : gpu.usable) = free;
  }
  return gpus;
}

}  // namespace

MilliGpu GpuUsage::unusable() const {
  MilliGpu sum;
  for (const MilliGpu part : unusable_by_cause) sum += part;
  return sum;
}

GpuUsage& GpuUsage::operator+=(const GpuUsage& other) {
  gpus += other.gpus;
  allocated += other.allocated;
  reserved += other.reserved;
  out_of_service += other.out_of_service;
  usable += other.usable;
  for (std::size_t cause = 0; cause < kCauses; ++cause) {
    unusable_by_cause[cause] += other.unusable_by_cause[cause];
  }
  return *this;
}

ClusterUsage::ClusterUsage(const DryRun& dry_run) {
  const Ledger& ledger = dry_run.ledger();
  const FragmentationMeter meter(ledger, gpu_workload_of(dry_run));
  // Model names are cached, because making one takes far longer than counting a GPU.
  std::map<std::pair<ModelId, std::string_view>, decltype(by_model_)::iterator> models;
  for (const NodeId node : ledger.nodes_in_order()) {
    const std::vector<Gpu>& gpus = ledger.node(node).gpus;
    if (gpus.empty()) continue;
    NodeGpuUsage& usage = by_node_.emplace_back(
        NodeGpuUsage{node, {}, usage_on(ledger, node, meter.causes_among_accepting_pods(node))});
    for (std::size_t i = 0; i < gpus.size(); ++i) {
      const auto [model, is_new] =
          models.try_emplace({ledger.state(node).gpus[i].model, gpus[i].mig_profile});
      if (is_new) model->second = by_model_.try_emplace(model_name(gpus[i])).first;
      model->second->second += usage.gpus[i];
      usage.models.push_back(&model->second->first);
      usage.sum += usage.gpus[i];
    }
    total_ += usage.sum;
  }
}

std::string models_of(const NodeGpuUsage& node) {
  std::map<std::string_view, int> counts;
  for (const std::string* model : node.models) ++counts[*model];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [model, count] : counts) parts.push_back(fmt::format("{} x {}", count, model));
  return absl::StrJoin(parts, ", ");
}

}  // namespace kerf
