#include "support/fault_simulation/simulated_node.h"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "base/json_output.h"
#include "fakes/node/emulated_node.h"
#include "node/inventory/inventory_output.h"
#include "node/inventory/node_labels.h"

namespace kerf::test {
namespace {

// These lags, with the agent's sync period, stay just within what the scheduler allows for:
// ClusterView::kHandover for a pod, and TierCapacity::kKubeletLag for the Node.
constexpr std::size_t kLongestPodLag = 1200;
constexpr std::size_t kLongestNodeLag = 2500;
constexpr Millis kAgentSyncPeriod{1000};
constexpr Millis kBetweenNodeStatuses{10'000};

std::string ProfilesJson() {
  JsonValue profiles;
  for (const auto& [milli, starts] : MigStarts()) {
    JsonValue profile = {{"name", fmt::format("{}g.1gb", milli / 125)}, {"milli", milli}};
    for (const int start : starts) {
      profile["placements"][std::to_string(start)] = EighthsOf(milli, start);
    }
    profiles.push_back(profile);
  }
  return to_json_text(profiles);
}

std::string MachineJson(const std::string& node, const std::vector<GpuHealth>& gpus, bool has_mig) {
  const std::string mig = has_mig ? R"(,"migCapable":true,"migProfiles":)" + ProfilesJson() : "";
  std::vector<std::string> entries;
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    if (gpus[i] == GpuHealth::kVanished) continue;
    entries.push_back(
        fmt::format(R"({{"index":{0},"product":"Tesla T4","uuid":"GPU-{1}-{0}","healthy":{2}{3}}})",
                    i, node, gpus[i] == GpuHealth::kHealthy, mig));
  }
  return fmt::format(R"({{"gpus":[{}]}})", fmt::join(entries, ","));
}

}  // namespace

int IndexOfGpu(const std::string& name) { return std::stoi(name.substr(name.rfind('-') + 1)); }

SimulatedNode::SimulatedNode(const std::string& name, const StoredNode& node, std::uint64_t seed)
    : name_(name),
      zone_(node.zone),
      has_mig_(node.has_mig),
      random_(seed, Random::Stream::kNodeOrder) {
  JsonDocument document;
  node_ =
      std::make_unique<EmulatedNode>(name, *document.parse(MachineJson(name, node.gpus, has_mig_)));
  std::vector<Incident> none;
  sync_agent(none);
  report_.allocatable = node_->allocatable();
}

SimulatedNode::SimulatedNode(SimulatedNode&&) noexcept = default;
SimulatedNode& SimulatedNode::operator=(SimulatedNode&&) noexcept = default;
SimulatedNode::~SimulatedNode() = default;

void SimulatedNode::send(PodUpdate update, Millis now) {
  const Millis lag(static_cast<std::int64_t>(random_.below(kLongestPodLag)));
  pod_watch_.emplace_back(now + lag, std::move(update));
}

void SimulatedNode::send_batch_allocatable(std::int64_t batch_cpu, Millis now) {
  const Millis lag(static_cast<std::int64_t>(random_.below(kLongestNodeLag)));
  node_watch_.emplace_back(now + lag, batch_cpu);
}

void SimulatedNode::set_gpus(const std::vector<GpuHealth>& gpus) {
  JsonDocument document;
  node_->set_machine(*document.parse(MachineJson(name_, gpus, has_mig_)));
  is_disturbed_ = has_new_gpus_ = agent_has_changes_ = kubelet_has_changes_ = true;
}

std::vector<SimulatedNode::Incident> SimulatedNode::run(Millis now) {
  for (; !node_watch_.empty() && node_watch_.front().first <= now; node_watch_.pop_front()) {
    batch_allocatable_ = node_watch_.front().second;
  }
  std::vector<Incident> incidents;
  for (; !pod_watch_.empty() && pod_watch_.front().first <= now; pod_watch_.pop_front()) {
    apply(pod_watch_.front().second, incidents);
    agent_has_changes_ = kubelet_has_changes_ = true;
  }
  if (now >= next_sync_) {
    next_sync_ = now + kAgentSyncPeriod;
    kubelet_has_changes_ |= agent_has_changes_;
    if (std::exchange(agent_has_changes_, false)) sync_agent(incidents);
  }
  if (now >= next_status_) {
    next_status_ = now + kBetweenNodeStatuses;
    if (std::exchange(kubelet_has_changes_, false)) {
      report_.allocatable = node_->allocatable();
      ++report_.version;
    }
  }
  return incidents;
}

void SimulatedNode::apply(const PodUpdate& update, std::vector<Incident>& incidents) {
  JsonDocument document;
  const std::shared_ptr<const LocalPod> pod = decode_local_pod(*document.parse(update.pod), false);
  if (update.is_gone) {
    node_->remove_pod(pod->uid);
    batch_by_pod_.erase(pod->uid);
    return;
  }
  node_->put_pod(pod);
  if (!batch_by_pod_.emplace(pod->uid, update.batch_cpu).second) return;
  if (update.is_foreign) foreign_pods_.insert(pod->uid);
  is_disturbed_ |= update.is_foreign;

  std::int64_t batch = 0;
  for (const auto& [uid, amount] : batch_by_pod_) batch += amount;
  if (update.batch_cpu > 0 && batch > batch_allocatable_) {
    incidents.push_back({Incident::Kind::kNoBatchCpu, pod->uid,
                         fmt::format("{} brings {} to {}, but the kubelet sees {}", pod->name,
                                     kBatchCpu, batch, batch_allocatable_)});
    return;
  }
  Result<> admitted = node_->admit(*pod);
  if (admitted && !update.claim.empty()) admitted = prepare_claim(update);
  if (admitted) return;
  incidents.push_back(
      {Incident::Kind::kNoGpus, pod->uid,
       fmt::format("the kubelet refuses {}: {}", pod->name, admitted.error().message),
       update.is_foreign});
}

// Like the agent, this refuses a GPU that the kubelet has meanwhile given to a pod of its own
// accord.
Result<> SimulatedNode::prepare_claim(const PodUpdate& update) {
  if (is_disturbed_) node_->read_kubelet_holdings();
  for (const auto& [uid, uuids] : node_->holders()) {
    for (const std::string& uuid : uuids) {
      if (std::ranges::count(update.gpus, IndexOfGpu(uuid)) > 0) return failed("{} is held", uuid);
    }
  }
  JsonDocument document;
  return node_->prepare(*document.parse(update.claim));
}

void SimulatedNode::sync_agent(std::vector<Incident>& incidents) {
  node_->read_kubelet_holdings();
  std::map<std::string, std::vector<int>> holders;
  for (const auto& [uid, uuids] : node_->holders()) {
    for (const std::string& uuid : uuids) holders[uid].push_back(IndexOfGpu(uuid));
    if (!foreign_pods_.contains(uid) && !report_.holders.contains(uid)) {
      incidents.push_back(
          {Incident::Kind::kOtherGpus, uid, "a pod has other GPUs than Kerf chose for it"});
    }
  }
  // Writing the JSON takes most of the time, so it is done only for what has changed.
  if (has_new_gpus_) {
    JsonValue labels = {{"kubernetes.io/hostname", name_}, {"zone", zone_}};
    for (const auto& [key, value] : node_labels(*node_->inventory())) labels[key] = value;
    report_.labels = to_json_text(labels);
  }
  if (std::exchange(report_.holders, holders) != holders || has_new_gpus_) {
    report_.inventory = inventory_json(*node_->inventory(), node_->holders(), {});
  }
  const PoolState pool = node_->pool_state("");
  if (std::exchange(held_by_plugin_, pool.held_by_plugin) != pool.held_by_plugin || has_new_gpus_) {
    const std::vector<std::string> slices = devices_by_slice(pool);
    report_.devices = slices.empty() ? "[]" : slices.front();
  }
  has_new_gpus_ = false;
  ++report_.version;
}

}  // namespace kerf::test
