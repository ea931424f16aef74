#pragma once

#include <optional>
#include <string>

#include "k8s/json/json.h"
#include "model/scheduling_policy.h"

namespace kerf {

// Decodes a Pod's queue, gang, run time, tier, controller, and whether it may preempt or be moved.
SchedulingPolicy decode_scheduling_policy(const Json& pod);

// Sets `queue` and `queue_is_optional` from the metadata of a pod or an owner.
void read_queue(const Json& metadata, SchedulingPolicy& scheduling);
// When a pod or an owner says that it last saved its work. A running job writes the value, so one
// that is not a time is ignored.
std::optional<Millis> read_checkpoint_time(const Json& metadata);

// The owner that is the object's controller. It is empty if the object has none.
OwnerRef decode_controller(const Json& object);

// The queue and the preemptibility that a pod had when it was bound. They may have come from its
// owners or its PodGroup, which can be edited later.
struct SettingsAtBinding {
  std::string queue;
  bool queue_is_optional = false;
  Preemptibility preemptibility = Preemptibility::kPreemptible;
};

// A BindingRecord is stored in the annotation kerf.dev/admission, as in
// {"version":1,"reservation":"UID","gangStart":{"id":"...","size":8,"next":["UID"]}}
std::string encode_binding_record(const BindingRecord& binding_record,
                                  const std::optional<SettingsAtBinding>& terms = std::nullopt);
// Anybody may have written the annotation, so one that cannot be read counts as empty.
BindingRecord decode_binding_record(const std::string& annotation);
std::optional<SettingsAtBinding> decode_settings_at_binding(const std::string& annotation);

}  // namespace kerf
