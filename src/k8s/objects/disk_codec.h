#pragma once

#include <string>
#include <vector>

#include "k8s/json/json.h"
#include "model/pod_constraints.h"

namespace kerf {

// The disks that an entry of a Pod's `volumes`, or a PersistentVolume's spec, names in one of
// Kubernetes' built-in ways. Each has the CSI driver that has taken that way over.
std::vector<Disk> decode_built_in_disks(const Json& source);

// The CSI driver for a StorageClass's provisioner, which may be a built-in one.
std::string driver_of_provisioner(const std::string& provisioner);

}  // namespace kerf
