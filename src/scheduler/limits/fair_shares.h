#pragma once

#include <vector>

#include "scheduler/quota/quota.h"

namespace kerf {

// Divides each vendor's GPUs among the queues for --preempt-for-fair-share. `waiting` has the GPUs
// that each queue's own pods wait for. The result is indexed by QueueId.
//
// Every queue keeps its share by weight. One that has recently borrowed more than that share may
// reclaim less, until that use has faded: its weight is halved for each multiple of its share that
// it has had in excess. A queue reclaims no more than it keeps, so two queues never take GPUs
// from each other in turn.
std::vector<Quota::FairShare> fair_shares_of_gpus(const Quota& quota, const RecentUse& recent_use,
                                                  const GpuDemands& waiting);

}  // namespace kerf
