#include "controlplane/dashboard/cluster_overview.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "base/json_output.h"
#include "tools/explain/explain.h"
#include "tools/explain/top.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxPodsListed = 500;

// Gives each distinct text a number. That keeps the map small, since a few names recur on every
// GPU.
class Numbering {
 public:
  std::size_t of(const std::string& text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, numbers_.size());
    if (is_new) texts_.push_back(text);
    return entry->second;
  }
  const std::vector<std::string>& texts() const { return texts_; }

 private:
  absl::flat_hash_map<std::string, std::size_t> numbers_;
  std::vector<std::string> texts_;
};

std::string_view state_of_free_part(const GpuUsage& gpu) {
  if (gpu.out_of_service > MilliGpu()) return "out_of_service";
  for (std::size_t cause = 0; cause < kCauses; ++cause) {
    if (gpu.unusable_by_cause[cause] > MilliGpu()) return kCauseNames[cause];
  }
  return "usable";
}

// Returns the GPU map. A node is [name, [GPU...]]. A GPU is [model, state of its free part,
// reserved thousandths], followed by a namespace and its thousandths for each pod on it. Models,
// states and namespaces are positions in the list "names".
JsonValue map_of(const Ledger& ledger, const ClusterUsage& usage) {
  Numbering names;
  JsonValue nodes = JsonValue::array();
  for (const NodeUsage& node : usage.by_node()) {
    JsonValue gpus = JsonValue::array();
    for (std::size_t i = 0; i < node.gpus.size(); ++i) {
      const std::size_t model = names.of(*node.models[i]);
      const std::size_t state = names.of(std::string(state_of_free_part(node.gpus[i])));
      gpus.push_back(JsonValue::array({model, state, node.gpus[i].reserved.count()}));
    }
    for (const Booking& booking : ledger.bookings(node.node)) {
      if (booking.state >= BookingState::kReserved) continue;
      for (const GpuAllocation& allocation : booking.gpus) {
        gpus[allocation.gpu].push_back(names.of(booking.constraints->name_space));
        gpus[allocation.gpu].push_back(allocation.compute.count());
      }
    }
    nodes.push_back(JsonValue::array({ledger.node(node.node).name, std::move(gpus)}));
  }
  return {{"names", names.texts()}, {"nodes", std::move(nodes)}};
}

// Lists the pending pods, with the longest-waiting first.
CommandOutput waiting_pods_of(const DryRun& dry_run) {
  const Snapshot& snapshot = dry_run.snapshot();
  std::vector<std::pair<Millis, PodId>> all;
  all.reserve(snapshot.waiting.size());
  for (std::size_t i = 0; i < snapshot.waiting.size(); ++i) {
    all.emplace_back(snapshot.waiting[i].created, PodId(snapshot.running.size() + i));
  }
  std::ranges::sort(all);
  CommandOutput output{"waiting", {}, {{"count", all.size()}}};
  CommandOutput::Table& table =
      output.add_table("pods", "", {"pod", "gpus", "seconds", "reason", "why"});
  for (const auto& [created, id] : std::span(all).first(std::min(all.size(), kMaxPodsListed))) {
    const std::optional<Refusal>& why = dry_run.status_of(id).why;
    table.rows.push_back(
        {dry_run.name_of(id), dry_run.request_of(id).total_gpu(),
         std::max(snapshot.taken_at - created, Millis()).count() / 1000,
         why ? std::string(kReasonKindNames[static_cast<std::size_t>(kind_of(why->reason))])
             : "fits",
         why ? explain(*why, dry_run.request_of(id)) : "Kerf would start it now."});
  }
  return output;
}

}  // namespace

ClusterOverview::ClusterOverview(Snapshot snapshot)
    : snapshot_(std::move(snapshot)), dry_run_(snapshot_) {
  // The usage and the map show the cluster as it is, so they are made before catch_up() schedules
  // the pending pods.
  const ClusterUsage usage(dry_run_);
  total_ = usage.total();
  for (const Pod& pod : snapshot_.waiting) waiting_ += pod.request.total_gpu();
  CommandOutput top = top_of(dry_run_, usage, "");
  std::erase_if(top.tables, [](const CommandOutput::Table& table) { return table.key == "nodes"; });
  for (CommandOutput::Table& table : top.tables) {
    if (table.key == "idle_pods") table.rows.resize(std::min(table.rows.size(), kMaxPodsListed));
  }
  JsonValue map = map_of(dry_run_.ledger(), usage);
  dry_run_.catch_up();
  overview_ =
      to_json_text({{"version", 1},
                    {"taken_at", snapshot_.taken_at.count()},
                    {"top", JsonValue::parse(output_as_json(top))},
                    {"map", std::move(map)},
                    {"waiting", JsonValue::parse(output_as_json(waiting_pods_of(dry_run_)))}});
}

std::optional<std::string> ClusterOverview::node(const std::string& name) const {
  const Ledger& ledger = dry_run_.ledger();
  const auto id = ledger.find_node(name);
  if (!id) return std::nullopt;
  const Node& node = ledger.node(*id);
  const auto gibibytes = [](Bytes amount) { return amount.count() / kGibibyte.count(); };
  CommandOutput output{"node"};
  CommandOutput::Table& pods = output.add_table(
      "tenants", "", {"position", "gpu", "pod", "milli", "mebibytes", "is_a_reservation"});
  NodeState state = ledger.empty_state(*id);
  for (const Booking& booking : ledger.bookings(*id)) {
    const bool is_unknown = booking.pod == Booking::kUnknownPods;
    if (!is_unknown && booking.pod.index() >= snapshot_.running.size()) continue;
    state.take(booking);
    for (const GpuAllocation& allocation : booking.gpus) {
      pods.rows.push_back({allocation.gpu, node.gpus[allocation.gpu].index,
                           is_unknown ? Cell() : Cell(dry_run_.name_of(booking.pod)),
                           allocation.compute.count(), allocation.mebibytes,
                           booking.state == BookingState::kReserved ? 1 : 0});
    }
  }
  output.summary = {fmt::format("Free: {:g} of {:g} cores, {} of {} GiB.",
                                static_cast<double>(state.free_cpu.count()) / 1000,
                                static_cast<double>(node.cpu.count()) / 1000,
                                gibibytes(state.free_memory), gibibytes(node.memory))};
  for (const Taint& taint : node.taints) {
    output.summary.push_back(fmt::format("Tainted with {}.", taint.key));
  }
  return output_as_json(output);
}

std::optional<std::string> ClusterOverview::explanation(const std::string& name_space,
                                                        const std::string& name) {
  const auto id = find_pod_in(snapshot_, name_space, name);
  return id ? std::optional(output_as_json(explain_pod(dry_run_, *id))) : std::nullopt;
}

}  // namespace kerf
