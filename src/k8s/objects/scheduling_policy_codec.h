#pragma once

#include <string>

#include "k8s/json/json.h"
#include "model/scheduling_policy.h"

namespace kerf {

Tenancy decode_tenancy(const Json& pod);

// The annotation kerf.dev/admission:
// {"version":1,"reservation":"UID","gangStart":{"id":"...","size":8,"next":["UID"]}}
std::string encode_admission(const Admission& admission);
// Anybody may have written it, so one that cannot be read counts as empty.
Admission decode_admission(const std::string& annotation);

}  // namespace kerf
