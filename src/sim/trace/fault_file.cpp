#include "sim/trace/fault_file.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/decimal.h"
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "k8s/json/document_file.h"
#include "model/limits.h"
#include "sim/trace/cell_time.h"

namespace kerf {
namespace {

using NodePositions = std::map<std::string_view, std::size_t>;

Result<std::vector<NodeFault>> parse_fault_rows(const std::string& path, std::string_view text,
                                                const NodePositions& nodes,
                                                Millis first_submission) {
  enum Field : std::uint8_t { kNode, kStart, kEnd };
  static constexpr std::array kColumns = {CsvColumn{.name = "node", .other_name = "name"},
                                          CsvColumn{.name = "start", .numeric = true},
                                          CsvColumn{.name = "end", .numeric = true}};
  const CsvTable table = KERF_TRY(CsvTable::parse(path, text, kColumns, kMaxPods));
  std::vector<NodeFault> faults;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const CsvTable::Row row = table[i];
    const std::size_t* node = find_or_null(nodes, row.text(kNode));
    if (node == nullptr) {
      return row.reject(
          kNode, fmt::format("is {}, which is not among the nodes.", in_quotes(row.text(kNode))));
    }
    NodeFault fault{*node, KERF_TRY(read_time_cell(row, kStart)),
                    KERF_TRY(read_optional_time_cell(row, kEnd))};
    if (fault.end && *fault.end < fault.start) return row.reject(kEnd, "is before the start.");
    if (fault.start > kEarliestDate) {
      if (first_submission <= kEarliestDate) {
        return row.reject(kStart, "is a date, but the times of the jobs are not.");
      }
      fault.start = std::max(fault.start - first_submission, Millis());
      if (fault.end) fault.end = std::max(*fault.end - first_submission, Millis());
    }
    faults.push_back(fault);
  }
  return faults;
}

struct FaultEvent {
  Millis time;
  bool is_an_end = false;
  Json entry;
};

Millis read_days(const Json& field) {
  constexpr std::int64_t kMaxMicrodays = 1'000'000'000'000;
  if (const auto days = Decimal::parse(field.text()); days && !days->is_negative()) {
    const auto microdays = days->scaled(6);
    if (microdays && microdays->magnitude <= kMaxMicrodays) {
      return Millis(microdays->magnitude * 864 / 10);
    }
  }
  field.reject_value("not a number of days up to a million.");
  return Millis(0);
}

FaultEvent read_fault_event(const Json& entry) {
  const Millis time = read_days(entry["event_time"]);
  const std::string type = entry["event_type"].text();
  if (type != "fault_start" && type != "fault_end") {
    entry["event_type"].reject_value("not fault_start or fault_end.");
  }
  if (entry["node_id"].text().empty()) entry["node_id"].reject("is missing.");
  return {time, type == "fault_end", entry};
}

// Pairs each end with the oldest open fault of its server.
std::vector<NodeFault> faults_of_server(std::vector<FaultEvent> events) {
  std::ranges::stable_sort(
      events, {}, [](const FaultEvent& one) { return std::pair(one.time, one.is_an_end); });
  std::vector<NodeFault> faults;
  std::size_t oldest_open = 0;
  for (const FaultEvent& event : events) {
    if (!event.is_an_end) {
      faults.push_back({.start = event.time});
    } else if (oldest_open < faults.size()) {
      faults[oldest_open++].end = event.time;
    } else {
      event.entry.reject("ends a fault that has not started.");
    }
  }
  return faults;
}

Result<std::vector<NodeFault>> parse_fault_events(const std::string& path, std::string_view text,
                                                  const NodePositions& nodes, std::uint64_t seed,
                                                  Warnings& warnings) {
  const DocumentFile file = KERF_TRY(DocumentFile::parse(text, path));
  if (file.documents().size() != 1 || !file.documents().front().is_list()) {
    return bad_input("{}:1: the file should hold one list of events.", path);
  }
  const Json root = file.documents().front();
  std::map<std::string, std::vector<FaultEvent>> by_server;
  for (const Json& entry : root.items()) {
    by_server[entry["node_id"].text()].push_back(read_fault_event(entry));
  }
  std::vector<std::size_t> unnamed;
  for (const auto& [name, position] : nodes) {
    if (!by_server.contains(std::string(name))) unnamed.push_back(position);
  }
  Random(seed, Random::Stream::kFaults).shuffle(unnamed);

  std::vector<NodeFault> faults;
  std::size_t left_out = 0;
  for (auto& [server, events] : by_server) {
    const std::vector<NodeFault> own = faults_of_server(std::move(events));
    const std::size_t* named = find_or_null(nodes, server);
    if (named == nullptr && unnamed.empty()) {
      ++left_out;
      continue;
    }
    const std::size_t node = named != nullptr ? *named : unnamed.back();
    if (named == nullptr) unnamed.pop_back();
    for (const NodeFault& fault : own) faults.push_back({node, fault.start, fault.end});
  }
  KERF_TRY(file.check(root));
  if (left_out > 0) {
    warnings.push_back(fmt::format("{}: there are too few nodes, so the faults of {} are left out.",
                                   path, count_of(left_out, "server")));
  }
  return faults;
}

}  // namespace

Result<std::vector<NodeFault>> read_faults(const std::string& path, std::span<const Node> nodes,
                                           std::uint64_t seed, InputExtras& extras) {
  const std::string text = KERF_TRY(read_text_file(path));
  NodePositions positions;
  for (std::size_t i = 0; i < nodes.size(); ++i) positions.emplace(nodes[i].name, i);
  const bool is_json = path.ends_with(".json") || trimmed(text).starts_with('[');
  auto faults = is_json ? parse_fault_events(path, text, positions, seed, extras.warnings)
                        : parse_fault_rows(path, text, positions, extras.first_submission);
  if (faults && faults->empty()) return bad_input("{}:1: the file has no faults.", path);
  // Those that ended before the first job was submitted are not played.
  if (faults) std::erase_if(*faults, [](const NodeFault& one) { return one.end == Millis(); });
  return faults;
}

}  // namespace kerf
