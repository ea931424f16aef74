#pragma once

#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// Checks whether a node can attach one pod's volumes in addition to those that it has, like
// kube-scheduler's NodeVolumeLimits. It is valid until the ledger or the ObjectStore changes.
class AttachLimitFilter {
 public:
  AttachLimitFilter(const Ledger& ledger, const ObjectStore& object_store,
                    const PodConstraints& pod);

  bool fit(NodeId node) const;
  // False if the node lacks the CSI driver of one of the volumes, and that driver must be
  // installed.
  bool have_drivers_on(const Node& node) const;

  // How many volumes the pod has of each driver.
  std::vector<std::pair<std::string, std::size_t>> volumes_by_driver() const;

 private:
  using IdsByDriver = std::map<std::string_view, std::set<std::string_view>>;

  void collect(const PodConstraints& pod, IdsByDriver& volumes) const;

  const Ledger* ledger_;
  const ObjectStore* object_store_;
  IdsByDriver wanted_;
};

}  // namespace kerf
