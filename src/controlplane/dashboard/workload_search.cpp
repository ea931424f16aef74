#include "controlplane/dashboard/workload_search.h"

#include <set>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

namespace kerf {

WorkloadSearch::WorkloadSearch(DryRun& dry_run, const Forecasts& forecasts) {
  std::vector<WorkloadPods> workloads = workloads_in(dry_run);
  jobs_ = jobs_of(dry_run, forecasts, workloads);
  const QueueTree& tree = dry_run.planning().quota().tree();
  for (const WorkloadPods& workload : workloads) {
    std::set<std::string> nodes;
    std::set<std::string> names = {workload.name_space + '/' + workload.name, workload.kind};
    for (const PodId id : workload.running) {
      nodes.insert(dry_run.snapshot().running[id.index()].node);
    }
    for (const auto* pods : {&workload.running, &workload.waiting}) {
      for (const PodId id : *pods) {
        const PodConstraints& pod = dry_run.constraints_of(id);
        names.insert({dry_run.name_of(id), pod.scheduling->gang});
        for (const QueueId queue : tree[tree.membership_of(pod).queue].path) {
          names.insert(tree[queue].spec.name);
        }
      }
    }
    names.insert(nodes.begin(), nodes.end());
    entries_.push_back(
        {absl::AsciiStrToLower(absl::StrJoin(names, "\n")), {nodes.begin(), nodes.end()}});
  }
}

std::string WorkloadSearch::find(const std::string& text) const {
  constexpr std::size_t kMaxRows = 100;
  const std::string wanted = absl::AsciiStrToLower(text);
  const CommandOutput::Table& all = jobs_.tables.front();
  CommandOutput output{jobs_.kind, jobs_.summary};
  CommandOutput::Table& found = output.add_table(all.key, all.title, all.columns);
  std::size_t count = 0;
  std::set<std::string_view> nodes;
  for (std::size_t row = 0; row < entries_.size(); ++row) {
    if (entries_[row].names.find(wanted) == std::string::npos) continue;
    if (++count <= kMaxRows) found.rows.push_back(all.rows[row]);
    if (!wanted.empty()) nodes.insert(entries_[row].nodes.begin(), entries_[row].nodes.end());
  }
  output.figures.emplace_back("count", count);
  CommandOutput::Table& used = output.add_table("nodes", "", {"node"});
  for (const std::string_view node : nodes) used.rows.push_back({std::string(node)});
  return output_as_json(output);
}

}  // namespace kerf
