#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/fault_simulation/cluster_state.h"

// Says what fits where by visiting every node and pod. It follows the reference pages, and uses
// none of the scheduler's code.
namespace kerf::test {

using PodList = std::vector<const StoredPod*>;

// Returns the pods and reservations that hold room, and that `counts` accepts if it is given.
PodList PodsHoldingRoom(const ClusterState& cluster,
                        const std::function<bool(const StoredPod&)>& counts = nullptr);

// What `pods` leave of a node. An amount is negative if they over-commit it.
struct FreeRoom {
  FreeRoom(const ClusterState& cluster, const PodList& pods, const std::string& node);

  int cores = 0;
  int ports = 1;
  std::int64_t batch_cpu = 0;
  std::vector<int> milli;  // For each GPU, whatever its health.
  // For each GPU, the eighths that MIG instances occupy, and whether it has any other pod. A GPU on
  // which they collide has a negative `milli`.
  std::vector<unsigned> eighths;
  std::vector<bool> has_other_pods;
};

// Returns what `pods` hold in a queue, in thousandths of a GPU.
int UseOfQueue(const PodList& pods, const std::string& queue);

// Whether a pod is bound to this reservation's room.
bool IsTaken(const ClusterState& cluster, const StoredPod& reservation);

// Whether the pod's own required anti-affinity, and that of `pods`, let it run on the node.
bool AntiAffinityAllows(const ClusterState& cluster, const PodList& pods, const PodSpec& pod,
                        const std::string& node);
// Whether the pod's required affinity or spread lets it run on the node.
bool TopologyAllows(const ClusterState& cluster, const PodList& pods, const PodSpec& pod,
                    const std::string& node);
bool AffinityAndSpreadAllow(const ClusterState& cluster, const PodList& pods, const PodSpec& pod,
                            const std::string& node);

// Whether the scheduler has to start this waiting pod, with its gang if it has one: in free room,
// on a reservation, or by evicting pods that nothing protects, also for its fair share. Where the
// rules leave the scheduler a choice, such as the node of a gang's first member, it is true only if
// every choice succeeds.
bool MustStart(const ClusterState& cluster, const StoredPod& pod);

// Whether this running pod is past its time limit, has been idle in a queue that evicts idle pods,
// or is on a node in maintenance.
bool MustBeEvicted(const ClusterState& cluster, const StoredPod& pod);

// Returns the name of a waiting pod that must start, if there is one.
std::optional<std::string> PodThatMustStart(const ClusterState& cluster);

}  // namespace kerf::test
