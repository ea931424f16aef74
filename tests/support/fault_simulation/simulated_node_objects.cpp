// The part of SimulatedStore that has to do with nodes.

#include <algorithm>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/json_output.h"
#include "k8s/objects/load_codec.h"
#include "k8s/objects/object_kinds.h"
#include "support/fault_simulation/simulated_store.h"

namespace kerf::test {

void SimulatedStore::put_node(const std::string& name, int gpus, const std::string& zone,
                              bool has_mig) {
  if (!cluster_.nodes.contains(name)) {
    StoredNode& node = cluster_.nodes[name] = {
        zone, std::vector<GpuHealth>(static_cast<std::size_t>(gpus)), has_mig};
    SimulatedNode machine(name, node, (seed_ * 100) + machines_.size());
    SimulatedNode::Report report = machine.report();
    node.allocatable = report.allocatable;
    machines_.emplace(name, Machine{std::move(machine), std::move(report)});
  }
  if (!std::exchange(cluster_.nodes.at(name).is_there, true)) domains_changed_at_ = now_;
  announce_node(name, "MODIFIED");
  if (!objects_[std::string(kDeviceClassesPath)].empty()) put_slice(name);
}

void SimulatedStore::remove_node(const std::string& name) {
  const auto node = cluster_.nodes.find(name);
  if (node == cluster_.nodes.end() || !std::exchange(node->second.is_there, false)) return;
  domains_changed_at_ = now_;
  announce_node(name, "DELETED");
}

void SimulatedStore::set_gpu(const std::string& node, int gpu, GpuHealth health) {
  StoredNode& stored = cluster_.nodes.at(node);
  stored.gpus.at(static_cast<std::size_t>(gpu)) = health;
  stored.disturbed_at = now_;
  machines_.at(node).node.set_gpus(stored.gpus);
  for (auto& [name, pod] : cluster_.pods) {
    pod.has_lost_a_gpu |=
        health == GpuHealth::kVanished && pod.node == node && std::ranges::count(pod.gpus, gpu) > 0;
  }
}

void SimulatedStore::set_cores(const std::string& node, int cores) {
  StoredNode& stored = cluster_.nodes.at(node);
  stored.cores = cores;
  stored.disturbed_at = now_;
  if (stored.is_there) announce_node(node, "MODIFIED");
}

void SimulatedStore::run_nodes(Millis now) {
  cluster_.now = now_ = now;
  for (auto& [name, machine] : machines_) {
    for (const auto& incident : machine.node.run(now)) on_incident(name, incident);
    if (machine.node.report().version != machine.report.version) take_report(name, machine);
  }
}

void SimulatedStore::on_incident(const std::string& node, const SimulatedNode::Incident& incident) {
  using Kind = SimulatedNode::Incident::Kind;
  std::optional<Millis>& disturbed_at = cluster_.nodes.at(node).disturbed_at;
  if (!incident.is_of_foreign_pod &&
      (incident.kind == Kind::kNoBatchCpu || !may_be_unseen(disturbed_at))) {
    violation_ = fmt::format("on {}, {}", node, incident.message);
    return;
  }
  if (incident.kind == Kind::kOtherGpus) {
    disturbed_at = now_;
    return;
  }
  const auto pod = std::ranges::find(cluster_.pods, incident.uid,
                                     [](const auto& entry) { return entry.second.uid; });
  if (pod == cluster_.pods.end()) return;
  record(Record::Kind::kRefused, pod->first);
  remove_pod(std::string(pod->first));
}

void SimulatedStore::take_report(const std::string& name, Machine& machine) {
  const SimulatedNode::Report old = std::exchange(machine.report, machine.node.report());
  const SimulatedNode::Report& report = machine.report;
  StoredNode& node = cluster_.nodes.at(name);
  node.allocatable = report.allocatable;
  if (node.is_there &&
      (report.allocatable != old.allocatable || report.inventory != old.inventory)) {
    announce_node(name, "MODIFIED");
  }
  if (report.devices != old.devices && !objects_[std::string(kDeviceClassesPath)].empty()) {
    put_slice(name);
  }
  for (auto& [pod_name, pod] : cluster_.pods) {
    if (pod.is_on_other_gpus || !report.holders.contains(pod.uid)) continue;
    pod.gpus = report.holders.at(pod.uid);
    pod.is_on_other_gpus = true;
    if (pod.spec.is_foreign) announce_pod(pod_name, "MODIFIED");
  }
}

void SimulatedStore::put_usage(const std::string& node, int batch_cpu) {
  cluster_.nodes.at(node).measured_batch_cpu = batch_cpu;
  NodeLoad load{.measured_at = now_, .reclaimed = {.batch = {MilliCpu(batch_cpu)}}};
  for (const auto& [name, pod] : cluster_.pods) {
    if (pod.node == node && pod.idle_since) {
      load.pods.push_back({pod.uid, {}, GpuUse{.idle = now_ - *pod.idle_since}});
    }
  }
  put_object(std::string(kNodeUsagesPath), node, R"("status":)" + encode_node_usage(load));
}

std::int64_t SimulatedStore::allocatable(const std::string& node,
                                         const std::string& resource) const {
  const StoredNode& stored = cluster_.nodes.at(node);
  return resource == kBatchCpu ? stored.batch_cpu : stored.allocatable.at(resource);
}

HttpResponse SimulatedStore::patch_node(const std::string& name, const Json& patch) {
  StoredNode& node = cluster_.nodes.at(name);
  if (!node.is_there) return {404};
  const Json version = patch["metadata"]["resourceVersion"];
  if (version.exists() && version.text() != std::to_string(node.version)) return {409};
  const std::int64_t batch_cpu = read_reclaimed(patch["status"]["allocatable"]).batch.cpu.count();
  if (std::exchange(node.batch_cpu, batch_cpu) != batch_cpu) {
    machines_.at(name).node.send_batch_allocatable(batch_cpu, now_);
    announce_node(name, "MODIFIED");
  }
  return {200, "{}"};
}

void SimulatedStore::announce_node(const std::string& name, const char* type) {
  cluster_.nodes.at(name).version = history_.size() + 2;
  announce("/api/v1/nodes", type, node_json(name));
}

std::string SimulatedStore::node_json(const std::string& name) const {
  const StoredNode& node = cluster_.nodes.at(name);
  const SimulatedNode::Report& report = machines_.at(name).report;
  std::string allocatable =
      fmt::format(R"("cpu":"{}","{}":"{}")", node.cores, kBatchCpu, node.batch_cpu);
  for (const auto& [resource, count] : node.allocatable) {
    allocatable += fmt::format(R"(,"{}":"{}")", resource, count);
  }
  return fmt::format(
      R"({{"metadata":{{"name":"{}","resourceVersion":"{}","labels":{},)"
      R"("annotations":{{"kerf.dev/inventory":{}}}}},"status":{{"allocatable":{{{}}}}}}})",
      name, node.version, report.labels, to_json_text(report.inventory), allocatable);
}

}  // namespace kerf::test
