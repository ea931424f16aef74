#pragma once

#include <optional>
#include <span>
#include <vector>

#include "scheduler/filters/kubelet_counts.h"
#include "scheduler/queue/nominator.h"

namespace kerf {

// The questions that arise when a job's room is free in the ledger, but a kubelet's count of its
// GPUs has not caught up. The job is then nominated for that room, and bound when the count has.

// The kubelet reports every ten seconds, so after this long its node's agent is probably down.
inline constexpr Millis kKubeletTimeout{60'000};

struct LaggingKubelet {
  NodeId node;
  KubeletShortfall shortfall;
};

// The first node whose kubelet would not admit the pods that are to go there, if there is one.
std::optional<LaggingKubelet> lagging_kubelet(const Ledger& ledger,
                                              std::span<const Assignment> assignments);
std::optional<LaggingKubelet> lagging_kubelet(const Ledger& ledger, const Plan& plan);

// Whether the earmark has waited for a kubelet for longer than it should take.
bool is_overdue(const Nomination& nomination, Millis now);

// All nodes but the one that `waited_for` waits on, and others whose kubelets refuse room that is
// free for the job. REQUIRES: the job's own earmarks are off the ledger.
std::vector<NodeId> nodes_worth_clearing(const PlacementContext& context, const Job& job,
                                         const Nomination& waited_for);

Refusal refusal_for(const Ledger& ledger, const LaggingKubelet& kubelet, bool is_overdue);

}  // namespace kerf
