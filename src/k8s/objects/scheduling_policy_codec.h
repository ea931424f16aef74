#pragma once

#include <string>

#include "k8s/json/json.h"
#include "model/scheduling_policy.h"

namespace kerf {

SchedulingPolicy decode_scheduling_policy(const Json& pod);

// The annotation kerf.dev/admission:
// {"version":1,"reservation":"UID","gangStart":{"id":"...","size":8,"next":["UID"]}}
std::string encode_binding_record(const BindingRecord& binding_record);
// Anybody may have written it, so one that cannot be read counts as empty.
BindingRecord decode_binding_record(const std::string& annotation);

}  // namespace kerf
