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
#include "model/labels.h"

// What `kerf doctor` has read of a cluster, as plain values. A part that could not be read holds
// the error, and the checks that need it are skipped.
namespace kerf::doctor {

struct Version {
  int major = 0;
  int minor = 0;

  auto operator<=>(const Version&) const = default;
};

// What an agent has published on its Node.
struct Inventory {
  std::size_t gpus = 0;
  std::vector<std::string> faults;  // One for each unhealthy GPU.
  std::string enforcement;          // Empty if it offers no shares.
  std::vector<std::string> warnings;
};

struct GpuNode {
  std::string name;
  Labels labels;
  bool is_ready = true;
  std::string runtime;  // Such as "containerd".
  Version runtime_version;
  bool advertises_gpus = false;
  std::optional<Result<Inventory>> inventory;
};

struct PodState {
  std::string name;  // "namespace/name".
  std::string node;
  std::string problem;  // Why it is not ready. Empty if it is.
};

// One of the chart's Deployments, or its DaemonSet.
struct Component {
  std::string account;
  std::vector<std::string> arguments;
  Result<std::vector<PodState>> pods;
  std::string creation_error;  // The last reason why its controller could not create a pod.

  // The last value of a flag such as "--enforce". A bare flag has the value "true".
  std::optional<std::string> flag(std::string_view name) const;
};

// The parts of Kerf that are installed.
struct Installation {
  std::optional<Component> scheduler;
  std::optional<Component> webhook;
  std::optional<Component> agent;
  std::string list_strategies = "envvar";  // The agent's, by its flag or its config file.

  bool exists() const { return scheduler || webhook || agent; }
};

struct Leader {
  std::string holder;  // Empty if the Lease is missing or free.
  bool is_renewing = false;
};

// What became of a GPU pod that was created as a dry run.
struct WebhookDryRun {
  enum class Outcome : std::uint8_t { kCompleted, kUnchanged, kUnreachable, kRefused };

  Outcome outcome = Outcome::kCompleted;
  std::string name_space;
  std::string message;  // The API server's.
};

// The ClusterPolicy of NVIDIA's GPU Operator: which of its parts are turned on.
struct GpuOperator {
  bool device_plugin = true;
  bool feature_discovery = true;
  bool cdi = false;
};

// A driver other than Kerf's agent that hands out the NVIDIA GPUs of a node.
struct OtherGpuDriver {
  std::string node;
  std::string name;
};

enum class Platform : std::uint8_t { kOther, kGke, kEks, kAks, kOpenShift };

// Each names a right, such as "create clusterroles.rbac.authorization.k8s.io".
using MissingRights = std::vector<std::string>;

struct Survey {
  std::string version_text;
  Version version;
  Platform platform = Platform::kOther;
  bool serves_claims = false;
  Result<std::set<std::string>> kerf_kinds;  // The resources of kerf.dev that are served.

  std::string name_space;  // Where Kerf is, or is to be.
  Result<Labels> namespace_labels;
  Result<Installation> installation;
  Result<MissingRights> missing_installer_rights;
  Result<std::map<std::string, MissingRights>> missing_account_rights;  // By service account.
  Result<Leader> leader;
  Result<WebhookDryRun> webhook_dry_run;

  Result<std::vector<GpuNode>> gpu_nodes;
  Result<std::vector<OtherGpuDriver>> other_drivers;
  Result<std::set<std::string>> runtime_classes;
  Result<std::optional<GpuOperator>> gpu_operator;

  bool is_installed() const { return installation && installation->exists(); }
  // Null unless that part is known to be installed.
  const Component* find(std::optional<Component> Installation::* part) const {
    return installation && (*installation).*part ? &*((*installation).*part) : nullptr;
  }
};

}  // namespace kerf::doctor
