#include "scheduler/limits/maintenance_drain.h"

#include <algorithm>

#include "base/containers.h"
#include "scheduler/framework/deadline.h"
#include "scheduler/index/maintenance_index.h"
#include "scheduler/index/timeline.h"

namespace kerf {

bool MaintenanceDrain::is_in_use() const {
  return !closed_from_.empty() || !deps_.object_store->all<MaintenanceWindow>().empty();
}

void MaintenanceDrain::note_bound(PodId id) {
  const Millis* start = find_or_null(closed_from_, deps_.cache->node_of(id));
  if (start == nullptr || !deps_.cache->constraints_of(id)->scheduling->is_kerfs_workload()) return;
  set_if_earlier(next_due_, *start - deps_.notices->notice_of(id, EvictionNotices::kUsualNotice));
}

void MaintenanceDrain::give_notices(const MaintenanceWindow& window, NodeId node) {
  const Millis now = *deps_.now;
  for (const Booking& booking : deps_.ledger->bookings(node)) {
    deps_.ledger->work().add(1);
    // An assumed pod gets its notice once it is bound.
    if (!booking.is_a_pod() || !booking.constraints->scheduling->is_kerfs_workload() ||
        deps_.queue->is_assumed(booking.pod)) {
      continue;
    }
    const std::optional<Millis> end = declared_end_of(booking);
    const Millis warn_at =
        end && *end <= window.start
            ? window.start
            : window.start - deps_.notices->notice_of(booking.pod, EvictionNotices::kUsualNotice);
    if (now < warn_at) {
      set_if_earlier(next_due_, warn_at);
      continue;
    }
    // A window that starts at once still leaves a pod the notice that it asks for.
    const Millis at =
        std::max(window.start,
                 deps_.notices->end_of_notice(booking.pod, deps_.notices->notice_of(booking.pod)));
    const EvictionNotices::Notice* other =
        deps_.notices->find(booking.pod, EvictionCause::kMaintenance);
    if (other == nullptr || at < other->at) {
      deps_.notices->put({{booking.pod, EvictionCause::kMaintenance, window.name}, at, now, at});
    }
  }
}

bool MaintenanceDrain::update() {
  if (!is_in_use()) return false;
  const Ledger& ledger = *deps_.ledger;
  const std::pair version(ledger.layout_version(),
                          deps_.object_store->version<MaintenanceWindow>());
  if (std::exchange(updated_at_, version) == version && (!next_due_ || *next_due_ > *deps_.now)) {
    return false;
  }
  next_due_.reset();
  deps_.notices->erase_all(EvictionCause::kMaintenance);
  const std::map<std::string, Millis> closed_before = std::exchange(closed_from_, {});
  for (const auto& [name, window] : deps_.object_store->all<MaintenanceWindow>()) {
    if (window.is_over(*deps_.now)) continue;
    set_if_earlier(next_due_, window.end);
    for (const Rank rank : nodes_of(window, ledger).ranks()) {
      const NodeId node = ledger.nodes().in_order()[rank];
      Millis& start = closed_from_.try_emplace(ledger.node(node).name, window.start).first->second;
      start = std::min(start, window.start);
      give_notices(window, node);
    }
  }
  bool has_opened = false;
  for (const auto& [name, start_before] : closed_before) {
    const Millis* start = find_or_null(closed_from_, name);
    const std::optional<NodeId> node = ledger.find_node(name);
    if (!node || (start != nullptr && *start <= start_before)) continue;
    deps_.cache->mark_freed(*node);
    has_opened = true;
  }
  return has_opened;
}

}  // namespace kerf
