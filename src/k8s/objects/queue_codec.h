#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"
#include "k8s/json/json.h"
#include "model/queue.h"

namespace kerf {

// A problem with either is in the result.
Queue decode_queue(const Json& object);
// Of Koordinator or scheduler-plugins.
Queue decode_elastic_quota(const Json& object);
// Names the resources of an ElasticQuota that Kerf skips, in a sentence; or is empty.
std::string elastic_quota_warning(const Json& object);

// As a Queue's spec has them.
std::string resource_name(const QuotaKey& key);
std::string format_quantity(const QuotaKey& key, std::int64_t amount);

// {"version":1,"queues":{"NAME":BILLIONTHS}}
std::string encode_recent_use(const RecentUse& use);
Result<RecentUse> decode_recent_use(const std::string& text);

}  // namespace kerf
