#pragma once

#include <string>

#include "k8s/json/json.h"
#include "model/queue.h"

// The Queues of KAI and Volcano. They have no namespace, so each is named "SYSTEM/NAME". If the
// object is invalid, the result's `problem` says why. Each warning is a sentence that names the
// fields that Kerf does not honour, or "".

namespace kerf {

inline constexpr std::string_view kKaiQueuePrefix = "kai.scheduler/";
Queue decode_kai_queue(const Json& object);
std::string kai_queue_warning(const Json& object);

inline constexpr std::string_view kVolcanoQueuePrefix = "volcano.sh/";
Queue decode_volcano_queue(const Json& object);
std::string volcano_queue_warning(const Json& object);

}  // namespace kerf
