#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/units.h"
#include "model/gpu_vendor.h"
#include "node/colocation/options.h"

namespace kerf {

// Whether a GPU is offered as nvidia.com/gpu only (kOff), under its model's resource name only
// (kSplit), or as both.
enum class ModelResources : std::uint8_t { kOff, kSplit, kBoth };
// How MIG instances are offered: not at all, as nvidia.com/gpu, or under one name for each profile.
// kDynamic is like kMixed, and also creates instances on demand.
enum class MigStrategy : std::uint8_t { kNone, kSingle, kMixed, kDynamic };
// How the container runtime is told which GPUs a container gets.
enum class ListStrategy : std::uint8_t { kVariable, kMounts, kCdiAnnotations, kCdiCri };
// What limits a container to its share. kAuto appears only in a config, never as the mode in force.
enum class EnforcementMode : std::uint8_t { kAuto, kDriver, kMps, kLibrary, kOff };
// What the watchdog does about a pod that uses more GPU memory than its share.
enum class OnExcess : std::uint8_t { kIgnore, kReport, kEvict };

// Assigns a resource name to the GPUs or MIG profiles that match a pattern, in which * matches any
// text.
struct NamingRule {
  std::string pattern;
  std::string resource;

  bool operator==(const NamingRule&) const = default;
};

// Offers each device of a resource several times, as replicas.
struct SharingRule {
  std::string resource;
  int replicas = 2;
  std::string rename;
  std::size_t first_devices = 0;  // If not zero, the rule covers only that many devices.
  std::set<std::string> devices;  // If not empty, it covers only these indexes and UUIDs.

  bool operator==(const SharingRule&) const = default;
};

// The `sharing` section of NVIDIA's config file. Replicas are unrelated to Kerf's shares.
struct Sharing {
  bool mps = false;  // If false, replicas are time-sliced.
  bool rename_by_default = false;
  bool one_replica_at_most = false;
  std::vector<SharingRule> rules;

  bool operator==(const Sharing&) const = default;
};

// Everything that flags, variables and the config file can set. settings.cpp has the defaults.
struct AgentConfig {
  ModelResources model_resources = ModelResources::kOff;
  MigStrategy mig_strategy = MigStrategy::kNone;
  std::vector<NamingRule> gpu_names;
  std::vector<NamingRule> mig_names;
  Sharing sharing;
  bool pack_replicas = false;
  bool names_amd_partitions = false;  // Whether they are amd.com/cpx_nps4, or amd.com/gpu.
  bool shares = true;
  bool dra = true;

  EnforcementMode enforce = EnforcementMode::kAuto;
  bool borrow_time = true;  // Whether a share may use GPU time that its neighbours leave idle.
  std::optional<Bytes> context_memory;  // The size of a CUDA context. Measured if absent.
  std::string limit_folder;
  OnExcess watchdog = OnExcess::kReport;
  Bytes watchdog_margin;

  std::set<ListStrategy> list_strategies;
  bool ids_are_indexes = false;
  bool pass_device_specs = false;
  bool pass_driver_files = false;
  std::string cdi_annotation_prefix;
  std::string cdi_folder;
  std::string cdi_hook_path;  // If empty, the usual places are searched.
  std::set<std::string> disabled_hooks;
  bool gdrcopy = false;
  bool gds = false;
  bool mofed = false;
  std::vector<std::string> imex_channels;
  bool imex_required = false;

  std::optional<GpuVendor> gpu_vendor;  // Absent means that of the cards in `sysfs_root`.
  std::string sysfs_root = "/sys";
  std::string driver_root;
  std::string dev_root;   // If empty, driver_roots() derives it from the driver's root.
  std::string host_root;  // Empty if the agent does not see the host's root.
  bool gpu_operator = false;
  std::string container_driver_root;
  std::string mps_root;
  bool fail_on_init_error = true;

  std::set<std::string> disabled_checks;  // "all", "xids", or Xid numbers.
  std::set<std::string> enabled_checks;
  Millis recovery_time;  // How long a faulty GPU must pass its checks before it is offered again.

  std::string emulate;  // A file of GPUs to emulate. Empty means the real driver.
  std::string config_file;
  std::string kubelet_folder;
  std::string kubelet_socket;
  std::string node_name;
  std::string kubeconfig;
  std::string listen;
  bool node_labels = true;

  ColocationOptions colocation;

  bool uses(ListStrategy strategy) const { return list_strategies.contains(strategy); }
  std::string pod_resources_socket() const {
    return kubelet_folder + "/pod-resources/kubelet.sock";
  }
  std::string plugin_registry() const { return kubelet_folder + "/plugins_registry"; }
  bool uses_cdi() const {
    return uses(ListStrategy::kCdiAnnotations) || uses(ListStrategy::kCdiCri);
  }
  bool creates_mig_instances() const { return mig_strategy == MigStrategy::kDynamic; }
  bool serves_claims() const { return dra && !node_name.empty(); }
  // Whether the device plugin's answers name device nodes.
  bool passes_device_specs() const {
    return (uses(ListStrategy::kVariable) || uses(ListStrategy::kMounts)) &&
           (pass_device_specs || pass_driver_files);
  }

  bool operator==(const AgentConfig&) const = default;
};

}  // namespace kerf
