#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "model/gpu_vendor.h"
#include "model/labels.h"

// What `kerf doctor` has read from a cluster, as plain values. survey_cluster() fills in a Survey,
// and the checks in checks.h judge it. A part that could not be read holds the error, and the
// checks that need it are skipped.
namespace kerf::doctor {

struct Version {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Version&) const = default;
};

// A summary of the GPU inventory that an agent has published on its Node.
struct Inventory {
  std::size_t gpus = 0;
  std::vector<std::string> faults;  // One for each unhealthy GPU.
  std::string enforcement;          // The enforcement mode. Empty if the node has no shares.
  std::vector<std::string> warnings;
  GpuVendor vendor = GpuVendor::kNvidia;
};

// A node that advertises GPUs, has an inventory of some, or has a label that marks GPU nodes.
struct GpuNode {
  std::string name;
  Labels labels;
  bool is_ready = true;
  std::string runtime;  // Such as "containerd".
  Version runtime_version;
  bool advertises_gpus = false;                // Whether its capacity lists a GPU resource.
  std::optional<Result<Inventory>> inventory;  // Absent if no agent has published one.
};

struct PodState {
  std::string name;  // "namespace/name".
  std::string node;
  std::string problem;  // Why the pod is not ready. Empty if it is ready.
};

// One of Kerf's programs as the chart installs it: a Deployment, or the agent's DaemonSet.
struct Component {
  std::string account;  // Its service account.
  std::vector<std::string> arguments;
  Result<std::vector<PodState>> pods;
  std::string creation_error;  // The latest reason why its controller could not create a pod.

  // Returns the last value given for a flag such as "--enforce". A bare flag has the value "true".
  std::optional<std::string> flag(std::string_view name) const;
};

// The parts of Kerf that are installed.
struct Installation {
  std::optional<Component> scheduler;
  std::optional<Component> webhook;
  std::optional<Component> agent;
  // The agent's device list strategies, from its flag or its config file.
  std::string list_strategies = "envvar";

  bool exists() const { return scheduler || webhook || agent; }
};

// What was observed of the scheduler's Lease.
struct Leader {
  std::string holder;  // Empty if the Lease is missing or free.
  bool is_renewing = false;
};

// What admission did to a GPU pod that was created as a dry run.
struct WebhookDryRun {
  enum class Outcome : std::uint8_t {
    kCompleted,    // The webhook assigned the pod to Kerf.
    kUnchanged,    // The pod was admitted, but kept its scheduler.
    kUnreachable,  // The API server could not call the webhook.
    kRefused,      // The webhook denied the pod.
  };

  Outcome outcome = Outcome::kCompleted;
  std::string name_space;
  std::string message;  // The API server's error, if there was one.
};

// Which parts of NVIDIA's GPU Operator its ClusterPolicy turns on.
struct GpuOperator {
  bool device_plugin = true;
  bool feature_discovery = true;
  bool cdi = false;
};

// A device plugin or DRA driver, other than Kerf's agent, that hands out a node's GPUs.
struct OtherGpuDriver {
  std::string node;
  std::string name;
  GpuVendor vendor = GpuVendor::kNvidia;
};

enum class Platform : std::uint8_t { kOther, kGke, kEks, kAks, kOpenShift };

// Each entry names a right, such as "create clusterroles.rbac.authorization.k8s.io".
using MissingRights = std::vector<std::string>;

struct Survey {
  std::string version_text;
  Version version;
  Platform platform = Platform::kOther;
  bool serves_claims = false;                // Whether the API server serves resource.k8s.io/v1.
  Result<std::set<std::string>> kerf_kinds;  // The resources of kerf.dev that are served.

  std::string name_space;  // The namespace where Kerf is, or will be, installed.
  Result<Labels> namespace_labels;
  Result<Installation> installation;
  Result<MissingRights> missing_installer_rights;  // Read only before the install.
  Result<std::map<std::string, MissingRights>> missing_account_rights;  // By service account.
  Result<Leader> leader;
  Result<WebhookDryRun> webhook_dry_run;

  Result<std::vector<GpuNode>> gpu_nodes;
  Result<std::vector<OtherGpuDriver>> other_drivers;
  Result<std::set<std::string>> runtime_classes;
  Result<std::optional<GpuOperator>> gpu_operator;

  bool is_installed() const { return installation && installation->exists(); }
  // Whether Kerf is installed without its agent.
  bool is_agent_off() const { return is_installed() && !installation->agent; }
  // Returns one of Kerf's programs, or null unless it is known to be installed.
  const Component* find(std::optional<Component> Installation::* part) const {
    return installation && (*installation).*part ? &*((*installation).*part) : nullptr;
  }
};

}  // namespace kerf::doctor
