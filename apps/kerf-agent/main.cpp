#include <array>
#include <csignal>

#include <malloc.h>

#include "base/environment.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/daemon.h"
#include "node/agent/agent.h"
#include "node/config/gpu_operator.h"
#include "node/config/settings.h"
#include "node/enforcement/limit_folder.h"
#include "node/inventory/gpu_monitor.h"
#include "node/inventory/inventory_output.h"
#include "node/usage/history.h"

namespace kerf {
namespace {

// Set by SIGHUP. This is a global because a signal handler can reach nothing else.
std::atomic<bool> restart = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void declare_settings(Flags& flags, ConfigSources& sources) {
  for (const Setting& setting : agent_settings()) {
    const auto take = [&sources, &setting](const std::string& value) {
      std::string& all = sources.flags[setting.flags];
      all = setting.type == "LIST" && !all.empty() ? fmt::format("{},{}", all, value) : value;
    };
    std::string help = setting.help;
    if (!setting.default_value.empty()) help += fmt::format(" [{}]", setting.default_value);
    if (!setting.variables.empty()) help += fmt::format(" (${})", setting.variables);
    flags.raw(setting.flags, setting.type, take, help);
  }
}

// `kerf-agent` without a subcommand: the daemon.
class Serve final : public Command {
 public:
  explicit Serve(ConfigSources& sources) : sources_(&sources) {}

  void declare(Flags& flags) override {
    declare_settings(flags, *sources_);
    daemon_.declare(flags);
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
  GpuOperator gpu_operator;
  const std::string cause = gpu_operator.update(loaded.config, "");
  if (!cause.empty()) return failed("{}.", cause);
  gpu_operator.apply_roots(loaded.config);
  return loaded;
}

// Returns the inventory that the agent would publish, and prints its warnings. It changes nothing
// on the node.
NodeInventory inventory_of(const LoadedConfig& loaded, const NvmlBackend& driver) {
  const AgentConfig& config = loaded.config;
  Faults faults;
  for (const Device& gpu : driver.discovery().gpus) {
    if (const auto fault = driver.probe(gpu.uuid)) faults[gpu.uuid] = *fault;
  }
  NodeInventory inventory =
      NodeInventory::of(config, driver.discovery(), faults,
                        choose_enforcement(config, check_driver_limits(config, &driver),
                                           check_limit_library(config)));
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
    flags.choice("-o,--output", {"table", "json"}, output_, "The form of the result");
    declare_settings(flags, *sources_);
  }

  Result<> run() override {
    LoadedConfig loaded = KERF_TRY(load_config_now(*sources_));
    const auto backend = KERF_TRY(open_driver(loaded.config));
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
    flags.choice("-o,--output", {"table", "json"}, output_, "The form of the result");
    flags.number("--gpu", 0, 9999, gpu_, "The index of the GPU to try, which should be idle");
    flags.number("--seconds", 0, 60, seconds_, "For each test of GPU time; 0 leaves them out");
    declare_settings(flags, *sources_);
  }

  Result<> run() override {
    LoadedConfig loaded = KERF_TRY(load_config_now(*sources_));
    loaded.config.node_name = "check";  // The agent offers shares only if the node has a name.
    const auto backend = KERF_TRY(open_driver(loaded.config));
    std::vector<Finding> findings;
    Result<> outcome =
        check_machine(inventory_of(loaded, *backend), *backend, static_cast<int>(gpu_),
                      Millis(1000) * static_cast<std::int64_t>(seconds_), findings);
    if (findings.empty()) return outcome;
    if (!outcome) {
      findings.push_back({"the rest", Finding::Verdict::kFailed, outcome.error().message});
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
};

class PrintHistory final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("POD", "", pod_, "As NAMESPACE/NAME; by default, the node");
    flags.text("--history", "FILE", path_, "Where the agent keeps it");
    flags.toggle("--periods", prints_periods_,
                 "Print each hour's summaries in place of the recent samples");
    flags.toggle("--facts", prints_facts_, "Print the node's facts in their place");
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
      NamedCommand{"inspect", "Print the GPUs and the resources they would get",
                   std::make_unique<Inspect>(sources)},
      NamedCommand{"check", "Try discovery, allocation and the limits of shares on a GPU",
                   std::make_unique<Check>(sources)},
      NamedCommand{"history", "Print what was measured, as CSV", std::make_unique<PrintHistory>()},
  };
  return run_program("kerf-agent", "Offers a node's GPUs to its kubelet.", commands,
                     with_two_dashes({argv + 1, argv + argc}));
}
