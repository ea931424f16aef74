#include "sim/run/rental_summary.h"

#include <algorithm>
#include <array>
#include <map>

namespace kerf {
namespace {

double hours_paid(const Rental& rental, Millis before) {
  return in_seconds(
             std::max(std::min(rental.until.value_or(before), before) - rental.from, Millis())) /
         3600;
}

// GPUs, CPU and memory, in their smallest units.
using Resources = std::array<double, 3>;

Resources resources_of(MilliGpu gpus, MilliCpu cpu, Bytes memory) {
  return {static_cast<double>(gpus.count()), static_cast<double>(cpu.count()),
          static_cast<double>(memory.count())};
}

// The GPU pods need their GPUs, and also enough GPU nodes for their CPU and memory. The nodes that
// are not rented are taken to do as much of that as they possibly could.
double least_gpu_hours_for(const Replay& replay, const ReplayRun& run) {
  Resources needed{};
  for (const PodRun& pod : run.pods) {
    const Request& request = replay.jobs[pod.job].pods[pod.pod].request;
    if (!pod.started || request.gpu.is_none()) continue;
    const double hours = in_seconds(pod.ended.value_or(run.end) - *pod.started - pod.lost) / 3600;
    const Resources own = resources_of(request.total_gpu(), request.cpu, request.memory);
    for (std::size_t i = 0; i < needed.size(); ++i) needed.at(i) += own.at(i) * hours;
  }
  for (const Node& node : replay.nodes) {
    const Resources own = resources_of(gpu_capacity(node), node.cpu, node.memory);
    for (std::size_t i = 0; i < needed.size() && !node.gpus.empty(); ++i) {
      needed.at(i) -= own.at(i) * in_seconds(run.end) / 3600;
    }
  }
  Resources most_per_gpu{};
  for (const ClusterObject& object : replay.objects) {
    const auto* group = std::get_if<NodeGroup>(&object);
    if (group == nullptr || !group->node_template || group->node_template->gpus.empty()) continue;
    const Node& node = *group->node_template;
    const Resources own = resources_of(gpu_capacity(node), node.cpu, node.memory);
    for (std::size_t i = 0; i < own.size(); ++i) {
      most_per_gpu.at(i) =
          std::max(most_per_gpu.at(i), own.at(i) / static_cast<double>(node.gpus.size()));
    }
  }
  double least = 0;
  for (std::size_t i = 0; i < needed.size(); ++i) {
    if (most_per_gpu.at(i) > 0) least = std::max(least, needed.at(i) / most_per_gpu.at(i));
  }
  return least;
}

}  // namespace

double rented_gpu_hours(const ReplayRun& run, Millis before) {
  double hours = 0;
  for (const Rental& rental : *run.rentals) {
    hours += hours_paid(rental, before) * static_cast<double>(rental.node.gpus.size());
  }
  return hours;
}

RentalSummary summarise_rentals(const Replay& replay, const ReplayRun& run) {
  RentalSummary summary{.paid_gpu_hours = rented_gpu_hours(run, run.end),
                        .least_gpu_hours = least_gpu_hours_for(replay, run),
                        .failed_scale_ups = run.failed_scale_ups};
  std::map<std::string, RentalSummary::Group> groups;
  std::map<Millis, double> changes;
  for (const Rental& rental : *run.rentals) {
    RentalSummary::Group& group =
        groups.try_emplace(rental.group, RentalSummary::Group{rental.group}).first->second;
    const double hours = hours_paid(rental, run.end);
    const auto gpus = static_cast<double>(rental.node.gpus.size());
    ++group.nodes;
    group.node_hours += hours;
    group.gpu_hours += hours * gpus;
    group.cost += hours * static_cast<double>(rental.price) / 1000;
    changes[rental.from] += gpus;
    if (rental.until) changes[*rental.until] -= gpus;
  }
  for (double gpus = 0; const auto& [time, change] : changes) {
    gpus += change;
    summary.most_gpus = std::max(summary.most_gpus, gpus);
  }
  for (auto& [name, group] : groups) {
    summary.cost += group.cost;
    summary.groups.push_back(std::move(group));
  }
  return summary;
}

}  // namespace kerf
