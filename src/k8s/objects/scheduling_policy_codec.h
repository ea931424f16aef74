#pragma once

#include <string>

#include "k8s/json/json.h"
#include "model/scheduling_policy.h"

namespace kerf {

// Decodes a Pod's queue, gang, run time, tier, controller, and whether it may preempt or be moved.
SchedulingPolicy decode_scheduling_policy(const Json& pod);

// A BindingRecord is stored in the annotation kerf.dev/admission, as in
// {"version":1,"reservation":"UID","gangStart":{"id":"...","size":8,"next":["UID"]}}
std::string encode_binding_record(const BindingRecord& binding_record);
// Anybody may have written the annotation, so one that cannot be read counts as empty.
BindingRecord decode_binding_record(const std::string& annotation);

}  // namespace kerf
