#pragma once

#include "controlplane/webhook/pod_review.h"

namespace kerf {

// Reviews a Job that is being created, and never denies it. If its pods request GPUs and their
// eviction would count against its backoffLimit, it gets a warning. It gets the failure policy that
// prevents that instead, if it asks for it or the options say so.
Review mutate_job(const Json& object, const WebhookOptions& options);

}  // namespace kerf
