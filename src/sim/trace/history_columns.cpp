#include "sim/trace/history_columns.h"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {
namespace {

struct FieldNames {
  std::string_view name;      // In --columns.
  std::string_view headings;  // Separated by spaces, with the likeliest to be meant first.
  bool numeric = false;
};

// "model" is no usual heading, because in many traces it names the neural network.
constexpr std::array<FieldNames, HistoryColumns::kFields> kFieldNames = {{
    {"submit", "timestamp submit submit_time submitted submission_time arrival_time"},
    {"duration", "duration elapsed_raw elapsed run_time", true},
    {"gpus", "num_gpus num_gpu gpu_num gpus gpu gpu_count", true},
    {"job", "job job_id job_id_raw name job_name"},
    {"start", "start start_time"},
    {"end", "end end_time finish_time"},
    {"wait", "wait wait_time queue_time queue"},
    {"tres", "alloc_tres req_tres"},
    {"cpus", "cpus cpu_num num_cpus ncpus alloc_cpus", true},
    {"memory_mib", "memory_mib", true},
    {"nodes", "nodes node_num num_nodes nnodes", true},
    {"tenant", "tenant vc account team project namespace cluster queue user"},
    {"priority", "priority", true},
    {"model", "gpu_spec gpu_model gpu_type"},
    {"topology", "gang_topology"},
    {"idle_after", "idle_after"},
    {"slurm_id", "job_id job_id_raw"},
}};

constexpr std::string_view kHarmlessHeadings =
    "gpu_time state status exit_code user name job_name job_id job_id_raw elapsed req_tres index "
    "unnamed_0";

std::vector<std::string_view> words_in(std::string_view list) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0; start < list.size();) {
    const std::size_t end = std::min(list.find(' ', start), list.size());
    words.push_back(list.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

const std::string* heading_called(std::span<const std::string> headings, std::string_view name) {
  const auto found = std::ranges::find_if(
      headings, [name](const std::string& heading) { return CsvColumn{name}.is_called(heading); });
  return found != headings.end() ? &*found : nullptr;
}

}  // namespace

Result<HistoryColumns::Choices> HistoryColumns::parse_choices(std::string_view text) {
  Choices choices;
  for (const std::string& pair : split_list(text, ',')) {
    const std::size_t equals = pair.find('=');
    const std::string_view name = trimmed(std::string_view(pair).substr(0, equals));
    const auto* field = std::ranges::find(kFieldNames, name, &FieldNames::name);
    if (equals == std::string::npos || field == kFieldNames.end()) {
      std::vector<std::string_view> names;
      names.reserve(kFields);
      for (const FieldNames& one : kFieldNames) names.push_back(one.name);
      return bad_input("--columns has {}, not NAME=HEADING with a NAME from {}.", in_quotes(pair),
                       fmt::join(names, ", "));
    }
    if (!choices
             .emplace(static_cast<Field>(field - kFieldNames.begin()),
                      trimmed(std::string_view(pair).substr(equals + 1)))
             .second) {
      return bad_input("--columns names {} twice.", name);
    }
  }
  return choices;
}

Result<HistoryColumns> HistoryColumns::find(std::string_view file, std::string_view text,
                                            const Choices& choices) {
  std::vector<CsvColumn> any;
  for (const FieldNames& field : kFieldNames) {
    for (const std::string_view heading : words_in(field.headings)) {
      any.push_back({.name = heading, .required = false});
    }
  }
  for (const auto& [field, heading] : choices) any.push_back({.name = heading, .required = false});
  std::optional<CsvHeader> header = likeliest_csv_header(file, text, any);
  if (!header) {
    return bad_input(
        "{}:1: there is no header of a trace. The simplest has timestamp, duration, num_gpus. Name "
        "other headings with --columns. Give sacct the flag -P, and kubectl -o json.",
        file);
  }
  HistoryColumns columns;
  columns.headings_ = std::move(header->headings);
  const std::size_t line = header->body.first_line - 1;
  for (const auto& [field, name] : choices) {
    if (name.empty()) continue;
    const std::string* heading = heading_called(columns.headings_, name);
    if (heading == nullptr) {
      return bad_input("{}:{}: there is no column {}, which --columns names for {}.", file, line,
                       in_quotes(name), kFieldNames.at(field).name);
    }
    columns.taken_.at(field) = *heading;
  }
  for (std::size_t position = 0; position < kFields; ++position) {
    const auto field = static_cast<Field>(position);
    // Slurm's priority is a score that changes as a job waits, and that lets no job preempt.
    if (!choices.contains(field) && (field != kPriority || !columns.has(kTres))) {
      columns.take_usual_heading(field);
    }
  }
  KERF_TRY(columns.check_complete(file, line));
  return columns;
}

void HistoryColumns::take_usual_heading(Field field) {
  for (const std::string_view name : words_in(kFieldNames.at(field).headings)) {
    const std::string* heading = heading_called(headings_, name);
    if (heading == nullptr || (field != kSlurmId && contains(taken_, *heading))) continue;
    if (name == "queue" && field == kWait && !has(kStart)) continue;
    if (name == "queue") field_of_queue_ = field;
    taken_.at(field) = *heading;
    return;
  }
}

Result<> HistoryColumns::check_complete(std::string_view file, std::size_t line) const {
  const auto lacks = [&](Field field, std::string_view usual) {
    return bad_input(
        "{}:{}: the column {} is missing. If it has another heading, give --columns {}=HEADING.",
        file, line, usual, kFieldNames.at(field).name);
  };
  if (!has(kSubmit) && heading_called(headings_, "JobID") != nullptr &&
      heading_called(headings_, "ExitCode") != nullptr) {
    return bad_input(
        "{}:{}: the column Submit is missing. Give sacct -o "
        "JobID,Account,Submit,Start,End,Elapsed,AllocTRES, or give --columns submit=HEADING.",
        file, line);
  }
  if (!has(kSubmit)) return lacks(kSubmit, "timestamp");
  if (!has(kDuration) && !(has(kStart) && has(kEnd))) return lacks(kDuration, "duration");
  if (!has(kGpus) && !has(kTres)) return lacks(kGpus, "num_gpus");
  return {};
}

void HistoryColumns::take_queue_for_a_name(const Choices& choices) {
  taken_[kWait].clear();
  field_of_queue_.reset();
  if (choices.contains(kTenant)) return;
  taken_[kTenant].clear();
  take_usual_heading(kTenant);
}

std::vector<CsvColumn> HistoryColumns::wanted() const {
  std::vector<CsvColumn> columns;
  columns.reserve(kFields);
  for (std::size_t field = 0; field < kFields; ++field) {
    columns.push_back({.name = taken_.at(field),
                       .numeric = kFieldNames.at(field).numeric,
                       .required = !taken_.at(field).empty()});
  }
  return columns;
}

std::string HistoryColumns::describe() const {
  std::vector<std::string> parts;
  for (std::size_t field = 0; field < kFields; ++field) {
    if (taken_.at(field).empty() || field == kSlurmId) continue;
    parts.push_back(
        fmt::format("{} from {}", kFieldNames.at(field).name, printable(taken_.at(field))));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<std::string> HistoryColumns::unused() const {
  std::vector<std::string> left = headings_;
  std::erase_if(left, [this](const std::string& heading) {
    const auto names_it = [&heading](std::string_view name) {
      return CsvColumn{name}.is_called(heading);
    };
    return heading.empty() || contains(taken_, heading) ||
           std::ranges::any_of(words_in(kHarmlessHeadings), names_it);
  });
  return left;
}

}  // namespace kerf
