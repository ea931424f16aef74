#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/filters/kubelet_counts.h"
#include "scheduler/queue/nominator.h"

namespace kerf {

// Helpers for a job whose room is free in the ledger, while a kubelet's count of its GPUs has not
// caught up (see filters/kubelet_counts.h). The SchedulingCycle nominates such a job for the room,
// and binds it once the count allows.

// The kubelet reports every ten seconds, so after this long the node's agent is probably down.
inline constexpr Millis kKubeletTimeout{60'000};

struct LaggingKubelet {
  NodeId node;
  KubeletShortfall shortfall;
};

// The first node whose kubelet would not admit the pods that are assigned to it, if there is one.
std::optional<LaggingKubelet> lagging_kubelet(const Ledger& ledger,
                                              std::span<const Assignment> assignments);
std::optional<LaggingKubelet> lagging_kubelet(const Ledger& ledger, const Plan& plan);

// Whether the nomination has waited for a kubelet for kKubeletTimeout or longer.
bool is_overdue(const Nomination& nomination, Millis now);

// The nodes on which an overdue job may preempt instead: all except the node that `waited_for`
// waits on, and other nodes that have room for the job but whose kubelets would refuse it.
// REQUIRES: the job's own nominations are off the ledger.
NodeSet nodes_for_preemption(const PlacementContext& context, const Job& job,
                             const Nomination& waited_for);

// The explanation for a pod that waits for this kubelet.
Refusal refusal_for(const Ledger& ledger, const LaggingKubelet& kubelet, bool is_overdue);

}  // namespace kerf
