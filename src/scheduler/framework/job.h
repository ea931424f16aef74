#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "scheduler/framework/gang_tree.h"
#include "scheduler/quota/quota.h"
#include "scheduler/scoring/placer.h"

namespace kerf {

class DomainPacker;

// The state that a placement or a victim search works on. A function that takes a PlacementContext
// may try bookings in a Transaction, but leaves the ledger as it found it.
struct PlacementContext {
  Ledger* ledger;
  const ObjectStore* object_store;
  Placer* placer;
  const Quota* quota;
  const DomainPacker* packer;

  const Topology& topology() const { return placer->cluster().topology(); }
};

// Identifies a Booking in the ledger.
struct BookingRef {
  NodeId node;
  PodId pod;

  auto operator<=>(const BookingRef&) const = default;
};

// Some of a job's members that must or should be in one domain: a subgroup, a role or a segment.
// The groups form a tree, whose root stands for the job itself and has no rule.
struct MemberGroup {
  static constexpr std::size_t kJob = 0;  // The position of the root.

  std::size_t parent = kJob;
  std::string description;  // Such as `the role "worker"`.
  std::string level;
  bool is_required = true;
  std::optional<NodeId> anchor;  // The node of a placed member. It is in a domain of `level`.
};

// One pod of a Job: a waiting pod, or an absent member of a gang.
struct JobMember {
  PodId id;
  const Pod* pod = nullptr;
  QueueId queue = QueueTree::kUnqueued;
  // The reservations that the pod may take, the preferred one first.
  std::vector<BookingRef> reservations;
  // For a gang member, its gang's position in Job::needs, and its place in that gang's tree.
  std::size_t need = 0;
  GangTree::Vertex vertex = GangTree::kRoot;
  bool is_indispensable = false;          // No other member can take its place.
  std::size_t group = MemberGroup::kJob;  // Its innermost group, if the job has any.
};

// What one gang needs of a job: members that complete the vertex `goal`.
struct GangNeed {
  GangTree tree;  // It counts the gang's members that are not part of the job.
  GangTree::Vertex goal = GangTree::kRoot;

  bool is_met() const { return tree.is_complete(goal); }
};

// The pods that are placed together or not at all: a single pod, or the members that a gang or a
// group of gangs needs in order to start.
struct Job {
  absl::InlinedVector<JobMember, 1> required;  // The largest request first, then by rank.
  // Gang members beyond the minimum. One of them may replace a required member that does not fit.
  std::vector<JobMember> extra_members;

  std::string gang;  // The name of the gang or group. Empty for a pod that is scheduled alone.
  TopologyRules topology;
  // A gang member that is already placed. It fixes the topology domain and GPU model for the rest.
  std::optional<BookingRef> anchor;
  bool has_gpus = false;  // Whether any member of the gang requests GPUs. Only set with a topology.
  std::vector<GangNeed> needs;      // One for each gang. Empty for a pod that is scheduled alone.
  std::vector<MemberGroup> groups;  // Empty if only the job as a whole has rules.
  // The nodes of placed members that the job should be near, the nearest in rank first.
  std::vector<NodeId> neighbours;

  const JobMember& first() const { return required.front(); }
  // The first required member that is not an absent one.
  const JobMember& first_waiting() const;
  // Whether this member may also use nodes that lack the label of the required topology level. A
  // launcher or a head is often meant for nodes that are in no rack.
  bool may_stay_outside(const Pod& member) const {
    return has_gpus && member.request.gpu.is_none();
  }
  bool has_topology_rules() const { return !topology.empty() || !groups.empty(); }
  // Whether the job, or a part of it, has to be within one domain.
  bool is_confined() const;
  MilliGpu total_gpu() const;
  // A job of one of the members, under the same topology rules.
  Job reduced_to(const JobMember& member) const;
  // The lowest priority among the required members.
  std::int32_t priority() const;
  // The longest run time among the required members. Absent if one of them declares none.
  std::optional<Millis> run_time() const;
  bool has_one_queue() const;
  // Whether a required member may take a reservation.
  bool has_reservations() const;
  // Whether extra members could complete the gang with room in which the required ones do not fit.
  bool has_other_choices() const;
  // Whether all members are_alike(), the extra ones included.
  bool has_one_kind() const;

  // The quota that the job uses at the least, wherever it goes. With `gpu_type`, every member that
  // accepts that type of GPU is charged for running on it.
  Amounts cost(const PlacementContext& context, const CostModel::GpuType* gpu_type = nullptr) const;
};

// The node and devices that were found for one member of a job, and the reservation that it takes.
struct Assignment {
  const JobMember* member = nullptr;
  Decision decision;
  std::optional<PodId> reservation;
};

using Assignments = absl::InlinedVector<Assignment, 1>;

// Whether two pods have the same request and affinity, so that a search may treat them as one kind.
inline bool are_alike(const Pod& a, const Pod& b) {
  return a.request == b.request && a.constraints->affinity == b.constraints->affinity;
}

// Both restrict their argument to GPUs of these models. An empty list restricts nothing.
Request restricted_to_models(Request request, const std::vector<std::string>& model_names);
Pod restricted_to_models(Pod pod, const std::vector<std::string>& model_names);

}  // namespace kerf
