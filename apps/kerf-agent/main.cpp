#include <array>
#include <csignal>

#include <fmt/format.h>
#include <malloc.h>

#include "base/environment.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/daemon.h"
#include "node/agent/agent.h"
#include "node/config/gpu_operator.h"
#include "node/config/host_paths.h"
#include "node/config/settings.h"
#include "node/enforcement/limit_folder.h"
#include "node/inventory/gpu_monitor.h"
#include "node/inventory/inventory_output.h"
#include "node/inventory/open_backend.h"
#include "node/mig/mig_records.h"
#include "node/selfcheck/device_checks.h"
#include "node/selfcheck/self_check.h"
#include "node/usage/history.h"

namespace kerf {
namespace {

// Set by SIGHUP. This is a global because a signal handler can reach nothing else.
std::atomic<bool> restart = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void declare_setting(Flags& flags, const Setting& setting, ConfigSources& sources) {
  RawFlag flag{setting.flags, setting.type, setting.default_value, setting.help, {}};
  if (!setting.variables.empty()) {
    flag.notes.push_back(fmt::format("${}", fmt::join(split_list(setting.variables, ','), ", $")));
  }
  if (!setting.key.empty()) flag.notes.push_back("config key: " + setting.key);
  flags.raw(flag, [&sources, &setting](const std::string& value) {
    std::string& all = sources.flags[setting.flags];
    all = setting.type == "LIST" && !all.empty() ? fmt::format("{},{}", all, value) : value;
  });
}

// Declares a flag for every setting. The values are collected in `sources`, for load_config().
void declare_settings(Flags& flags, ConfigSources& sources) {
  for (const SettingGroup& group : agent_setting_groups()) {
    flags.group(group.topic);
    for (const Setting& setting : group.settings) declare_setting(flags, setting, sources);
  }
}

// `kerf-agent` without a subcommand: the daemon.
class Serve final : public Command {
 public:
  explicit Serve(ConfigSources& sources) : sources_(&sources) {}

  void declare(Flags& flags) override {
    declare_settings(flags, *sources_);
    daemon_.declare(flags);
    flags.example(
        "Offer the GPUs as nvidia.com/gpu and under their models' names, and serve metrics.",
        "kerf-agent --node-name node-1 --model-resources both --listen :9400");
    flags.example("Replace NVIDIA's device plugin, and keep its config file.",
                  "kerf-agent --config-file config.yaml");
  }

  Result<> run() override {
    // The agent's threads seldom run at the same time, and a malloc arena for each would only use
    // more memory.
    mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread so far.
    std::signal(SIGHUP, [](int /*number*/) { restart = true; });
    return run_agent(*sources_, daemon_.start(), restart);
  }

 private:
  ConfigSources* sources_;
  Daemon daemon_;
};

// Loads the config for a command that runs once. Unlike the daemon, it fails instead of waiting if
// the GPU Operator has not validated the node yet.
Result<LoadedConfig> load_config_now(const ConfigSources& sources) {
  LoadedConfig loaded = KERF_TRY(load_config(sources));
  if (vendor_to_serve(loaded.config) != GpuVendor::kNvidia) return loaded;
  GpuOperator gpu_operator;
  const std::string cause = gpu_operator.update(loaded.config, "");
  if (!cause.empty()) return failed("{}.", cause);
  gpu_operator.apply_roots(loaded.config);
  return loaded;
}

// Returns the inventory that the agent would publish, and prints its warnings. It changes nothing
// on the node.
NodeInventory inventory_of(const LoadedConfig& loaded, const GpuBackend& driver) {
  const AgentConfig& config = loaded.config;
  Faults faults;
  for (const Device& gpu : driver.discovery().gpus) {
    if (const auto fault = driver.probe(gpu.uuid)) faults[gpu.uuid] = *fault;
  }
  Discovery discovery = driver.discovery();
  MigRecords::load(state_file_path(config, "mig.json"), current_boot_id()).annotate(discovery);
  NodeInventory inventory = NodeInventory::of(
      config, std::move(discovery), faults,
      has_enforcement(&driver) ? choose_enforcement(config, check_driver_limits(config, &driver),
                                                    check_limit_library(config))
                               : Enforcement());
  for (const auto& warnings :
       {loaded.warnings, inventory.discovery.problems, inventory.warnings()}) {
    for (const std::string& warning : warnings) {
      fmt::print(stderr, "warning: {}\n", printable(warning));
    }
  }
  return inventory;
}

class Inspect final : public Command {
 public:
  explicit Inspect(ConfigSources& sources) : sources_(&sources) {}

  void declare(Flags& flags) override {
    flags.choice("-o,--output", {"table", "json"}, output_,
                 "The output format. JSON has more detail.");
    declare_settings(flags, *sources_);
    flags.example("Show what this node would offer with a resource for each GPU model.",
                  "kerf-agent inspect --model-resources both");
    flags.example("Inspect emulated GPUs, on a machine that has no real ones.",
                  "kerf-agent inspect --emulate examples/gpus.yaml -o json");
  }

  Result<> run() override {
    LoadedConfig loaded = KERF_TRY(load_config_now(*sources_));
    const auto backend = KERF_TRY(open_gpu_backend(loaded.config));
    const NodeInventory inventory = inventory_of(loaded, *backend);
    return write_to_stdout(output_ == "json" ? inspection_json(inventory)
                                             : inspection_table(inventory));
  }

 private:
  ConfigSources* sources_;
  std::string output_ = "table";
};

class Check final : public Command {
 public:
  explicit Check(ConfigSources& sources) : sources_(&sources) {}

  void declare(Flags& flags) override {
    flags.choice("-o,--output", {"table", "json"}, output_, "The output format.");
    flags.number("--gpu", 0, 9999, gpu_, "The index of the GPU to test, which should be idle.");
    flags.number("--seconds", 0, 60, seconds_,
                 "How long each test of GPU time runs, or 0 to skip those tests.");
    flags.toggle(
        "--change-mig", changes_mig_,
        "Also switch MIG on, create two instances, and put everything back. The GPU must be idle.");
    declare_settings(flags, *sources_);
    flags.example("Test the second GPU of this node.", "kerf-agent check --gpu 1");
    flags.example("Test an emulated GPU, and skip the slow tests of GPU time.",
                  "kerf-agent check --emulate examples/gpus.yaml --seconds 0");
  }

  Result<> run() override {
    LoadedConfig loaded = KERF_TRY(load_config_now(*sources_));
    loaded.config.node_name = "check";  // The agent offers shares only if the node has a name.
    auto backend = KERF_TRY(open_gpu_backend(loaded.config));
    const NodeInventory inventory = inventory_of(loaded, *backend);
    std::vector<Finding> findings;
    Result<> outcome = check_machine(inventory, *backend, static_cast<int>(gpu_),
                                     Millis(1000) * static_cast<std::int64_t>(seconds_), findings);
    if (findings.empty()) return outcome;
    if (!outcome) {
      findings.push_back({"the rest", Finding::Verdict::kFailed, outcome.error().message});
    }
    backend.reset();
    for (const Device& gpu : inventory.discovery.gpus) {
      if (!gpu.mig_capable || std::cmp_not_equal(gpu.index, gpu_)) continue;
      std::ranges::move(check_mig(loaded.config, gpu, changes_mig_), std::back_inserter(findings));
    }
    KERF_TRY(
        write_to_stdout(output_ == "json" ? findings_json(findings) : findings_table(findings)));
    const auto failures =
        std::ranges::count(findings, Finding::Verdict::kFailed, &Finding::verdict);
    return failures == 0
               ? Result<>()
               : failed("{} failed.", count_of(static_cast<std::size_t>(failures), "check"));
  }

 private:
  ConfigSources* sources_;
  std::string output_ = "table";
  std::uint64_t gpu_ = 0;
  std::uint64_t seconds_ = 10;
  bool changes_mig_ = false;
};

class PrintHistory final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("POD", "", pod_,
               "The pod to report on, as NAMESPACE/NAME. By default, the whole node.");
    flags.text("--history", "FILE", path_,
               "The database that the agent writes when it runs with --measure.");
    flags.toggle("--periods", prints_periods_,
                 "Print hourly summaries instead of the recent samples.");
    flags.toggle("--facts", prints_facts_,
                 "Print the node's kernel, cgroup version, driver, GPUs and allocatable resources "
                 "instead of samples.");
    flags.example("Print the node's recent samples.", "kerf-agent history");
    flags.example("Print the use of a pod and its containers, hour by hour.",
                  "kerf-agent history research/train-0 --periods");
  }

  Result<> run() override {
    if (!pod_.empty() && pod_.find('/') == std::string::npos) pod_.insert(0, "default/");
    return (prints_facts_ ? print_facts(path_) : print_history(path_, pod_, prints_periods_))
        .and_then(write_to_stdout);
  }

 private:
  std::string pod_;
  std::string path_ = "/var/lib/kerf/history.db";
  bool prints_periods_ = false;
  bool prints_facts_ = false;
};

// Rewrites -mig-strategy as --mig-strategy. NVIDIA's device plugin accepts both spellings, as Go
// programs do, and the agent must accept the plugin's command lines.
std::vector<std::string> with_two_dashes(std::vector<std::string> arguments) {
  for (std::string& argument : arguments) {
    for (const Setting& setting : agent_settings()) {
      for (const std::string& flag : split_list(setting.flags, ',')) {
        if ('-' + argument.substr(0, argument.find('=')) == flag) {
          argument.insert(argument.begin(), '-');
        }
      }
    }
  }
  return arguments;
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) {
  using namespace kerf;
  ConfigSources sources{.variable = environment};
  const std::array commands = {
      NamedCommand{"", "", std::make_unique<Serve>(sources)},
      NamedCommand{"inspect", "Print the node's GPUs and the resources that the agent would offer.",
                   std::make_unique<Inspect>(sources)},
      NamedCommand{"check", "Test discovery, allocation, share enforcement and MIG on one GPU.",
                   std::make_unique<Check>(sources)},
      NamedCommand{"history", "Print the measured use of the node or of a pod, as CSV.",
                   std::make_unique<PrintHistory>()},
  };
  return run_program(
      "kerf-agent",
      "Kerf's node agent, which offers a node's GPUs to the kubelet and enforces GPU shares.",
      commands, with_two_dashes({argv + 1, argv + argc}));
}
