// The part of SimulatedStore that has to do with nodes.

#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/json_output.h"
#include "k8s/objects/load_codec.h"
#include "k8s/objects/object_kinds.h"
#include "support/fault_simulation/simulated_store.h"

namespace kerf::test {

void SimulatedStore::put_node(const std::string& name) {
  if (!nodes_.contains(name)) {
    SimulatedNode machine(name, (seed_ * 100) + nodes_.size());
    SimulatedNode::Report report = machine.report();
    nodes_.emplace(name, StoredNode{std::move(machine), std::move(report)});
  }
  nodes_.at(name).is_there = true;
  announce_node(name, "MODIFIED");
  if (!objects_[std::string(kDeviceClassesPath)].empty()) put_slice(name);
}

void SimulatedStore::remove_node(const std::string& name) {
  const auto node = nodes_.find(name);
  if (node == nodes_.end() || !std::exchange(node->second.is_there, false)) return;
  announce_node(name, "DELETED");
}

void SimulatedStore::run_nodes(Millis now) {
  now_ = now;
  for (auto& [name, node] : nodes_) {
    if (const Result<> outcome = node.machine.run(now); !outcome) {
      violation_ = fmt::format("on {}, {}", name, outcome.error().message);
    }
    const SimulatedNode::Report& report = node.machine.report();
    if (report.allocatable != node.report.allocatable) {
      node.report.allocatable = report.allocatable;
      if (node.is_there) announce_node(name, "MODIFIED");
    }
    if (report.devices != node.report.devices) {
      node.report.devices = report.devices;
      if (!objects_[std::string(kDeviceClassesPath)].empty()) put_slice(name);
    }
  }
}

void SimulatedStore::put_usage(const std::string& node, int batch_cpu) {
  const NodeLoad load{.measured_at = now_, .reclaimed = {.batch = {MilliCpu(batch_cpu)}}};
  put_object(std::string(kNodeUsagesPath), node, R"("status":)" + encode_node_usage(load));
}

std::int64_t SimulatedStore::allocatable(const std::string& node,
                                         const std::string& resource) const {
  const StoredNode& stored = nodes_.at(node);
  return resource == kBatchCpu ? stored.batch_cpu : stored.report.allocatable.at(resource);
}

HttpResponse SimulatedStore::patch_node(const std::string& name, const Json& patch) {
  StoredNode& node = nodes_.at(name);
  if (!node.is_there) return {404};
  const Json version = patch["metadata"]["resourceVersion"];
  if (version.exists() && version.text() != std::to_string(node.version)) return {409};
  const std::int64_t batch_cpu = read_reclaimed(patch["status"]["allocatable"]).batch.cpu.count();
  if (std::exchange(node.batch_cpu, batch_cpu) != batch_cpu) {
    node.machine.send_batch_allocatable(batch_cpu, now_);
    announce_node(name, "MODIFIED");
  }
  return {200, "{}"};
}

void SimulatedStore::announce_node(const std::string& name, const char* type) {
  nodes_.at(name).version = history_.size() + 2;
  announce("/api/v1/nodes", type, node_json(name));
}

std::string SimulatedStore::node_json(const std::string& name) const {
  const StoredNode& node = nodes_.at(name);
  std::string allocatable =
      fmt::format(R"("cpu":"{}","{}":"{}")", kCores, kBatchCpu, node.batch_cpu);
  for (const auto& [resource, count] : node.report.allocatable) {
    allocatable += fmt::format(R"(,"{}":"{}")", resource, count);
  }
  return fmt::format(
      R"({{"metadata":{{"name":"{}","resourceVersion":"{}","labels":{},)"
      R"("annotations":{{"kerf.dev/inventory":{}}}}},"status":{{"allocatable":{{{}}}}}}})",
      name, node.version, node.report.labels, to_json_text(node.report.inventory), allocatable);
}

}  // namespace kerf::test
