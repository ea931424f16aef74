#pragma once

#include <string>
#include <vector>

#include "k8s/json/json.h"
#include "model/pod_constraints.h"

namespace kerf {

// Returns the disks that an entry of a Pod's `volumes`, or a PersistentVolume's spec, names through
// an in-tree volume plugin. Each disk has the CSI driver to which that plugin has migrated, if any.
std::vector<Disk> decode_built_in_disks(const Json& source);

// Returns the CSI driver for a StorageClass's provisioner, which may be an in-tree plugin.
std::string driver_of_provisioner(const std::string& provisioner);

}  // namespace kerf
