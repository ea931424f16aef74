#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "base/text_table.h"
#include "sim/report/report.h"
#include "sim/run/summary.h"

namespace kerf {
namespace {

constexpr std::array<std::string_view, kPodSizes> kSizeHeadings = {
    "NO GPU", "SHARE", "1 GPU", "2 GPUS", "3-4 GPUS", "5-8 GPUS", "9+ GPUS"};

std::string figure(std::optional<double> value) {
  return value ? fmt::format("{:.2f}", *value) : "-";
}

std::string figure(std::optional<Spread> spread, const Summary& summary) {
  if (!spread) return "-";
  if (summary.runs.size() == 1) return figure(spread->mean);
  return fmt::format("{:.2f} ±{:.2f}", spread->mean, spread->deviation);
}

std::string allocation_table(std::span<const Summary> summaries, const Workload& workload) {
  std::vector<TableRow> rows = {
      {"", "ALLOCATED", "ALLOCATED", "LOAD AT FIRST", "FRAGMENTED:", "", "WRONG"},
      {"POLICY", "AT 100% LOAD", "AT END", "REFUSAL", "TOO SMALL", "STRANDED", "MODEL"}};
  for (const Summary& summary : summaries) {
    TableRow row = {summary.policy(), figure(summary.allocated_at_full_load, summary),
                    figure(summary.allocated_at_end, summary),
                    figure(summary.first_refusal_load, summary)};
    for (const Cause cause : {Cause::kTooSmall, Cause::kStranded, Cause::kWrongModel}) {
      row.push_back(figure(summary.end.fragmented[static_cast<std::size_t>(cause)]));
    }
    rows.push_back(std::move(row));
  }
  const auto add_ceiling = [&](const char* name, double Ceilings::* which) {
    const auto& full = workload.ceilings_at_full_load;
    rows.push_back({name, figure(full ? std::optional(*full.*which) : std::nullopt),
                    figure(*workload.ceilings_at_end.*which), "", "", "", ""});
  };
  if (workload.ceilings_at_end) {
    add_ceiling("LP, in order", &Ceilings::in_order);
    add_ceiling("LP ceiling", &Ceilings::oracle);
  }
  return "Percent of the cluster's GPUs\n" + align_table(rows, 1);
}

std::string refusal_table(std::span<const Summary> summaries) {
  std::vector<TableRow> rows = {{"POLICY"}};
  for (const Summary& summary : summaries) rows.push_back({summary.policy()});
  for (std::size_t size = 0; size < kPodSizes; ++size) {
    const auto arrived = [size](const Summary& one) {
      return one.refused_by_size[size].has_value();
    };
    if (std::ranges::none_of(summaries, arrived)) continue;
    rows[0].emplace_back(kSizeHeadings[size]);
    for (std::size_t i = 0; i < summaries.size(); ++i) {
      rows[i + 1].push_back(figure(summaries[i].refused_by_size[size]));
    }
  }
  return "Percent of demand refused, by pod size\n" + align_table(rows, 1);
}

std::string outcome_of(const Checkpoint& end) {
  const auto refused = [&end](auto... kind) {
    return with_commas((end.refused_pods_by_reason[static_cast<std::size_t>(kind)] + ...));
  };
  return fmt::format(
      "Placed {} of {}. Refused: {} full, {} fragmented, {} can never fit, {} for a constraint.\n",
      with_commas(end.arrived.pods - end.refused.pods),
      count_of(static_cast<std::size_t>(end.arrived.pods), "pod"), refused(ReasonKind::kFull),
      refused(ReasonKind::kFragmented), refused(ReasonKind::kNeverFits),
      refused(ReasonKind::kHeld, ReasonKind::kConstrained));
}

std::string heading_of(const Experiment& experiment, const Summary& first) {
  const auto gpus = static_cast<std::size_t>(experiment.capacity().count() / kWholeGpu.count());
  std::string seeds = experiment.seeds.size() == 1
                          ? fmt::format("seed {}", experiment.seeds.front())
                          : fmt::format("mean of {} seeds", experiment.seeds.size());
  if (experiment.shards > 1) {
    seeds = fmt::format("only the runs of shard {}/{}", experiment.shard, experiment.shards);
  }
  return fmt::format("{}: {}, {}, up to {:.0f}% load, {}\n",
                     printable(experiment.workloads[first.workload()].name),
                     count_of(experiment.nodes.size(), "node"), count_of(gpus, "GPU"),
                     first.end.load, seeds);
}

}  // namespace

std::string results_as_table(const Experiment& experiment, std::span<const RunResult> runs) {
  const std::vector<Summary> summaries = summarise(runs);
  std::string text;
  for (auto first = summaries.begin(); first != summaries.end();) {
    const auto last = std::find_if(first, summaries.end(), [&first](const Summary& summary) {
      return summary.workload() != first->workload();
    });
    text += fmt::format("{}{}\n{}\n{}", text.empty() ? "" : "\n", heading_of(experiment, *first),
                        allocation_table({first, last}, experiment.workloads[first->workload()]),
                        refusal_table({first, last}));
    first = last;
  }
  if (runs.size() == 1) text += '\n' + outcome_of(runs.front().end);
  return text;
}

}  // namespace kerf
