#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "node/dra/resource_slices.h"
#include "node/ledger/device_availability.h"
#include "node/ledger/holder_finder.h"
#include "node/ledger/kubelet_admission.h"

namespace kerf {

// A node with no machine behind it. The agent's own code, with the chart's default settings,
// decides everything that the node reports. Only the kubelet's device manager is faked.
//
// It has no clock and does no I/O. The caller decides when updates arrive and when reports are
// made, and so how far they lag. That is why it uses the parts of NodeGpuLedger and not the ledger
// itself, which waits in real time and writes files.
class EmulatedNode {
 public:
  using Counts = std::map<std::string, std::int64_t>;  // By resource name.

  // `machine` has the form of an inventory, of which the GPUs, their health and their MIG
  // profiles are read.
  EmulatedNode(std::string name, const Json& machine);
  void set_machine(const Json& machine);
  void set_cordoned(std::vector<std::string> gpus) { node_pods_.cordoned = std::move(gpus); }

  // These tell the agent and the kubelet that a pod is bound to the node, or has ended or gone.
  void put_pod(std::shared_ptr<const LocalPod> pod);
  void remove_pod(const std::string& uid);

  // Allocates the pod's devices, as the kubelet would. After a refusal the pod holds none.
  // REQUIRES: the pod has been passed to put_pod(), and has not finished.
  Result<> admit(const LocalPod& pod);
  bool has_admitted(const LocalPod& pod) const { return devices_by_pod_.contains(pod.uid); }

  // Prepares a ResourceClaim. It stays prepared for as long as a pod on this node names it.
  Result<> prepare(const Json& claim);

  // Copies the kubelet's records, as the agent does once a second. Until then, a whole GPU whose
  // pod has gone still counts as held.
  void read_kubelet_holdings();

  const std::shared_ptr<const NodeInventory>& inventory() const { return inventory_; }
  const GpuHolders& holders() const { return holders_; }
  PoolState pool_state(std::string node_uid) const;

  // The counts that the kubelet would write to the Node's status for the agent's resources.
  Counts capacity() const { return inventory_->plan.device_counts(); }
  Counts allocatable() const;

 private:
  DeviceAvailability availability() const;
  Result<> admit_shares(const LocalPod& pod, const GpuContainer& container);
  Result<> admit_instances(const KubeletAdmission& admission);
  void update_holdings();
  // `own` has the devices of the pod's earlier containers. This container's devices are appended.
  Result<> admit_whole(const LocalPod& pod, const GpuContainer& container,
                       std::vector<Holding>& own) const;

  std::string name_;
  std::shared_ptr<const NodeInventory> inventory_;
  NodePods node_pods_;
  GpuHoldings holdings_;
  MigHoldings mig_;
  std::set<std::string> set_aside_;  // Always empty, because instances come and go in no time.
  std::map<std::string, AllocatedClaim> prepared_;  // By name.
  // The kubelet's records, by pod UID.
  std::map<std::string, std::vector<Holding>> devices_by_pod_;
  std::vector<Holding> holdings_as_read_;  // The agent's copy of those records.
  HolderFinder holder_finder_;
  GpuHolders holders_;
};

}  // namespace kerf
