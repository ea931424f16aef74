#include "node/agent/agent.h"

#include <algorithm>
#include <filesystem>
#include <thread>

#include <malloc.h>

#include "base/clock.h"
#include "base/text.h"
#include "infra/metrics/status_page.h"
#include "node/agent/metrics.h"
#include "node/agent/node_publisher.h"
#include "node/colocation/colocator.h"
#include "node/config/gpu_operator.h"
#include "node/config/host_paths.h"
#include "node/container/cdi_spec.h"
#include "node/deviceplugin/plugin_manager.h"
#include "node/dra/dra_driver.h"
#include "node/enforcement/share_enforcer.h"
#include "node/inventory/gpu_monitor.h"
#include "node/inventory/open_backend.h"
#include "node/ledger/node_watch.h"
#include "node/mig/mig_controller.h"
#include "node/selfcheck/context_sizes.h"

namespace kerf {
namespace {

constexpr Millis kRoundInterval{1000};
constexpr Millis kPollInterval{200};
// The driver's files rarely change, and finding them means reading whole folders.
constexpr Millis kHostScanInterval{30'000};
// Until the agent notices that an MPS daemon has died, new shares get no limit on their time.
constexpr Millis kHostScanIntervalUnderMps{5000};
// How long start-up waits for the first list of pods. Without that list, a pod that is waiting for
// the agent would not get the GPUs chosen for it.
constexpr Millis kPodListTimeout{5000};

// Owns the agent's parts, and runs them from the main loop. Each round checks the config and the
// GPUs, builds a new NodeInventory if anything has changed, and passes that to the ledger, the
// kubelet and the API server. Between rounds, poll() serves the API server's replies.
class Agent {
 public:
  Agent(const ConfigSources& sources, LoadedConfig loaded)
      : sources_(&sources),
        loaded_(std::move(loaded)),
        monitor_(state_file("state.json")),
        context_meter_(state_file("contexts.json")),
        mig_(state_file("mig.json"), monitor_, ledger_) {}

  Result<> start() {
    for (const std::string& warning : loaded_.warnings) log::warn("{}", warning);
    if (!config().emulate.empty()) log::warn("the GPUs are emulated, from {}", config().emulate);
    // Under the GPU Operator, the first round finds out whether the driver may be used.
    is_of_amd_ = vendor_to_serve(config()) == GpuVendor::kAmd;
    if (config().gpu_operator && !is_of_amd_) {
      waiting_for_ = "the GPU Operator";
    } else {
      KERF_TRY(open_at_start());
    }
    if (!config().listen.empty()) server_ = KERF_TRY(page_.serve(config().listen));
    ledger_.open(state_file("grants.json"), state_file("claims.json"));
    KERF_TRY(connect_to_cluster());
    if (config().creates_mig_instances() && !watch_) {
      return bad_input("--mig-strategy dynamic needs the API server, and --node-name.");
    }
    loaded_.config.shares &= watch_.has_value();
    const Millis deadline = steady_now() + kPodListTimeout;
    while (watch_ && !ledger_.node_pods().has_tried_listing && steady_now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return {};
  }

  void restart() {
    reload_config();
    if (waiting_for_.empty()) reopen_driver();
    plugins_.register_again();
  }

  void do_round() {
    reload_config();
    follow_operator();
    if (waiting_for_.empty()) check_health();
    change_mig_layout();
    refresh_inventory();
    plugins_.maintain();
    if (dra_) dra_->maintain();
    measure_gpus();
    enforce_shares();
    if (publisher_) {
      publisher_->publish(inventory_, plugins_.holders(),
                          {enforcer_.to_evict(), mig_.pods_without_instance()});
    }
    if (!server_) return;
    const auto readings_of = [this](const std::string& uuid) { return monitor_.readings(uuid); };
    page_.set_metrics(gpu_metrics(*inventory_, plugins_.listed(), ledger_.allocations(),
                                  ledger_.prepared_claims(), readings_of));
    const std::string cause = waiting_for_.empty() ? "" : ": " + waiting_for_;
    page_.set_readiness(plugins_.is_registered() ? "" : "not registered with the kubelet" + cause);
  }

  // Whether a round is due at once. The GPU Operator, when it pauses the node, does not wait for
  // the agent to release the driver. And the kubelet's call waits for a MIG instance.
  bool has_urgent_work() const { return (is_paused_ && waiting_for_.empty()) || mig_.is_behind(); }

  void poll() {
    if (dra_) dra_->pump();
    if (publisher_) {
      publisher_->poll(kPollInterval);
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(kPollInterval.count()));
  }

 private:
  const AgentConfig& config() const { return loaded_.config; }

  std::string state_file(std::string_view name) const { return state_file_path(config(), name); }

  Result<> open_at_start() {
    if (auto opened = monitor_.reopen(config()); !opened) {
      if (config().fail_on_init_error || opened.error().kind == Error::Kind::kBadInput) {
        return opened;
      }
      log::warn("waiting for the driver: {}", opened.error().message);
    }
    if (config().imex_required && !config().imex_channels.empty() &&
        !find_imex_channel(driver_roots(config()))) {
      return failed("IMEX channel 0 is required, but its device node is missing.");
    }
    return {};
  }

  void reopen_driver() {
    driver_problem_.check(monitor_.reopen(config()), "waiting for the driver");
    next_host_scan_ = Millis();
    enforcer_.try_driver_again();
    has_measured_contexts_ = false;
  }

  // The agent keeps running through a pause, because a pod with a claim cannot end without it.
  void follow_operator() {
    // NVIDIA's Operator neither validates nor pauses the nodes of another vendor.
    const std::string cause =
        is_of_amd_ ? "" : operator_.update(config(), ledger_.node_pods().operator_pause);
    if (std::exchange(waiting_for_, cause) == cause) return;
    if (cause.empty()) {
      operator_.apply_roots(loaded_.config);
      log::info("the GPU Operator lets the agent use the driver below {}", config().driver_root);
      reopen_driver();
    } else {
      monitor_.close(config());
      log::warn("offering no GPU: {}", cause);
    }
  }

  void check_health() {
    for (const HealthChange& change : monitor_.check(config())) {
      log::write(change.healthy ? log::Level::kInfo : log::Level::kWarning, change.message);
      if (publisher_) publisher_->record_event(change.healthy, change.message);
    }
  }

  void change_mig_layout() {
    for (const std::string& failure : mig_.do_round(config(), plugins_.holders().has_value())) {
      log::warn("{}", failure);
      if (publisher_) publisher_->record_mig_failure(failure);
    }
  }

  // The API server is optional, because NVIDIA's plugin, which the agent replaces, needs none.
  Result<> connect_to_cluster() {
    Result<ClusterAccess> access = bad_input("neither --node-name nor NODE_NAME is set.");
    if (!config().node_name.empty()) access = find_cluster_access(config().kubeconfig, "");
    if (access) {
      publisher_.emplace(*access, config().node_name);
      dra_.emplace(ledger_, publisher_->api(), *access);
      if (config().colocation.is_on()) {
        colocator_.emplace(config().colocation, *access, config().node_name);
      }
      watch_.emplace(std::move(*access), config().node_name, colocator_.has_value(),
                     std::bind_front(&Agent::on_node_pods, this));
    } else if (config().colocation.is_on()) {
      return bad_input("measuring needs the API server: {}", access.error().message);
    } else if (config().kubeconfig.empty()) {
      log::warn("the Node will get no inventory, labels, events, shares or claims: {}",
                access.error().message);
    } else {
      return Failure(access.error());
    }
    return {};
  }

  // Runs on the thread of the NodeWatch.
  void on_node_pods(const NodePods& node_pods) {
    ledger_.set_node_pods(node_pods);
    is_paused_ = !node_pods.operator_pause.empty();
    if (!colocator_ || !node_pods.was_ever_current || node_pods.node_uid.empty()) return;
    Colocator::NodeView node{node_pods.node_uid, node_pods.allocatable};
    const std::set<std::string> on_gpus = ledger_.claims_on_gpus();
    const auto is_on_a_gpu = [&](const std::string& claim) { return on_gpus.contains(claim); };
    for (const auto& [name, pod] : node_pods.pods) {
      if (pod->finished) continue;
      node.pods.push_back(pod->metered);
      if (std::ranges::none_of(pod->claims, is_on_a_gpu)) continue;
      auto with_gpus = std::make_shared<MeteredPod>(*pod->metered);
      with_gpus->has_gpus = true;
      node.pods.back() = std::move(with_gpus);
    }
    colocator_->set_node(std::move(node));
  }

  void enforce_shares() {
    if (!publisher_) return;
    for (KubeEvent& event : enforcer_.do_round(monitor_.backend())) {
      log::write(log::Level::kWarning, "a pod is over its share",
                 {{"pod", namespaced_name(event.name_space, event.name)}, {"why", event.message}});
      publisher_->record(std::move(event));
    }
    if (enforcer_.has_lost_driver_limits() &&
        inventory_->enforcement.mode == EnforcementMode::kDriver) {
      next_host_scan_ = Millis();
    }
  }

  void measure_gpus() {
    const Millis interval = config().colocation.interval;
    if (!colocator_ || steady_now() < next_gpu_sample_) return;
    next_gpu_sample_ = steady_now() + interval;
    colocator_->set_gpu_processes(monitor_.processes(wall_now() - interval));
  }

  void record_facts() {
    std::map<std::string, std::string> facts{
        {"driver_version", monitor_.discovery().driver_version}};
    for (const Device& gpu : monitor_.discovery().gpus) {
      facts[fmt::format("gpu_{}", gpu.index)] = gpu.product;
    }
    colocator_->set_facts(std::move(facts));
  }

  void reload_config() {
    if (config().config_file.empty()) return;
    auto loaded = load_config(*sources_);
    // An editor empties a file before it writes it, which must not reset the config to the
    // defaults.
    std::error_code ignored;
    if (std::filesystem::is_empty(config().config_file, ignored)) return;
    if (!config_problem_.check(loaded, "keeping the last good config")) return;
    loaded->config.shares &= watch_.has_value();
    operator_.apply_roots(loaded->config);
    if (loaded->config == config() && loaded->warnings == loaded_.warnings) return;
    loaded_ = std::move(*loaded);
    log::info("read {} again", config().config_file);
    for (const std::string& warning : loaded_.warnings) log::warn("{}", warning);
  }

  // Measures once for each session with the driver, before publishing the first inventory that
  // could let a container start.
  void measure_contexts(const NodeInventory& inventory) {
    const bool is_wanted =
        inventory.enforcement.has_library && !config().context_memory && config().emulate.empty();
    if (!is_wanted || monitor_.backend() == nullptr || !inventory.missing_node.empty()) return;
    if (!std::exchange(has_measured_contexts_, true)) {
      context_meter_.measure_missing(inventory, *monitor_.backend());
    }
  }

  void refresh_inventory() {
    Discovery discovery = mig_.discovery();
    Faults faults = monitor_.faults();
    if (!waiting_for_.empty()) add_fault_to_all(monitor_.discovery(), waiting_for_, faults);
    const bool same_faults = std::exchange(inventory_faults_, faults) == faults;
    const bool same_inputs = same_faults && inventory_ && inventory_->config == config() &&
                             inventory_->discovery == discovery && !inventory_->awaits_host();
    if (same_inputs && steady_now() < next_host_scan_) return;
    auto next = std::make_shared<NodeInventory>(
        NodeInventory::of(config(), std::move(discovery), std::move(faults),
                          enforcer_.choose(config(), monitor_.backend())));
    measure_contexts(*next);
    next->context_sizes = context_meter_.sizes();
    // The CDI spec must exist before a container is given a device that it describes.
    const bool has_spec =
        !config().uses_cdi() ||
        spec_problem_.check(write_cdi_spec(*next), "containers will not find their GPUs");
    const Millis interval =
        config().mps_root.empty() ? kHostScanInterval : kHostScanIntervalUnderMps;
    next_host_scan_ = steady_now() + (has_spec ? interval : kRoundInterval);
    if (inventory_ && *next == *inventory_) return;
    const auto known = inventory_ ? inventory_->warnings() : std::vector<std::string>();
    for (const std::string& warning : next->warnings()) {
      if (std::ranges::count(known, warning) == 0) log::warn("{}", warning);
    }
    if (config().shares && (!inventory_ || next->enforcement != inventory_->enforcement)) {
      log::info("enforcement of shares: {}", name_of(next->enforcement.mode));
    }
    if (colocator_ && (!inventory_ || next->discovery != inventory_->discovery)) record_facts();
    inventory_ = std::move(next);
    ledger_.set_inventory(inventory_);
  }

  const ConfigSources* sources_;
  LoadedConfig loaded_;
  GpuMonitor monitor_;
  ContextMeter context_meter_;
  bool has_measured_contexts_ = false;
  GpuOperator operator_;
  bool is_of_amd_ = false;
  // Why the agent may not use the driver at present. Empty if it may.
  std::string waiting_for_;
  std::atomic<bool> is_paused_ = false;
  std::shared_ptr<const NodeInventory> inventory_;
  Faults inventory_faults_;  // The faults that `inventory_` was built from.
  Millis next_host_scan_;
  NodeGpuLedger ledger_;
  MigController mig_;
  PluginManager plugins_{ledger_};
  ShareEnforcer enforcer_{ledger_};
  std::optional<NodePublisher> publisher_;
  std::optional<DraDriver> dra_;
  std::optional<Colocator> colocator_;
  Millis next_gpu_sample_;
  std::optional<NodeWatch> watch_;
  StatusPage page_;
  std::optional<HttpServer> server_;
  RecurringProblem driver_problem_;
  RecurringProblem config_problem_;
  RecurringProblem spec_problem_;
};

}  // namespace

Result<> run_agent(const ConfigSources& sources, const std::atomic<bool>& stop,
                   std::atomic<bool>& restart) {
  LoadedConfig loaded = KERF_TRY(load_config(sources));
  Agent agent(sources, std::move(loaded));
  KERF_TRY(agent.start());
  for (Millis next_round; !stop; agent.poll()) {
    if (restart.exchange(false)) {
      agent.restart();
    } else if (steady_now() < next_round && !agent.has_urgent_work()) {
      continue;
    }
    agent.do_round();
    // Return to the system the memory of the device lists, which have thousands of ids.
    malloc_trim(0);
    next_round = steady_now() + kRoundInterval;
  }
  log::info("stopped");
  return {};
}

}  // namespace kerf
