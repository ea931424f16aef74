#include "k8s/objects/constraints_codec.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "k8s/dialects/topology_annotations.h"
#include "k8s/fields/bounded_name.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/objects/affinity_codec.h"
#include "k8s/objects/claim_codec.h"
#include "k8s/objects/disk_codec.h"
#include "k8s/objects/scheduling_policy_codec.h"

namespace kerf {
namespace {

void add_host_ports(const Json& container, bool on_host_network, std::vector<HostPort>& ports) {
  for (const Json& port : container["ports"].items()) {
    HostPort taken{
        port["hostIP"].text(), port["protocol"].text(),
        static_cast<int>(port[on_host_network ? "containerPort" : "hostPort"].integer(0, 65535))};
    if (taken.address == "0.0.0.0") taken.address.clear();
    if (taken.protocol.empty()) taken.protocol = "TCP";
    if (taken.number > 0) ports.push_back(std::move(taken));
  }
}

std::vector<HostPort> decode_host_ports(const Json& spec) {
  const bool on_host_network = spec["hostNetwork"].boolean();
  std::vector<HostPort> ports;
  for (const Json& container : spec["initContainers"].items()) {
    if (container["restartPolicy"].text() != "Always") continue;
    add_host_ports(container, on_host_network, ports);
  }
  for (const Json& container : spec["containers"].items()) {
    add_host_ports(container, on_host_network, ports);
  }
  return ports;
}

void add_volumes(const Json& pod, PodConstraints& constraints) {
  const std::string pod_name = read_bounded_name(pod["metadata"]["name"]);
  std::set<std::pair<std::string, bool>> seen;
  for (const Json& volume : pod["spec"]["volumes"].items()) {
    VolumeClaimUse use{volume["persistentVolumeClaim"]["claimName"].text()};
    if (volume["ephemeral"].exists()) use = {pod_name + '-' + volume["name"].text(), true};
    if (use.claim.empty()) {
      std::ranges::move(decode_built_in_disks(volume), std::back_inserter(constraints.disks));
    } else if (seen.emplace(use.claim, use.is_ephemeral).second) {
      use.claim = namespaced_name(constraints.name_space, use.claim);
      constraints.volume_claims.push_back(std::move(use));
    }
  }
}

// Returns the node features that a pod needs. kube-scheduler infers them from the pod's spec, and
// the kubelet rejects a pod that needs one which its node does not declare.
std::vector<std::string> decode_node_features(const Json& spec) {
  const auto restarts_all = [](const Json& container) {
    return std::ranges::any_of(container["restartPolicyRules"].items(), [](const Json& rule) {
      return rule["action"].text() == "RestartAllContainers";
    });
  };
  std::vector<std::string> features;
  if (std::ranges::any_of(spec["containers"].items(), restarts_all) ||
      std::ranges::any_of(spec["initContainers"].items(), restarts_all)) {
    features.emplace_back("RestartAllContainersOnContainerExits");
  }
  if (spec["hostNetwork"].boolean() && !spec["hostUsers"].boolean(true)) {
    features.emplace_back("UserNamespacesHostNetworkSupport");
  }
  return features;
}

}  // namespace

PodConstraints decode_pod_constraints(const Json& pod) {
  const Json metadata = pod["metadata"];
  const Json spec = pod["spec"];
  // The kubelet identifies a static pod by this annotation, not by the UID of its mirror pod.
  const Json mirrored = metadata["annotations"]["kubernetes.io/config.mirror"];
  PodConstraints constraints{.name_space = namespace_of(pod),
                             .uid = (mirrored.exists() ? mirrored : metadata["uid"]).text(),
                             .labels = decode_labels(metadata["labels"]),
                             .terminating = metadata["deletionTimestamp"].exists(),
                             .ports = decode_host_ports(spec)};
  add_volumes(pod, constraints);
  constraints.affinity = Shared(decode_affinity(spec, constraints));
  constraints.scheduling = Shared(decode_scheduling_policy(pod));
  constraints.resource_claims = decode_claim_uses(pod);
  constraints.node_features = decode_node_features(spec);
  constraints.rank = decode_rank(metadata);
  return constraints;
}

}  // namespace kerf
