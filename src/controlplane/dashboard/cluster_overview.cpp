#include "controlplane/dashboard/cluster_overview.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/json_output.h"
#include "base/parallel.h"
#include "model/gpu_name.h"
#include "tools/explain/explain.h"
#include "tools/explain/node_groups_report.h"
#include "tools/explain/top.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxPodsListed = 500;
// About a second. It keeps a long backlog from holding up the rest of the page.
constexpr std::uint64_t kWorkOfForecasts = 8'000'000;

// What the booking's pod uses of claims whose GPUs the ledger has booked under another pod.
GpuAllocations gpus_by_shared_claims(const Node& node, const Booking& booking) {
  GpuAllocations all;
  for (const ResourceClaimUse& use : booking.constraints->resource_claims) {
    if (use.allocation) add_claimed_gpus(node, **use.allocation, all);
  }
  for (const GpuAllocation& own : std::span(booking.gpus).last(booking.claimed)) {
    if (const auto* same = std::ranges::find(all, own); same != all.end()) all.erase(same);
  }
  return all;
}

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
  for (const NodeGpuUsage& node : usage.by_node()) {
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

// The pods that `kerf top` counts as waiting. REQUIRES: the dry run has run no cycle.
std::vector<PodId> pods_waiting_for_gpus(const DryRun& dry_run) {
  std::vector<PodId> ids;
  for (std::size_t i = dry_run.snapshot().running.size(); i < dry_run.pod_count(); ++i) {
    if (!dry_run.is_a_reservation(PodId(i)) && !dry_run.request_of(PodId(i)).gpu.is_none()) {
      ids.emplace_back(i);
    }
  }
  return ids;
}

// Lists those pods, with the longest-waiting first.
CommandOutput waiting_pods_of(const DryRun& dry_run, std::span<const PodId> ids) {
  const Snapshot& snapshot = dry_run.snapshot();
  std::vector<std::pair<Millis, PodId>> all;
  for (const PodId id : ids) {
    all.emplace_back(snapshot.waiting[id.index() - snapshot.running.size()].created, id);
  }
  std::ranges::sort(all);
  CommandOutput output{"waiting", {}, {{"count", all.size()}}};
  CommandOutput::Table& table =
      output.add_table("pods", "", {"pod", "gpus", "seconds", "reason", "why"});
  for (const auto& [created, id] : std::span(all).first(std::min(all.size(), kMaxPodsListed))) {
    const std::optional<Refusal>& why = dry_run.status_of(id).why;
    table.rows.push_back(
        {dry_run.name_of(id), dry_run.gpu_amount_of(id),
         std::max(snapshot.taken_at - created, Millis()).count() / 1000,
         why ? std::string(kReasonKindNames[static_cast<std::size_t>(kind_of(why->reason))])
             : "fits",
         why ? explain(*why, dry_run.request_of(id)) : "Kerf would start it now."});
  }
  return output;
}

}  // namespace

ClusterOverview::ClusterOverview(Snapshot snapshot) : snapshot_(std::move(snapshot)) {
  parallel_for(2, 2, [this](std::size_t task) {
    if (task == 0) {
      describe_cluster();
    } else {
      forecasts_.emplace(snapshot_, ForecastOptions{.most_work = kWorkOfForecasts});
    }
  });
  workloads_.emplace(*dry_run_, *forecasts_);
}

void ClusterOverview::describe_cluster() {
  dry_run_.emplace(snapshot_);
  // The usage and the map show the cluster as it is, so they are made before run_cycles() schedules
  // the pending pods.
  const ClusterUsage usage(*dry_run_);
  total_ = usage.total();
  const std::vector<PodId> waiting = pods_waiting_for_gpus(*dry_run_);
  for (const PodId id : waiting) waiting_ += dry_run_->gpu_amount_of(id);
  CommandOutput top = top_of(*dry_run_, usage, "");
  std::erase_if(top.tables, [](const CommandOutput::Table& table) { return table.key == "nodes"; });
  for (CommandOutput::Table& table : top.tables) {
    if (table.key == "idle_pods") table.rows.resize(std::min(table.rows.size(), kMaxPodsListed));
  }
  JsonValue map = map_of(dry_run_->ledger(), usage);
  dry_run_->run_cycles();
  overview_ = to_json_text(
      {{"version", 1},
       {"taken_at", snapshot_.taken_at.count()},
       {"top", JsonValue::parse(output_as_json(top))},
       {"map", std::move(map)},
       {"waiting", JsonValue::parse(output_as_json(waiting_pods_of(*dry_run_, waiting)))}});
}

std::optional<std::string> ClusterOverview::node(const std::string& name) const {
  const Ledger& ledger = dry_run_->ledger();
  const auto id = ledger.find_node(name);
  if (!id) return std::nullopt;
  const Node& node = ledger.node(*id);
  const auto gibibytes = [](Bytes amount) { return amount.count() / kGibibyte.count(); };
  CommandOutput output{"node"};
  CommandOutput::Table& pods = output.add_table(
      "tenants", "",
      {"position", "gpu", "pod", "milli", "mebibytes", "is_a_reservation", "shares_a_claim"});
  NodeState state = ledger.empty_state(*id);
  for (const Booking& booking : ledger.bookings(*id)) {
    const bool is_unknown = booking.pod == Booking::kUnknownPods;
    if (!is_unknown && booking.pod.index() >= snapshot_.running.size()) continue;
    state.take(booking);
    for (const bool is_shared : {false, true}) {
      for (const GpuAllocation& allocation :
           is_shared ? gpus_by_shared_claims(node, booking) : booking.gpus) {
        pods.rows.push_back({allocation.gpu, node.gpus[allocation.gpu].index,
                             is_unknown ? Cell() : Cell(dry_run_->name_of(booking.pod)),
                             allocation.compute.count(), allocation.mebibytes,
                             booking.state == BookingState::kReserved ? 1 : 0, is_shared ? 1 : 0});
      }
    }
  }
  CommandOutput::Table& gpus =
      output.add_table("gpus", "", {"gpu", "model", "mebibytes", "free_mebibytes", "free_milli"});
  for (std::size_t position = 0; position < node.gpus.size(); ++position) {
    const Gpu& gpu = node.gpus[position];
    // The ledger has nothing free on a GPU that is out of service, but the page shows its state
    // there.
    const bool is_out =
        !gpu.healthy && !contains(pods.rows, static_cast<double>(position),
                                  [](const auto& row) { return *row.front().number(); });
    gpus.rows.push_back({gpu.index, model_name(gpu), gpu.memory.count() / kMebibyte.count(),
                         state.gpus[position].free_mebibytes,
                         (is_out ? kWholeGpu : state.gpus[position].free).count()});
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
  if (!id) return std::nullopt;
  CommandOutput output = explain_pod(*dry_run_, *id);
  if (id->index() >= snapshot_.running.size()) add_scale_up_note(snapshot_, {&*id, 1}, output);
  add_forecast(*forecasts_, {&*id, 1}, output);
  return output_as_json(output);
}

}  // namespace kerf
