#include "scheduler/filters/attach_limits.h"

#include <algorithm>

namespace kerf {

Attachments::Attachments(const Ledger& ledger, const Catalog& catalog, const Traits& pod)
    : ledger_(&ledger), catalog_(&catalog) {
  collect(pod, wanted_);
  if (wanted_.empty()) return;
  for (const auto& [name, attachment] : catalog.all<Attachment>()) {
    if (const auto* volume = catalog.find<Volume>(attachment.volume)) {
      attached_by_node_[attachment.node].push_back(volume);
    }
  }
}

void Attachments::collect(const Traits& pod, IdsByDriver& volumes) const {
  for (const Disk& disk : pod.disks) volumes[disk.driver].insert(disk.id);
  for (const ClaimUse& use : pod.claims) {
    const auto* claim = catalog_->find<Claim>(use.claim);
    if (claim == nullptr) continue;
    if (const auto* volume = catalog_->find<Volume>(claim->volume)) {
      volumes[volume->driver].insert(volume->id);
    } else if (const auto* origin = catalog_->find<StorageClass>(claim->spec.storage_class)) {
      volumes[origin->provisioner].insert(claim->name);
    }
  }
}

bool Attachments::have_drivers_on(const Node& node) const {
  return std::ranges::all_of(wanted_, [&](const auto& wanted) {
    const auto* driver = catalog_->find<StorageDriver>(std::string(wanted.first));
    if (driver == nullptr || !driver->must_be_installed) return true;
    const auto* installed = catalog_->find<AttachLimits>(node.name);
    return installed != nullptr && std::ranges::count(installed->drivers, driver->name) > 0;
  });
}

bool Attachments::fit(NodeId node) const {
  if (wanted_.empty()) return true;
  const auto* limits = catalog_->find<AttachLimits>(ledger_->node(node).name);
  if (limits == nullptr) return true;
  IdsByDriver present;
  for (const Booking& booking : ledger_->bookings(node)) collect(*booking.traits, present);
  if (const auto attached = attached_by_node_.find(limits->name);
      attached != attached_by_node_.end()) {
    for (const Volume* volume : attached->second) present[volume->driver].insert(volume->id);
  }
  for (const auto& [driver, limit] : limits->by_driver) {
    const auto wanted = wanted_.find(driver);
    if (wanted == wanted_.end()) continue;
    std::set<std::string_view>& ids = present[driver];
    const std::size_t before = ids.size();
    ids.insert(wanted->second.begin(), wanted->second.end());
    if (ids.size() > before && std::cmp_greater(ids.size(), limit)) return false;
  }
  return true;
}

}  // namespace kerf
