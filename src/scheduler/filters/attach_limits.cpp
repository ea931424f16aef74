#include "scheduler/filters/attach_limits.h"

#include <algorithm>

#include "base/containers.h"

namespace kerf {

AttachLimitFilter::AttachLimitFilter(const Ledger& ledger, const ObjectStore& object_store,
                                     const PodConstraints& pod)
    : ledger_(&ledger), object_store_(&object_store) {
  collect(pod, wanted_);
}

void AttachLimitFilter::collect(const PodConstraints& pod, IdsByDriver& volumes) const {
  for (const Disk& disk : pod.disks) volumes[disk.driver].insert(disk.id);
  for (const VolumeClaimUse& use : pod.volume_claims) {
    const auto* claim = object_store_->find<VolumeClaim>(use.claim);
    if (claim == nullptr) continue;
    if (const auto* volume = object_store_->find<PersistentVolume>(claim->volume)) {
      volumes[volume->driver].insert(volume->id);
    } else if (const auto* origin = object_store_->find<StorageClass>(claim->spec.storage_class)) {
      volumes[origin->provisioner].insert(claim->name);
    }
  }
}

bool AttachLimitFilter::have_drivers_on(const Node& node) const {
  return std::ranges::all_of(wanted_, [&](const auto& wanted) {
    const auto* driver = object_store_->find<CsiDriver>(std::string(wanted.first));
    if (driver == nullptr || !driver->must_be_installed) return true;
    const auto* installed = object_store_->find<CsiNode>(node.name);
    return installed != nullptr && contains(installed->drivers, driver->name);
  });
}

std::vector<std::pair<std::string, std::size_t>> AttachLimitFilter::volumes_by_driver() const {
  std::vector<std::pair<std::string, std::size_t>> counts;
  counts.reserve(wanted_.size());
  for (const auto& [driver, ids] : wanted_) counts.emplace_back(driver, ids.size());
  return counts;
}

bool AttachLimitFilter::fit(NodeId node) const {
  if (wanted_.empty()) return true;
  const auto* limits = object_store_->find<CsiNode>(ledger_->node(node).name);
  if (limits == nullptr) return true;
  IdsByDriver present;
  for (const Booking& booking : ledger_->bookings(node)) collect(*booking.constraints, present);
  for (const std::string& name : object_store_->attachments_on(limits->name)) {
    const auto* volume =
        object_store_->find<PersistentVolume>(object_store_->find<VolumeAttachment>(name)->volume);
    if (volume != nullptr) present[volume->driver].insert(volume->id);
  }
  ledger_->work().add(10 * ledger_->bookings(node).size());
  for (const auto& [driver, limit] : limits->by_driver) {
    const auto* wanted = find_or_null(wanted_, driver);
    if (wanted == nullptr) continue;
    std::set<std::string_view>& ids = present[driver];
    const std::size_t before = ids.size();
    ids.insert(wanted->begin(), wanted->end());
    if (ids.size() > before && std::cmp_greater(ids.size(), limit)) return false;
  }
  return true;
}

}  // namespace kerf
