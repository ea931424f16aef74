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

namespace kerf {

// A node with no machine behind it. The agent's own code, with the chart's default settings,
// decides all that the node reports. Only the kubelet's device manager is a stand-in.
//
// It has no clock and does no I/O. The caller decides when news arrives and when reports are made,
// and so how far they lag.
class EmulatedNode {
 public:
  using Counts = std::map<std::string, std::int64_t>;  // By resource name.

  // `machine` has the form of an inventory, of which the GPUs and their health are read.
  EmulatedNode(std::string name, const Json& machine);
  void set_machine(const Json& machine);
  void set_cordoned(std::vector<std::string> gpus) { node_pods_.cordoned = std::move(gpus); }

  // The agent and the kubelet hear of a pod that is bound to the node, or that has ended or gone.
  void put_pod(std::shared_ptr<const LocalPod> pod);
  void remove_pod(const std::string& uid);

  // The kubelet gets the pod's devices from the agent. After a refusal the pod holds none.
  // REQUIRES: put_pod() has told of it, and it has not finished.
  Result<> admit(const LocalPod& pod);
  bool has_admitted(const LocalPod& pod) const { return devices_by_pod_.contains(pod.uid); }

  // The kubelet has a ResourceClaim prepared. It stays so for as long as a pod here names it.
  Result<> prepare(const Json& claim);

  // The agent does this once a second. Until then, it takes a whole GPU that a pod has left for
  // held.
  void read_kubelet_holdings();

  const std::shared_ptr<const NodeInventory>& inventory() const { return inventory_; }
  const GpuHolders& holders() const { return holders_; }
  PoolState pool_state(std::string node_uid) const;

  // What the kubelet would now write to the Node's status, of the resources that the agent offers.
  Counts capacity() const;
  Counts allocatable() const;

 private:
  DeviceAvailability availability() const;
  Result<> admit_shares(const LocalPod& pod, const GpuContainer& container);
  // `own` are the devices of the pod's earlier containers, and gains those of this one.
  Result<> admit_whole(const LocalPod& pod, const GpuContainer& container,
                       std::vector<Holding>& own) const;

  std::string name_;
  std::shared_ptr<const NodeInventory> inventory_;
  NodePods node_pods_;
  GpuHoldings holdings_;
  std::map<std::string, AllocatedClaim> prepared_;              // By name.
  std::map<std::string, std::vector<Holding>> devices_by_pod_;  // The kubelet's books, by UID.
  std::vector<Holding> holdings_as_read_;                       // The agent's copy of them.
  HolderFinder holder_finder_;
  GpuHolders holders_;
};

}  // namespace kerf
