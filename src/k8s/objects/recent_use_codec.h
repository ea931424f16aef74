#pragma once

#include <string>

#include "base/error.h"
#include "model/queue.h"

namespace kerf {

// The queues' recent use is stored in a ConfigMap as {"version":1,"queues":{"NAME":BILLIONTHS}}.
std::string encode_recent_use(const RecentUse& use);
Result<RecentUse> decode_recent_use(const std::string& text);

}  // namespace kerf
