#include "tools/explain/what_if.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "kerf/cluster_source.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "kerf/sharing_flags.h"
#include "sim/trace/input_files.h"
#include "tools/explain/capacity.h"
#include "tools/explain/maintenance_cost.h"
#include "tools/snapshot/node_copies.h"
#include "tools/snapshot/snapshot_files.h"

namespace kerf {
namespace {

class WhatIf final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.group("Change");
    flags.texts("-f,--submit", "FILE", submitted_,
                "Submit these manifests of workloads, Queues, Reservations, MaintenanceWindows or "
                "Nodes. Each replaces "
                "any object of the same name.");
    flags.texts("--add-nodes", "[COUNT:]NODE|FILE", added_,
                "Add COUNT empty copies of one of the cluster's nodes, or of each node in a file. "
                "By default, COUNT is 1.");
    flags.texts("--drain", "NODE", scenario_.drained_nodes,
                "Cordon these nodes, and evict their pods.");
    flags.text("--at", "TIME", at_,
               "With --drain, when the maintenance starts, such as 2027-01-05T08:00:00Z or +2h. By "
               "default, now.");
    flags.text("--for", "DURATION", length_,
               "With --drain, how long the maintenance lasts. By default, it has no end.");
    flags.choice("--policy", policy_names(), scenario_.policy,
                 "Place pods with this scoring policy. By default, with the scheduler's.");
    flags.toggle("--from-scratch", scenario_.from_scratch,
                 "Place every pod again on an empty cluster, both with and without the changes.");
    flags.group("Capacity");
    flags.text("--how-many", "POD|FILE", how_many_,
               "Count how many more copies of this pod would fit after the changes.");
    flags.text("--nodes-needed", "NODE|FILE", nodes_needed_,
               "Count how many more nodes like this one are needed to run the pods that would "
               "still wait after the changes.");
    source_.declare(flags,
                    "The namespace of pods and manifests that name none. By default, that of the "
                    "kubeconfig context.");
    output_.declare(flags);
    flags.example("See whether some pods would start, and where.",
                  "kerf what-if -f examples/pods.yaml");
    flags.example("Drain one node, and add two copies of another.",
                  "kerf what-if --drain node-2 --add-nodes 2:node-1");
    flags.example("Count how many more pods like this one would fit.",
                  "kerf what-if --how-many research/train-0");
  }

  Result<> run() override {
    if (submitted_.empty() && added_.empty() && scenario_.drained_nodes.empty() &&
        scenario_.policy.empty() && !scenario_.from_scratch && how_many_.empty() &&
        nodes_needed_.empty()) {
      return bad_input("give a change or a question, such as --submit or --how-many. See --help.");
    }
    const bool has_times = !at_.empty() || !length_.empty();
    if (has_times && scenario_.drained_nodes.empty()) {
      return bad_input("--at and --for need --drain.");
    }
    snapshot_ = KERF_TRY(source_.snapshot());
    if (has_times) {
      MaintenanceWindow window = KERF_TRY(parse_window_flags(at_, length_, snapshot_.taken_at));
      window.name = "what-if";
      window.nodes = std::exchange(scenario_.drained_nodes, {});
      scenario_.objects.emplace_back(std::move(window));
    }
    for (const std::string& text : added_) KERF_TRY(add_nodes(text));
    for (const std::string& path : submitted_) {
      Snapshot added =
          KERF_TRY(read_submission(path, snapshot_, source_.default_namespace(), extras_.warnings));
      std::ranges::move(added.nodes, std::back_inserter(scenario_.nodes));
      std::ranges::move(added.objects, std::back_inserter(scenario_.objects));
      std::ranges::move(added.waiting, std::back_inserter(scenario_.pods));
      std::ranges::move(added.priority_classes, std::back_inserter(snapshot_.priority_classes));
    }
    if (!how_many_.empty()) scenario_.how_many_of = KERF_TRY(find_or_read_pod(how_many_));
    if (!nodes_needed_.empty()) {
      const std::vector<Node> nodes = KERF_TRY(find_or_read_nodes(nodes_needed_));
      if (nodes.size() > 1) {
        return bad_input("{} has {} nodes, but --nodes-needed takes one.", nodes_needed_,
                         nodes.size());
      }
      scenario_.nodes_needed_like = nodes.front();
      std::ranges::move(slices_for(nodes.front(), nodes.front(), extras_.objects),
                        std::back_inserter(scenario_.objects));
    }
    print_warnings(extras_.warnings);
    const std::vector<MaintenanceWindow> windows = dated_windows();
    CommandOutput output = KERF_TRY(what_if(snapshot_, scenario_));
    KERF_TRY(add_maintenance_cost(snapshot_, windows, output));
    return output_.print(output);
  }

 private:
  // Returns the scenario's windows. One from a file that has no start time starts now.
  std::vector<MaintenanceWindow> dated_windows() {
    std::vector<MaintenanceWindow> windows;
    for (ClusterObject& object : scenario_.objects) {
      auto* window = std::get_if<MaintenanceWindow>(&object);
      if (window == nullptr) continue;
      if (window->start == Millis()) {
        window->start = snapshot_.taken_at;
        if (window->end) *window->end += snapshot_.taken_at;
      }
      windows.push_back(*window);
    }
    return windows;
  }

  // Returns the cluster's node named `text`, or else the nodes in the file of that name.
  Result<std::vector<Node>> find_or_read_nodes(const std::string& text) {
    const auto node = std::ranges::find(snapshot_.nodes, text, &Node::name);
    if (node != snapshot_.nodes.end()) return std::vector{*node};
    if (text != "-" && !path_exists(text)) {
      return bad_input("{} is neither a node nor a file.", in_quotes(text));
    }
    return read_nodes(text, extras_);
  }

  // Returns the pod in the file named `text`, or else a new copy of the cluster's pod of that name.
  Result<Pod> find_or_read_pod(const std::string& text) {
    if (text != "-" && !path_exists(text)) {
      return as_recreated(snapshot_, KERF_TRY(source_.find_pod(snapshot_, text)));
    }
    const Snapshot added =
        KERF_TRY(read_submission(text, snapshot_, source_.default_namespace(), extras_.warnings));
    const auto differs = [](const Pod& a, const Pod& b) { return a.request != b.request; };
    if (added.waiting.empty() ||
        std::ranges::adjacent_find(added.waiting, differs) != added.waiting.end()) {
      return bad_input("{} should have pods of one size, for --how-many.", text);
    }
    return added.waiting.front();
  }

  // Adds the nodes of one --add-nodes value, with their ResourceSlices, to the scenario.
  Result<> add_nodes(const std::string& text) {
    const std::size_t colon = text.find(':');
    const auto given =
        colon != std::string::npos ? parse_unsigned(text.substr(0, colon)) : std::nullopt;
    const std::vector<Node> templates =
        KERF_TRY(find_or_read_nodes(given ? text.substr(colon + 1) : text));
    const std::size_t count = given.value_or(1);
    if (count > NodesNeeded::kMaxCounted ||
        scenario_.nodes.size() + (count * templates.size()) > NodesNeeded::kMaxCounted) {
      return bad_input("--add-nodes adds more than the limit of {} nodes.",
                       NodesNeeded::kMaxCounted);
    }
    for (const Node& like : templates) {
      const bool is_in_cluster = std::ranges::count(snapshot_.nodes, like) > 0;
      const std::vector<ClusterObject> slices =
          slices_for(like, like, is_in_cluster ? snapshot_.objects : extras_.objects);
      for (std::size_t i = 0; i < count; ++i) {
        scenario_.nodes.push_back(empty_copy_of(like, scenario_.nodes.size() + 1));
        std::ranges::move(slices_for(scenario_.nodes.back(), like, slices),
                          std::back_inserter(scenario_.objects));
      }
    }
    return {};
  }

  std::vector<std::string> submitted_;
  std::vector<std::string> added_;
  std::string at_;
  std::string length_;
  std::string how_many_;
  std::string nodes_needed_;
  ClusterSource source_;
  OutputFlags output_;
  Scenario scenario_;
  Snapshot snapshot_;
  InputExtras extras_;
};

}  // namespace

std::unique_ptr<Command> make_what_if_command() { return std::make_unique<WhatIf>(); }

}  // namespace kerf
