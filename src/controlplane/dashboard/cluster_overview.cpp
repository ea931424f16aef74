#include "controlplane/dashboard/cluster_overview.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "k8s/json/json_text.h"
#include "tools/explain/explain.h"
#include "tools/explain/top.h"

namespace kerf {
namespace {

constexpr std::size_t kMostPodsListed = 500;

// Gives each text a number, since a few names are repeated for every GPU.
class Numbering {
 public:
  std::size_t of(const std::string& text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, numbers_.size());
    if (is_new) quoted_.push_back(json_string(text));
    return entry->second;
  }
  std::string as_json() const { return fmt::format("[{}]", fmt::join(quoted_, ",")); }

 private:
  absl::flat_hash_map<std::string, std::size_t> numbers_;
  std::vector<std::string> quoted_;
};

std::string_view state_of_free_part(const GpuUsage& gpu) {
  if (gpu.out_of_service > MilliGpu()) return "out_of_service";
  for (std::size_t cause = 0; cause < kCauses; ++cause) {
    if (gpu.unusable_by_cause[cause] > MilliGpu()) return kCauseNames[cause];
  }
  return "usable";
}

// A node is [name, [GPU...]], and a GPU [model, the state of its rest, reserved, namespace, milli,
// namespace, milli, ...].
std::string map_of(const Ledger& ledger, const ClusterUsage& usage) {
  Numbering names;
  std::vector<std::string> nodes;
  for (const NodeUsage& node : usage.by_node()) {
    std::vector<std::string> gpus;
    gpus.reserve(node.gpus.size());
    for (std::size_t i = 0; i < node.gpus.size(); ++i) {
      const std::size_t model = names.of(*node.models[i]);
      gpus.push_back(fmt::format("[{},{},{}", model,
                                 names.of(std::string(state_of_free_part(node.gpus[i]))),
                                 node.gpus[i].reserved.count()));
    }
    for (const Booking& booking : ledger.bookings(node.node)) {
      for (const Slice& slice : booking.tenure < Tenure::kReserved ? booking.gpus : Slices()) {
        gpus[slice.gpu] +=
            fmt::format(",{},{}", names.of(booking.traits->name_space), slice.compute.count());
      }
    }
    nodes.push_back(
        fmt::format("[{},[{}]]]", json_string(ledger.node(node.node).name), fmt::join(gpus, "],")));
  }
  return fmt::format(R"({{"names":{},"nodes":[{}]}})", names.as_json(), fmt::join(nodes, ","));
}

// The longest waiting first.
Answer waiting_pods_of(const Trial& trial) {
  const Snapshot& snapshot = trial.snapshot();
  std::vector<std::pair<Millis, PodId>> all;
  all.reserve(snapshot.waiting.size());
  for (std::size_t i = 0; i < snapshot.waiting.size(); ++i) {
    all.emplace_back(snapshot.waiting[i].created, PodId(snapshot.running.size() + i));
  }
  std::ranges::sort(all);
  Answer answer{"waiting", {}, {{"count", all.size()}}};
  Answer::Table& table = answer.add_table("pods", "", {"pod", "gpus", "seconds", "reason", "why"});
  for (const auto& [created, id] : std::span(all).first(std::min(all.size(), kMostPodsListed))) {
    const std::optional<Refusal>& why = trial.life_of(id).why;
    table.rows.push_back(
        {trial.name_of(id), trial.request_of(id).total_gpu(),
         std::max(snapshot.taken_at - created, Millis()).count() / 1000,
         why ? std::string(kReasonKindNames[static_cast<std::size_t>(kind_of(why->reason))])
             : "fits",
         why ? explain(*why, trial.request_of(id)) : "Kerf would start it now."});
  }
  return answer;
}

}  // namespace

Picture::Picture(Snapshot snapshot) : snapshot_(std::move(snapshot)), trial_(snapshot_) {
  // First the cluster as it is, and only then what the engine would make of those that wait.
  const ClusterUsage usage(trial_);
  total_ = usage.total();
  for (const Pod& pod : snapshot_.waiting) waiting_ += pod.request.total_gpu();
  Answer top = top_of(trial_, usage, "");
  std::erase_if(top.tables, [](const Answer::Table& table) { return table.key == "nodes"; });
  for (Answer::Table& table : top.tables) {
    if (table.key == "idle_pods") table.rows.resize(std::min(table.rows.size(), kMostPodsListed));
  }
  const std::string map = map_of(trial_.ledger(), usage);
  trial_.catch_up();
  overview_ = fmt::format(R"({{"version":1,"taken_at":{},"top":{},"map":{},"waiting":{}}})",
                          snapshot_.taken_at.count(), answer_as_json(top), map,
                          answer_as_json(waiting_pods_of(trial_)));
}

std::optional<std::string> Picture::node(const std::string& name) const {
  const Ledger& ledger = trial_.ledger();
  const auto id = ledger.find_node(name);
  if (!id) return std::nullopt;
  const Node& node = ledger.node(*id);
  const auto gibibytes = [](Bytes amount) { return amount.count() / kGibibyte.count(); };
  Answer answer{"node"};
  Answer::Table& tenants = answer.add_table(
      "tenants", "", {"position", "gpu", "pod", "milli", "mebibytes", "is_a_reservation"});
  NodeState state = ledger.empty_state(*id);
  for (const Booking& booking : ledger.bookings(*id)) {
    const bool is_a_stranger = booking.pod == Booking::kStrangers;
    if (!is_a_stranger && booking.pod.index() >= snapshot_.running.size()) continue;
    state.take(booking);
    for (const Slice& slice : booking.gpus) {
      tenants.rows.push_back({slice.gpu, node.gpus[slice.gpu].index,
                              is_a_stranger ? Cell() : Cell(trial_.name_of(booking.pod)),
                              slice.compute.count(), slice.mebibytes,
                              booking.tenure == Tenure::kReserved ? 1 : 0});
    }
  }
  answer.summary = {fmt::format("Free: {:g} of {:g} cores, {} of {} GiB.",
                                static_cast<double>(state.free_cpu.count()) / 1000,
                                static_cast<double>(node.cpu.count()) / 1000,
                                gibibytes(state.free_memory), gibibytes(node.memory))};
  for (const Taint& taint : node.taints) {
    answer.summary.push_back(fmt::format("Tainted with {}.", taint.key));
  }
  return answer_as_json(answer);
}

std::optional<std::string> Picture::explanation(const std::string& name_space,
                                                const std::string& name) {
  const auto id = find_in(snapshot_, name_space, name);
  return id ? std::optional(answer_as_json(explain_pod(trial_, *id))) : std::nullopt;
}

}  // namespace kerf
