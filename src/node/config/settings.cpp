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
std::vector<Setting> kerf_settings() {
  return {
    {"--model-resources", "MODEL_RESOURCES", "flags.modelResources", "off|split|both", "off",
     enum_field(&Config::model_resources, {"off", "split", "both"}),
     "Offer each GPU as nvidia.com/gpu, under its model's name, or as both"},
    {"--shares", "GPU_SHARES", "flags.shares", "BOOL", "true", boolean_field(&Config::shares),
     "Offer kerf.dev/gpu-milli, which needs --node-name and an API server"},
    {"--dra", "DRA_DRIVER", "flags.dra", "BOOL", "true", boolean_field(&Config::dra),
     "Offer the GPUs to ResourceClaims too, where the cluster and the agent's rights allow"},
    {"--emulate", "", "", "FILE", "", text_field(&Config::emulate),
     "Use a stand-in for the driver, with the GPUs of this file"},
    {"--kubelet-dir", "KUBELET_DIR", "", "FOLDER", "/var/lib/kubelet",
     text_field(&Config::kubelet_folder), "The folder with the kubelet's sockets"},
    {"--node-name", "NODE_NAME", "", "NAME", "", text_field(&Config::node_name),
     "The Node to write the inventory, labels and events on"},
    {"--kubeconfig", "", "", "FILE", "", text_field(&Config::kubeconfig),
     "By default $KUBECONFIG, or the pod's service account"},
    {"--node-labels", "NODE_LABELS", "flags.nodeLabels", "BOOL", "true",
     boolean_field(&Config::node_labels), "Write the labels of NVIDIA's GPU feature discovery too"},
    {"--listen", "", "", "HOST:PORT", "", text_field(&Config::listen),
     "Serve /healthz, /readyz and /metrics there"},
    {"--health-recovery-seconds", "HEALTH_RECOVERY_SECONDS", "flags.healthRecoverySeconds", "N",
     "120", set_recovery_time, "How long a faulty GPU must pass its checks to be offered again"},
    {"--pass-driver-files", "PASS_DRIVER_FILES", "flags.plugin.passDriverFiles", "BOOL", "false",
     boolean_field(&Config::pass_driver_files), "Give containers device nodes and driver libraries"},
    {"--cdi-spec-dir", "CDI_SPEC_DIR", "", "FOLDER", "/var/run/cdi", text_field(&Config::cdi_folder),
     "Where to write CDI specs"},
  };
}

std::vector<Setting> limit_settings() {
  return {
    {"--enforce", "", "flags.enforce", "auto|driver|mps|library|off", "auto",
     enum_field(&Config::enforce, {"auto", "driver", "mps", "library", "off"}),
     "What holds a container to its share; auto is the strongest that the node offers"},
    {"--borrow-time", "", "flags.borrowTime", "BOOL", "true", boolean_field(&Config::borrow_time),
     "Let a share use GPU time that nobody else wants"},
    {"--context-mib", "", "flags.contextMiB", "N|auto", "auto", set_context_memory,
     "What the library charges each process for its CUDA context; auto measures it for each model"},
    {"--limit-dir", "", "", "FOLDER", "", text_field(&Config::limit_folder),
     "For the library and its accounts, at the same path on the host; by default beside the books"},
    {"--watchdog", "", "flags.watchdog", "off|report|evict", "report",
     enum_field(&Config::watchdog, {"off", "report", "evict"}),
     "What to do about a pod that has more GPU memory than its share"},
    {"--watchdog-margin-mib", "", "flags.watchdogMarginMiB", "N", "512",
     mebibytes_field(&Config::watchdog_margin), "By more than this"},
  };
}

// They are read once, so the config file has no keys for them.
std::vector<Setting> colocation_settings() {
  using Options = ColocationOptions;
  return {
    {"--measure", "", "", "BOOL", "false", boolean_field(&Options::measures),
     "Keep a history of what the node and its pods use, and write its NodeUsage"},
    {"--sample-seconds", "", "", "N", "15",
     colocation_number(1, 60, [](Options& all, int seconds) { all.interval = Millis(1000) * seconds; }),
     "How often to measure"},
    {"--history", "", "", "FILE", "/var/lib/kerf/history.db", text_field(&Options::history),
     "Where to keep the history"},
    {"--history-mib", "", "", "N", "180",
     colocation_number(1, 100'000, [](Options& all, int size) { all.history_bytes = (kMebibyte * size).count(); }),
     "The most that it takes"},
    {"--cgroup-root", "", "", "FOLDER", "/sys/fs/cgroup", text_field(&Options::cgroup_root),
     "Where the agent has the host's cgroups"},
    {"--proc-root", "", "", "FOLDER", "/proc", text_field(&Options::proc_root), "And its /proc"},
    {"--tiers", "", "", "BOOL", "false", boolean_field(&Options::tiers),
     "Reclaim unused CPU and memory for mid and batch pods, and make those give way"},
    tier_percent("--batch-cpu-percent", &TierRules::batch_cpu_percent,
                 "How far batch pods may fill the node"),
    tier_percent("--batch-memory-percent", &TierRules::batch_memory_percent, "The same for memory"),
    tier_percent("--evict-memory-percent", &TierRules::evict_memory_percent,
                 "Past this, batch and then mid pods are evicted"),
    {"--cpu-burst-percent", "", "", "N", "100",
     colocation_number(100, 1000, [](Options& all, int percent) { all.burst_percent = percent; }),
     "How far a throttled container's CPU limit may be raised"},
  };
}

std::vector<Setting> allocation_settings() {
  return {
    {"--mig-strategy", "MIG_STRATEGY", "flags.migStrategy", "none|single|mixed", "none",
     enum_field(&Config::mig_strategy, {"none", "single", "mixed"}), "How to offer MIG instances"},
    {"--device-list-strategy", "DEVICE_LIST_STRATEGY", "flags.plugin.deviceListStrategy", "LIST",
     "envvar", set_list_strategies, "Any of envvar, volume-mounts, cdi-annotations and cdi-cri"},
    {"--device-id-strategy", "DEVICE_ID_STRATEGY", "flags.plugin.deviceIDStrategy", "uuid|index",
     "uuid", enum_field(&Config::ids_are_indexes, {"uuid", "index"}), "How GPUs are named to the runtime"},
    {"--shared-devices-allocation-policy", "SHARED_DEVICES_ALLOCATION_POLICY",
     "flags.plugin.sharedDevicesAllocationPolicy", "distributed|packed", "distributed",
     enum_field(&Config::pack_replicas, {"distributed", "packed"}), "Which replicas to prefer"},
    {"--pass-device-specs", "PASS_DEVICE_SPECS", "flags.plugin.passDeviceSpecs", "BOOL", "false",
     boolean_field(&Config::pass_device_specs), "Give containers their device nodes"},
    {"--cdi-annotation-prefix", "CDI_ANNOTATION_PREFIX", "flags.plugin.cdiAnnotationPrefix", "TEXT",
     "cdi.k8s.io/", text_field(&Config::cdi_annotation_prefix), "For cdi-annotations"},
    {"--gdrcopy-enabled", "GDRCOPY_ENABLED", "flags.gdrcopyEnabled", "BOOL", "false",
     boolean_field(&Config::gdrcopy), "Set NVIDIA_GDRCOPY in containers"},
    {"--gds-enabled", "GDS_ENABLED", "flags.gdsEnabled", "BOOL", "false", boolean_field(&Config::gds),
     "Set NVIDIA_GDS in containers"},
    {"--mofed-enabled", "MOFED_ENABLED", "flags.mofedEnabled", "BOOL", "false",
     boolean_field(&Config::mofed), "Set NVIDIA_MOFED in containers"},
    {"--imex-channel-ids", "IMEX_CHANNEL_IDS", "imex.channelIDs", "LIST", "", set_imex_channels,
     "The IMEX channels to give containers"},
    {"--imex-required", "IMEX_REQUIRED", "imex.required", "BOOL", "false",
     boolean_field(&Config::imex_required), "Fail if an IMEX channel is missing"},
  };
}

std::vector<Setting> host_settings() {
  return {
    {"--config-file", "CONFIG_FILE", "", "FILE", "", text_field(&Config::config_file),
     "Read again when it changes"},
    {"--fail-on-init-error", "FAIL_ON_INIT_ERROR", "flags.failOnInitError", "BOOL", "true",
     boolean_field(&Config::fail_on_init_error), "Without a driver, exit instead of waiting for one"},
    {"--nvidia-driver-root,--driver-root", "NVIDIA_DRIVER_ROOT", "flags.nvidiaDriverRoot", "FOLDER",
     "/", text_field(&Config::driver_root), "The driver's root on the host"},
    {"--nvidia-dev-root,--dev-root", "NVIDIA_DEV_ROOT", "flags.nvidiaDevRoot", "FOLDER", "",
     text_field(&Config::dev_root), "Where the host has /dev; by default the driver's root if that has one, else /"},
    {"--host-root", "", "", "FOLDER", "", text_field(&Config::host_root),
     "Where the agent has the host's root mounted, in place of --container-driver-root"},
    {"--gpu-operator", "", "", "BOOL", "false", boolean_field(&Config::gpu_operator),
     "Wait until NVIDIA's GPU Operator has validated the node, and use the driver that it names"},
    {"--container-driver-root,--driver-root-ctr-path", "DRIVER_ROOT_CTR_PATH,CONTAINER_DRIVER_ROOT",
     "flags.plugin.containerDriverRoot", "FOLDER", "/driver-root",
     text_field(&Config::container_driver_root), "Where the agent has the driver's root mounted"},
    {"--mps-root", "MPS_ROOT", "flags.mpsRoot", "FOLDER", "", text_field(&Config::mps_root),
     "The MPS control daemon's folder on the host"},
    {"--kubelet-socket", "KUBELET_SOCKET", "", "FILE", "", text_field(&Config::kubelet_socket),
     "By default, device-plugins/kubelet.sock in --kubelet-dir"},
    {"--disable-healthchecks", "DP_DISABLE_HEALTHCHECKS", "", "LIST", "",
     list_field(&Config::disabled_checks), "all, xids, or the numbers of Xids to ignore"},
    {"--enable-healthchecks", "DP_ENABLE_HEALTHCHECKS", "", "LIST", "",
     list_field(&Config::enabled_checks), "The numbers of Xids to heed all the same"},
    {"--device-discovery-strategy", "DEVICE_DISCOVERY_STRATEGY", "flags.deviceDiscoveryStrategy",
     "auto|nvml", "auto", check_discovery_strategy, "Both mean NVML"},
    {"--nvidia-cdi-hook-path,--nvidia-ctk-path", "NVIDIA_CDI_HOOK_PATH,NVIDIA_CTK_PATH",
     "flags.plugin.nvidiaCTKPath", "FILE", "", set_cdi_hook_path,
     "The host's nvidia-cdi-hook or nvidia-ctk; by default it is sought in the usual places"},
    {"--cdi-disable-hooks", "CDI_DISABLE_HOOKS", "", "LIST", "", list_field(&Config::disabled_hooks),
     "all, or any of create-symlinks, enable-cuda-compat and update-ldcache"},
    {"--cdi-feature-flags", "", "", "LIST", "", ignore, "Accepted for NVIDIA's plugin, and ignored"},
  };
}
// clang-format on

}  // namespace

const std::vector<Setting>& agent_settings() {
  static const std::vector<Setting> settings = [] {
    std::vector<Setting> all;
    for (const auto& group : {kerf_settings(), limit_settings(), colocation_settings(),
                              allocation_settings(), host_settings()}) {
      all.insert(all.end(), group.begin(), group.end());
    }
    return all;
  }();
  return settings;
}

}  // namespace kerf
