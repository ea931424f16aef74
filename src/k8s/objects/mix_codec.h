#pragma once

#include <string>

#include "base/error.h"
#include "model/workload_mix.h"

namespace kerf {

// Writes what the engine has learned of its workload as JSON of version 1, to be stored in a
// ConfigMap. It keeps the 2,000 heaviest requests, or as many as fit in 512 KiB. Of each request it
// keeps only what scoring uses, so not tolerations or lists of UUIDs.
std::string encode_mix(const LearnedWorkload& learned);

Result<LearnedWorkload> decode_mix(const std::string& text);

}  // namespace kerf
