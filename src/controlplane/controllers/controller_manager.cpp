#include "controlplane/controllers/controller_manager.h"

#include <algorithm>
#include <functional>

#include "controlplane/controllers/agent_eviction_controller.h"
#include "controlplane/controllers/gpu_fault_controller.h"
#include "controlplane/controllers/queue_status_controller.h"
#include "controlplane/controllers/tier_controller.h"
#include "controlplane/controllers/volcano_group_controller.h"

namespace kerf {

template <typename T, typename... Arguments>
T& ControllerManager::add(const Arguments&... arguments) {
  auto controller = std::make_unique<T>(arguments...);
  T& added = *controller;
  added.watch(*informers_);
  controllers_.push_back(std::move(controller));
  return added;
}

ControllerManager::ControllerManager(const ControllerContext& context, Informers& informers,
                                     const ControllerOptions& options)
    : informers_(&informers), queue_statuses_(&add<QueueStatusController>(context)) {
  if (options.enqueues_volcano_groups) {
    add<VolcanoGroupController>(context, options.enqueues_all_volcano_groups);
  }
  if (options.manages_tiers) add<TierController>(context);
  add<AgentEvictionController>(context);
  add<GpuFaultController>(context);
}

void ControllerManager::take_over() {
  for (const auto& controller : controllers_) {
    for (const KindId id : controller->spec().listed_on_takeover) {
      informers_->list_again(watched_kind(id));
    }
  }
}

void ControllerManager::pump() {
  const bool knows_cluster = informers_->allow_decisions();
  const auto is_current = std::bind_front(&Informers::is_current, informers_);
  for (const auto& controller : controllers_) {
    const Controller::Spec& spec = controller->spec();
    if (spec.needs_whole_cluster && !knows_cluster) continue;
    if (std::ranges::all_of(spec.needs_current, is_current)) controller->pump();
  }
}

void ControllerManager::adjust_events(std::vector<Event>& events) {
  for (const auto& controller : controllers_) controller->adjust_events(events);
}

bool ControllerManager::is_settled() const {
  return std::ranges::all_of(controllers_, &Controller::is_settled);
}

}  // namespace kerf
