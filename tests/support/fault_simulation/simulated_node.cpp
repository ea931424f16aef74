#include "support/fault_simulation/simulated_node.h"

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

}  // namespace

int IndexOfGpu(const std::string& name) { return std::stoi(name.substr(name.rfind('-') + 1)); }

SimulatedNode::SimulatedNode(const std::string& name, std::uint64_t seed)
    : random_(seed, Random::Stream::kNodeOrder) {
  std::vector<std::string> gpus(kGpus);
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    gpus[i] = fmt::format(R"({{"product":"Tesla T4","uuid":"GPU-{}-{}"}})", name, i);
  }
  JsonDocument document;
  node_ = std::make_unique<EmulatedNode>(
      name, *document.parse(fmt::format(R"({{"gpus":[{}]}})", fmt::join(gpus, ","))));
  JsonValue labels = JsonValue::object();
  for (const auto& [key, value] : node_labels(*node_->inventory())) labels[key] = value;
  report_.labels = to_json_text(labels);
  // The inventory never changes, since every pod is Kerf's and gets the GPUs that were chosen for
  // it.
  report_.inventory = inventory_json(*node_->inventory(), node_->holders(), {});
  sync_agent();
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

Result<> SimulatedNode::run(Millis now) {
  for (; !node_watch_.empty() && node_watch_.front().first <= now; node_watch_.pop_front()) {
    batch_allocatable_ = node_watch_.front().second;
  }
  Result<> outcome;
  for (; !pod_watch_.empty() && pod_watch_.front().first <= now; pod_watch_.pop_front()) {
    if (Result<> applied = apply(pod_watch_.front().second); !applied) outcome = std::move(applied);
    agent_has_changes_ = kubelet_has_changes_ = true;
  }
  if (now >= next_sync_) {
    next_sync_ = now + kAgentSyncPeriod;
    kubelet_has_changes_ |= agent_has_changes_;
    if (std::exchange(agent_has_changes_, false)) sync_agent();
    if (!node_->holders().empty()) outcome = failed("a pod has other GPUs than Kerf chose for it");
  }
  if (now >= next_status_) {
    next_status_ = now + kBetweenNodeStatuses;
    if (std::exchange(kubelet_has_changes_, false)) report_.allocatable = node_->allocatable();
  }
  return outcome;
}

Result<> SimulatedNode::apply(const PodUpdate& update) {
  JsonDocument document;
  const std::shared_ptr<const LocalPod> pod = decode_local_pod(*document.parse(update.pod), false);
  if (update.is_gone) {
    node_->remove_pod(pod->uid);
    batch_by_pod_.erase(pod->uid);
    return {};
  }
  node_->put_pod(pod);
  if (!batch_by_pod_.emplace(pod->uid, update.batch_cpu).second) return {};

  std::int64_t batch = 0;
  for (const auto& [uid, amount] : batch_by_pod_) batch += amount;
  if (update.batch_cpu > 0 && batch > batch_allocatable_) {
    return failed("{} brings {} to {}, but the kubelet sees {}", pod->name, kBatchCpu, batch,
                  batch_allocatable_);
  }
  if (const Result<> admitted = node_->admit(*pod); !admitted) {
    return failed("the kubelet refuses {}: {}", pod->name, admitted.error().message);
  }
  return update.claim.empty() ? Result<>() : node_->prepare(*document.parse(update.claim));
}

void SimulatedNode::sync_agent() {
  node_->read_kubelet_holdings();
  report_.devices = devices_by_slice(node_->pool_state("")).at(0);
}

}  // namespace kerf::test
