#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "k8s/json/json.h"
#include "model/pod_group.h"
#include "model/queue.h"

namespace kerf {

inline constexpr std::int64_t kMaxQueueWeight = 1'000'000;

// Decodes a Queue of kerf.dev. If the object is invalid, the result's `problem` says why.
Queue decode_queue(const Json& object);
// Decodes an ElasticQuota of Koordinator or scheduler-plugins into a Queue, and sets its `problem`
// if the object is invalid.
Queue decode_elastic_quota(const Json& object);
// Returns a sentence that names the resources of an ElasticQuota that Kerf skips, or "".
std::string elastic_quota_warning(const Json& object);

// Moves the first problem of the object, if it has one, into the queue.
Queue with_its_problem(Queue queue, const Json& object);

// These read a map of resources that was written for another system. The first two skip the
// resources that Kerf cannot count, and the third lists those.
Quantities read_foreign_quantities(const Json& map);
ResourceTotals read_resource_totals(const Json& map);
std::vector<std::string> uncountable_resources_in(const Json& map);

// These functions format a resource and an amount as they are written in a Queue's spec.
std::string resource_name(const QuotaKey& key);
std::string format_quantity(const QuotaKey& key, std::int64_t amount);

}  // namespace kerf
