#include "node/config/settings.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/text.h"

namespace kerf {
namespace {

using Config = AgentConfig;
using Words = std::vector<std::string_view>;

Result<std::size_t> position_among(const Words& words, std::string_view value) {
  const auto word = std::ranges::find(words, value);
  if (word != words.end()) return static_cast<std::size_t>(word - words.begin());
  return bad_input("not one of {}.", fmt::join(words, ", "));
}

// REQUIRES: `words` are in the order of the enum's values, or of false and true for a bool.
template <typename Field>
Setting::Apply enum_field(Field Config::* field, const Words& words) {
  return [field, words](const std::string& value, Config& config) -> Result<> {
    config.*field = static_cast<Field>(KERF_TRY(position_among(words, value)));
    return {};
  };
}

Result<bool> parse_boolean(const std::string& value) {
  const auto word = position_among({"false", "true", "0", "1", "f", "t", "no", "yes", "off", "on"},
                                   absl::AsciiStrToLower(value));
  if (!word) return bad_input("not true or false.");
  return *word % 2 == 1;
}

Setting::Apply boolean_field(bool Config::* field) {
  return [field](const std::string& value, Config& config) -> Result<> {
    config.*field = KERF_TRY(parse_boolean(value));
    return {};
  };
}

Setting::Apply text_field(std::string Config::* field) {
  return [field](const std::string& value, Config& config) {
    config.*field = value;
    return Result<>();
  };
}

template <typename List>
Setting::Apply list_field(List Config::* field) {
  return [field](const std::string& value, Config& config) {
    const std::vector<std::string> words = split_list(absl::AsciiStrToLower(value), ',');
    config.*field = List(words.begin(), words.end());
    return Result<>();
  };
}

Result<> set_list_strategies(const std::string& value, Config& config) {
  const Words words = {"envvar", "volume-mounts", "cdi-annotations", "cdi-cri"};
  config.list_strategies.clear();
  for (const std::string& word : split_list(value, ',')) {
    config.list_strategies.insert(static_cast<ListStrategy>(KERF_TRY(position_among(words, word))));
  }
  if (config.list_strategies.empty()) {
    return bad_input("but at least one strategy is needed to pass GPUs to containers.");
  }
  return {};
}

Result<> set_gpu_vendor(const std::string& value, Config& config) {
  const auto position = KERF_TRY(position_among({"nvidia", "amd", "auto"}, value));
  config.gpu_vendor = position < 2 ? std::optional(static_cast<GpuVendor>(position)) : std::nullopt;
  return {};
}

Result<> set_imex_channels(const std::string& value, Config& config) {
  config.imex_channels = split_list(value, ',');
  if (config.imex_channels.empty() || config.imex_channels == std::vector<std::string>{"0"}) {
    return {};
  }
  return bad_input("but only channel 0 can be given to containers.");
}

Result<std::int64_t> parse_in_range(const std::string& value, std::uint64_t min,
                                    std::uint64_t max) {
  const auto number = parse_unsigned(value);
  if (!number || *number < min || *number > max) {
    return bad_input("not a whole number from {} to {}.", min, max);
  }
  return static_cast<std::int64_t>(*number);
}

Result<> set_recovery_time(const std::string& value, Config& config) {
  const std::int64_t seconds = KERF_TRY(parse_in_range(value, 0, 86'400));
  config.recovery_time = Millis(1000 * seconds);
  return {};
}

template <typename Set>
Setting::Apply colocation_number(std::uint64_t min, std::uint64_t max, Set set) {
  return [=](const std::string& value, Config& config) -> Result<> {
    const std::int64_t number = KERF_TRY(parse_in_range(value, min, max));
    set(config.colocation, static_cast<int>(number));
    return {};
  };
}

Setting::Apply mebibytes_field(Bytes Config::* field) {
  return [field](const std::string& value, Config& config) -> Result<> {
    const std::int64_t mebibytes = KERF_TRY(parse_in_range(value, 0, 1'000'000));
    config.*field = kMebibyte * mebibytes;
    return {};
  };
}

Result<> set_context_memory(const std::string& value, Config& config) {
  config.context_memory.reset();
  if (value == "auto") return {};
  const Result<std::int64_t> mebibytes = parse_in_range(value, 0, 1'000'000);
  if (!mebibytes) return bad_input("not auto, and {}", mebibytes.error().message);
  config.context_memory = kMebibyte * *mebibytes;
  return {};
}

// A container runtime rejects the whole CDI spec if a hook's path is not absolute.
Result<> set_cdi_hook_path(const std::string& value, Config& config) {
  if (!value.empty() && !value.starts_with('/')) return bad_input("not an absolute path.");
  config.cdi_hook_path = value;
  return {};
}

Setting tier_percent(std::string flag, int TierRules::* field, std::string help) {
  const auto set = [field](ColocationOptions& options, int percent) {
    options.tier_rules.*field = percent;
  };
  return {.flags = std::move(flag),
          .type = "N",
          .default_value = std::to_string(TierRules().*field),
          .apply = colocation_number(5, 100, set),
          .help = std::move(help)};
}

Setting::Apply text_field(std::string ColocationOptions::* field) {
  return [field](const std::string& value, Config& config) {
    config.colocation.*field = value;
    return Result<>();
  };
}

Setting::Apply boolean_field(bool ColocationOptions::* field) {
  return [field](const std::string& value, Config& config) -> Result<> {
    config.colocation.*field = KERF_TRY(parse_boolean(value));
    return {};
  };
}

Result<> check_discovery_strategy(const std::string& value, Config& /*config*/) {
  KERF_TRY(position_among({"auto", "nvml"}, value));
  return {};
}

Result<> ignore(const std::string& /*value*/, Config& /*config*/) { return {}; }

// clang-format off
std::vector<Setting> resource_settings() {
  return {
    {"--model-resources", "MODEL_RESOURCES", "flags.modelResources", "off|split|both", "off",
     enum_field(&Config::model_resources, {"off", "split", "both"}),
     "Which resource names a GPU is offered under: `off` is nvidia.com/gpu only, `split` is its "
     "model's name only, such as nvidia.com/gpu-t4, and `both` is both names."},
    {"--shares", "GPU_SHARES", "flags.shares", "BOOL", "true", boolean_field(&Config::shares),
     "Offer fractions of GPUs as kerf.dev/gpu-milli. This needs --node-name and access to the "
     "API server."},
    {"--dra", "DRA_DRIVER", "flags.dra", "BOOL", "true", boolean_field(&Config::dra),
     "Also offer the GPUs to ResourceClaims, as a DRA driver, if the cluster and the agent's "
     "permissions allow it."},
    {"--mig-strategy", "MIG_STRATEGY", "flags.migStrategy", "none|single|mixed|dynamic", "none",
     enum_field(&Config::mig_strategy, {"none", "single", "mixed", "dynamic"}),
     "How to offer MIG instances: `none` ignores them, `single` offers them as nvidia.com/gpu, "
     "and `mixed` as nvidia.com/mig-PROFILE. `dynamic` is like `mixed`, and also creates and "
     "removes instances on demand."},
    {"--resource-naming-strategy,--resource_naming_strategy", "RESOURCE_NAMING_STRATEGY", "",
     "single|mixed", "single", enum_field(&Config::names_amd_partitions, {"single", "mixed"}),
     "How to offer AMD GPUs that can be partitioned: `single` as amd.com/gpu, and `mixed` under "
     "their modes, such as amd.com/cpx_nps4."},
    {"--shared-devices-allocation-policy", "SHARED_DEVICES_ALLOCATION_POLICY",
     "flags.plugin.sharedDevicesAllocationPolicy", "distributed|packed", "distributed",
     enum_field(&Config::pack_replicas, {"distributed", "packed"}),
     "For time-sliced or MPS replicas, whether to spread pods over the GPUs or to fill one GPU "
     "before the next."},
  };
}

std::vector<Setting> kubernetes_settings() {
  return {
    {"--node-name", "NODE_NAME", "", "NAME", "", text_field(&Config::node_name),
     "The name of this Node, to which the agent writes its inventory, labels and events. Without "
     "it, there are no shares or claims either."},
    {"--kubeconfig", "", "", "FILE", "", text_field(&Config::kubeconfig),
     "The kubeconfig file. By default, $KUBECONFIG, or else the pod's service account."},
    {"--node-labels", "NODE_LABELS", "flags.nodeLabels", "BOOL", "true",
     boolean_field(&Config::node_labels),
     "Also write the labels of NVIDIA's GPU feature discovery, or of AMD's node labeller. Turn this off if that program runs too."},
    {"--kubelet-dir", "KUBELET_DIR", "", "FOLDER", "/var/lib/kubelet",
     text_field(&Config::kubelet_folder),
     "The kubelet's root folder, which holds its sockets."},
    {"--kubelet-socket", "KUBELET_SOCKET", "", "FILE", "", text_field(&Config::kubelet_socket),
     "The kubelet's socket for registering device plugins. By default, "
     "device-plugins/kubelet.sock in --kubelet-dir."},
  };
}

std::vector<Setting> enforcement_settings() {
  return {
    {"--enforce", "", "flags.enforce", "auto|driver|mps|library|off", "auto",
     enum_field(&Config::enforce, {"auto", "driver", "mps", "library", "off"}),
     "How a container is limited to its GPU share: by the driver, by MPS, or by Kerf's preloaded "
     "library. With auto, the first of these that the node supports."},
    {"--borrow-time", "", "flags.borrowTime", "BOOL", "true", boolean_field(&Config::borrow_time),
     "Let a container use more than its share of GPU time while no other container wants that "
     "time."},
    {"--context-mib", "", "flags.contextMiB", "N|auto", "auto", set_context_memory,
     "The GPU memory, in MiB, that the library charges each process for its CUDA context. With "
     "auto, it is measured for each GPU model."},
    {"--limit-dir", "", "", "FOLDER", "", text_field(&Config::limit_folder),
     "The folder for the preloaded library and its accounting files, which must have the same "
     "path on the host. By default, device-plugins/kerf/limit in --kubelet-dir."},
    {"--mps-root", "MPS_ROOT", "flags.mpsRoot", "FOLDER", "", text_field(&Config::mps_root),
     "The MPS control daemon's folder on the host. Without it, MPS is not used."},
    {"--watchdog", "", "flags.watchdog", "off|report|evict", "report",
     enum_field(&Config::watchdog, {"off", "report", "evict"}),
     "What to do when a pod uses more GPU memory than its share: nothing, report it in an event, "
     "or also have it evicted."},
    {"--watchdog-margin-mib", "", "flags.watchdogMarginMiB", "N", "512",
     mebibytes_field(&Config::watchdog_margin),
     "By how many MiB a pod may exceed its share before the watchdog acts."},
  };
}

std::vector<Setting> container_settings() {
  return {
    {"--device-list-strategy", "DEVICE_LIST_STRATEGY", "flags.plugin.deviceListStrategy", "LIST",
     "envvar", set_list_strategies,
     "How the container runtime is told a container's GPUs: one or more of envvar, "
     "volume-mounts, cdi-annotations and cdi-cri."},
    {"--device-id-strategy", "DEVICE_ID_STRATEGY", "flags.plugin.deviceIDStrategy", "uuid|index",
     "uuid", enum_field(&Config::ids_are_indexes, {"uuid", "index"}),
     "Whether GPUs are identified to the container runtime by UUID or by index."},
    {"--pass-device-specs", "PASS_DEVICE_SPECS", "flags.plugin.passDeviceSpecs", "BOOL", "false",
     boolean_field(&Config::pass_device_specs),
     "Tell the kubelet a container's device nodes, so that the container keeps them when the CPU "
     "manager updates it."},
    {"--pass-driver-files", "PASS_DRIVER_FILES", "flags.plugin.passDriverFiles", "BOOL", "false",
     boolean_field(&Config::pass_driver_files),
     "Mount the device nodes and the driver's libraries into containers, for nodes without "
     "NVIDIA's container toolkit."},
    {"--gdrcopy-enabled", "GDRCOPY_ENABLED", "flags.gdrcopyEnabled", "BOOL", "false",
     boolean_field(&Config::gdrcopy),
     "Set NVIDIA_GDRCOPY in containers, which asks NVIDIA's runtime for GDRCopy."},
    {"--gds-enabled", "GDS_ENABLED", "flags.gdsEnabled", "BOOL", "false",
     boolean_field(&Config::gds),
     "Set NVIDIA_GDS in containers, which asks NVIDIA's runtime for GPUDirect Storage."},
    {"--mofed-enabled", "MOFED_ENABLED", "flags.mofedEnabled", "BOOL", "false",
     boolean_field(&Config::mofed),
     "Set NVIDIA_MOFED in containers, which asks NVIDIA's runtime for the InfiniBand devices."},
    {"--imex-channel-ids", "IMEX_CHANNEL_IDS", "imex.channelIDs", "LIST", "", set_imex_channels,
     "The IMEX channels to give to containers. Only channel 0 is supported. By default, none."},
    {"--imex-required", "IMEX_REQUIRED", "imex.required", "BOOL", "false",
     boolean_field(&Config::imex_required),
     "Fail if a channel in --imex-channel-ids does not exist."},
  };
}

std::vector<Setting> cdi_settings() {
  return {
    {"--cdi-spec-dir", "CDI_SPEC_DIR", "", "FOLDER", "/var/run/cdi",
     text_field(&Config::cdi_folder),
     "The folder to write Container Device Interface (CDI) specs into."},
    {"--cdi-annotation-prefix", "CDI_ANNOTATION_PREFIX", "flags.plugin.cdiAnnotationPrefix", "TEXT",
     "cdi.k8s.io/", text_field(&Config::cdi_annotation_prefix),
     "The prefix of the annotations that the strategy cdi-annotations sets."},
    {"--nvidia-cdi-hook-path,--nvidia-ctk-path", "NVIDIA_CDI_HOOK_PATH,NVIDIA_CTK_PATH",
     "flags.plugin.nvidiaCTKPath", "FILE", "", set_cdi_hook_path,
     "The path of nvidia-cdi-hook or nvidia-ctk on the host. By default, "
     "/usr/local/nvidia/toolkit, /usr/bin and /usr/local/bin are searched."},
    {"--cdi-disable-hooks", "CDI_DISABLE_HOOKS", "", "LIST", "",
     list_field(&Config::disabled_hooks),
     "The hooks to leave out of CDI specs: `all`, or any of create-symlinks, enable-cuda-compat "
     "and update-ldcache. By default, none."},
    {"--cdi-feature-flags", "", "", "LIST", "", ignore,
     "Ignored. It is accepted for compatibility with NVIDIA's device plugin."},
  };
}

std::vector<Setting> driver_settings() {
  return {
    {"--nvidia-driver-root,--driver-root", "NVIDIA_DRIVER_ROOT", "flags.nvidiaDriverRoot", "FOLDER",
     "/", text_field(&Config::driver_root),
     "The folder on the host under which NVIDIA's driver is installed."},
    {"--nvidia-dev-root,--dev-root", "NVIDIA_DEV_ROOT", "flags.nvidiaDevRoot", "FOLDER", "",
     text_field(&Config::dev_root),
     "The folder on the host that contains dev. By default, the driver's root if that has a dev "
     "folder, and otherwise /."},
    {"--container-driver-root,--driver-root-ctr-path", "DRIVER_ROOT_CTR_PATH,CONTAINER_DRIVER_ROOT",
     "flags.plugin.containerDriverRoot", "FOLDER", "/driver-root",
     text_field(&Config::container_driver_root),
     "Where the driver's root is mounted in the agent's container."},
    {"--host-root", "", "", "FOLDER", "", text_field(&Config::host_root),
     "Where the host's root is mounted in the agent's container. If it is given, the driver is "
     "found through it instead of --container-driver-root."},
    {"--gpu-operator", "", "", "BOOL", "false", boolean_field(&Config::gpu_operator),
     "Wait until NVIDIA's GPU Operator has validated the node, and use the driver that it names. "
     "This needs --host-root."},
    {"--fail-on-init-error", "FAIL_ON_INIT_ERROR", "flags.failOnInitError", "BOOL", "true",
     boolean_field(&Config::fail_on_init_error),
     "Exit if the driver cannot be loaded, instead of waiting for it."},
    {"--device-discovery-strategy", "DEVICE_DISCOVERY_STRATEGY", "flags.deviceDiscoveryStrategy",
     "auto|nvml", "auto", check_discovery_strategy,
     "How NVIDIA's GPUs are discovered. Both values mean NVML; the flag exists for compatibility with "
     "NVIDIA's device plugin."},
    {"--gpu-vendor", "", "", "auto|nvidia|amd", "auto", set_gpu_vendor,
     "Whose GPUs to offer. `auto` is AMD on a node that has AMD's GPUs and none of NVIDIA's."},
    {"--sysfs-root", "", "", "FOLDER", "/sys", text_field(&Config::sysfs_root),
     "Where the agent looks for AMD's GPUs."},
    {"--emulate", "", "", "FILE", "", text_field(&Config::emulate),
     "Use an emulated driver with the GPUs that this file describes, instead of NVIDIA's driver."},
  };
}

std::vector<Setting> health_settings() {
  return {
    {"--health-recovery-seconds", "HEALTH_RECOVERY_SECONDS", "flags.healthRecoverySeconds", "N",
     "120", set_recovery_time,
     "How long an unhealthy GPU must pass its checks before it is offered again. From 0 to "
     "86400."},
    {"--disable-healthchecks", "DP_DISABLE_HEALTHCHECKS", "", "LIST", "",
     list_field(&Config::disabled_checks),
     "The health checks to skip: `all`, `xids`, or the numbers of Xid errors to ignore. By "
     "default, only the Xids that applications cause are ignored."},
    {"--enable-healthchecks", "DP_ENABLE_HEALTHCHECKS", "", "LIST", "",
     list_field(&Config::enabled_checks),
     "The numbers of Xid errors that mark a GPU unhealthy even if they would otherwise be "
     "ignored."},
  };
}

// These settings are read only at startup, so the config file has no keys for them.
std::vector<Setting> colocation_settings() {
  using Options = ColocationOptions;
  return {
    {"--measure", "", "", "BOOL", "false", boolean_field(&Options::measures),
     "Measure what the node and its pods use, keep a history of it, and publish it in the node's "
     "NodeUsage."},
    {"--sample-seconds", "", "", "N", "15",
     colocation_number(1, 60, [](Options& all, int seconds) {
       all.interval = Millis(1000) * seconds;
     }),
     "The interval between measurements. From 1 to 60."},
    {"--history", "", "", "FILE", "/var/lib/kerf/history.db", text_field(&Options::history),
     "The SQLite database that holds the history of measurements."},
    {"--history-mib", "", "", "N", "180",
     colocation_number(1, 100'000, [](Options& all, int size) {
       all.history_bytes = (kMebibyte * size).count();
     }),
     "The most disk space that the history may use, in MiB."},
    {"--cgroup-root", "", "", "FOLDER", "/sys/fs/cgroup", text_field(&Options::cgroup_root),
     "Where the agent sees the host's cgroup file system."},
    {"--proc-root", "", "", "FOLDER", "/proc", text_field(&Options::proc_root),
     "Where the agent sees the host's /proc."},
    {"--tiers", "", "", "BOOL", "false", boolean_field(&Options::tiers),
     "Reclaim unused CPU and memory for mid and batch pods, and throttle or evict those pods "
     "when production pods need it back."},
    tier_percent("--batch-cpu-percent", &TierRules::batch_cpu_percent,
     "With --tiers, the percentage of the node's allocatable CPU up to which batch pods may fill "
     "it. From 5 to 100."),
    tier_percent("--batch-memory-percent", &TierRules::batch_memory_percent,
     "With --tiers, the percentage of the node's allocatable memory up to which batch pods may "
     "fill it. From 5 to 100."),
    tier_percent("--evict-memory-percent", &TierRules::evict_memory_percent,
     "With --tiers, the percentage of the node's total memory above which batch pods, and then "
     "mid pods, are evicted. From 5 to 100."),
    {"--cpu-burst-percent", "", "", "N", "100",
     colocation_number(100, 1000, [](Options& all, int percent) {
       all.burst_percent = percent;
     }),
     "How far the CPU limit of a throttled container may be raised, as a percentage of its own "
     "limit. From 100, which turns bursts off, to 1000."},
  };
}

std::vector<Setting> config_file_settings() {
  return {
    {"--config-file", "CONFIG_FILE", "", "FILE", "", text_field(&Config::config_file),
     "A config file in the format of NVIDIA's device plugin, which is reloaded when it changes. "
     "A flag overrides its environment variable, which overrides its key in this file."},
  };
}

std::vector<Setting> monitoring_settings() {
  return {
    {"--listen", "", "", "HOST:PORT", "", text_field(&Config::listen),
     "Serve /healthz, /readyz and /metrics on this address. By default, nothing is served."},
  };
}
// clang-format on

}  // namespace

const std::vector<SettingGroup>& agent_setting_groups() {
  static const std::vector<SettingGroup> groups = {
      {"Resource", resource_settings()},
      {"Kubernetes", kubernetes_settings()},
      {"Share enforcement", enforcement_settings()},
      {"Container", container_settings()},
      {"CDI", cdi_settings()},
      {"Driver", driver_settings()},
      {"GPU health", health_settings()},
      {"Measurement and tier", colocation_settings()},
      {"Config file", config_file_settings()},
      {"Monitoring", monitoring_settings()},
  };
  return groups;
}

const std::vector<Setting>& agent_settings() {
  static const std::vector<Setting> settings = [] {
    std::vector<Setting> all;
    for (const SettingGroup& group : agent_setting_groups()) {
      all.insert(all.end(), group.settings.begin(), group.settings.end());
    }
    return all;
  }();
  return settings;
}

}  // namespace kerf
