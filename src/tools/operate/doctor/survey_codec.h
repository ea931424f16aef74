#pragma once

#include <optional>
#include <string>

#include "k8s/json/json.h"
#include "tools/operate/doctor/survey.h"

// Turns Kubernetes objects into the parts of a Survey.
namespace kerf::doctor {

// Parses the first two numbers in a text such as "v1.33.4-gke.1" or "containerd://1.7.27".
Version parse_version(std::string_view text);

// Returns nothing if the Node shows no sign of a GPU; see GpuNode.
std::optional<GpuNode> decode_gpu_node(const Json& node);
// Decodes a Deployment or a DaemonSet. The result has no pods yet.
Component decode_component(const Json& workload);
PodState decode_pod_state(const Json& pod);
// Whose GPUs the pod registers with the kubelet. Nothing if it registers none, or is Kerf's agent.
std::optional<GpuVendor> vendor_of_other_plugin(const Json& pod);
GpuOperator decode_gpu_operator(const Json& cluster_policy);
// Reads the device list strategies from the text of the agent's config file, and joins them with
// commas. Returns nothing if the file sets none.
std::optional<std::string> decode_list_strategies(const std::string& config);

}  // namespace kerf::doctor
