#include "k8s/objects/maintenance_codec.h"

#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"

namespace kerf {

MaintenanceWindow decode_maintenance_window(const Json& object) {
  const Json spec = object["spec"];
  spec.reject_keys_other_than({"nodes", "nodeSelector", "startTime", "duration"});
  MaintenanceWindow window{
      .name = name_of(object),
      .nodes = spec["nodes"].texts(),
      .node_selector = decode_label_selector(spec["nodeSelector"]),
      .start = read_optional_time(spec["startTime"])
                   .value_or(read_timestamp(object["metadata"]["creationTimestamp"]))};
  if (window.nodes.empty() && !window.node_selector) spec.reject("needs nodes or a nodeSelector.");
  if (window.node_selector && window.node_selector->requirements.empty()) {
    spec["nodeSelector"].reject("is empty, and would select every node.");
  }
  if (const std::optional<Millis> duration = read_duration(spec["duration"])) {
    if (*duration == Millis()) spec["duration"].reject("should be above 0.");
    window.end = window.start + *duration;
  }
  return window;
}

}  // namespace kerf
