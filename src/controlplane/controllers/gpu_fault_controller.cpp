#include "controlplane/controllers/gpu_fault_controller.h"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "scheduler/ledger/ledger.h"

namespace kerf {

GpuFaultController::GpuFaultController(const ControllerContext& context)
    : Controller({.writes = {"events"}, .needs_whole_cluster = true}), context_(context) {}

void GpuFaultController::watch(Informers& informers) {
  informers.subscribe(watched::kNodes, std::bind_front(&GpuFaultController::node_changed, this),
                      [this](const std::string& name) { faulty_nodes_.erase(name); });
}

void GpuFaultController::node_changed(const ObjectUpdate<Node>& node) {
  if (std::ranges::any_of(node.value.gpus, &Gpu::faulty)) {
    faulty_nodes_.try_emplace(node.value.name);
  } else {
    faulty_nodes_.erase(node.value.name);
  }
}

void GpuFaultController::pump() {
  if (context_.api->now() < next_sync_) return;
  next_sync_ = context_.api->now() + Millis(1000);
  for (auto& [node, told] : faulty_nodes_) tell_pods_on(node, told);
}

void GpuFaultController::tell_pods_on(const std::string& node, Told& told) const {
  const Ledger& ledger = *context_.ledger;
  const std::optional<NodeId> id = ledger.find_node(node);
  if (!id) return;
  Told still_there;
  for (const Booking& booking : ledger.bookings(*id)) {
    const ObjectRef* pod = booking.is_a_pod() ? context_.view->find_ref(booking.pod) : nullptr;
    for (const std::size_t position : pod != nullptr ? gpus_of(booking.gpus) : GpuSet()) {
      const Gpu& gpu = ledger.node(*id).gpus[position];
      if (!gpu.faulty) continue;
      still_there.emplace(pod->uid, gpu.uuid);
      if (told.contains({pod->uid, gpu.uuid})) continue;
      context_.events->record(
          {"Pod", pod->name_space, pod->name, pod->uid, true, "GpuFailed",
           fmt::format(
               "Its GPU {} ({}) on the node {} has failed. The node's events give the cause.",
               gpu.index, gpu.uuid, node)});
    }
  }
  told = std::move(still_there);
}

}  // namespace kerf
