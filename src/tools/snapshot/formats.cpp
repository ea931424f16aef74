#include "tools/snapshot/formats.h"

#include <fmt/format.h>

#include "base/containers.h"
#include "tools/snapshot/value_reader.h"
#include "tools/snapshot/value_writer.h"

namespace kerf {
namespace {

constexpr std::string_view kSnapshotFormat = "kerf-snapshot";
constexpr std::string_view kSettingsFormat = "kerf-settings";
constexpr std::string_view kForecastHistoryFormat = "kerf-forecast-history";
constexpr std::string_view kBudgetUseFormat = "kerf-budget-use";

constexpr std::string_view kAutoscalerFormat = "kerf-autoscaler";

std::string head_of(std::string_view format) {
  return fmt::format(R"("format":"{}","version":1)", format);
}

void check_head(const Json& root, std::string_view format) {
  if (root["format"].text() != format) root["format"].reject(fmt::format("should be {}.", format));
  if (root["version"].text() != "1") {
    root["version"].reject("should be 1, the only version that this Kerf reads.");
  }
}

template <typename T>
Result<T> decode_line(std::string_view line, JsonDocument& scratch, std::string_view format = {}) {
  const auto root = scratch.parse(line);
  if (!root) return bad_input("it is not JSON: {}.", root.error().cause);
  if (!format.empty()) check_head(*root, format);
  T value = ValueReader().document<T>(*root);
  if (const auto problem = root->take_problem()) return bad_input("{}", problem->message);
  return value;
}

}  // namespace

std::string encode_snapshot(const Snapshot& snapshot, Names names) {
  const std::string head = head_of(kSnapshotFormat);
  if (names == Names::kKept) return ValueWriter().document(snapshot, head);
  Pseudonyms pseudonyms;
  // The first pass only collects the names, since a pseudonym depends on all of them.
  ValueWriter(&pseudonyms).document(snapshot, head);
  pseudonyms.assign_pseudonyms();
  return ValueWriter(&pseudonyms).document(snapshot, head);
}

bool is_a_snapshot(const Json& root) { return root.is_object() && root["format"].exists(); }

Snapshot decode_snapshot(const Json& root) {
  check_head(root, kSnapshotFormat);
  return ValueReader().document<Snapshot>(root);
}

std::string encode_settings(const EngineOptions& settings) {
  return ValueWriter().line(settings, head_of(kSettingsFormat));
}

Result<EngineOptions> decode_settings(std::string_view line) {
  JsonDocument scratch;
  return decode_line<EngineOptions>(line, scratch, kSettingsFormat);
}

std::string encode_forecast_history(const ForecastHistory& history) {
  return ValueWriter().document(history, head_of(kForecastHistoryFormat));
}

Result<ForecastHistory> decode_forecast_history(std::string_view text) {
  JsonDocument scratch;
  return decode_line<ForecastHistory>(text, scratch, kForecastHistoryFormat);
}

std::string encode_budget_use(const BudgetUse& use) {
  return ValueWriter().line(use, head_of(kBudgetUseFormat));
}

Result<BudgetUse> decode_budget_use(std::string_view text) {
  JsonDocument scratch;
  return decode_line<BudgetUse>(text, scratch, kBudgetUseFormat);
}

std::string encode_autoscaler_state(AutoscalerState state) {
  // A reader learns these again, but must be able to match nodes with what was asked for at once.
  std::erase_if(state.shapes, [&state](const NodeShape& shape) {
    return (shape.is_present || !shape.seen_at) &&
           !contains(state.wanted, shape.name, &WantedNode::shape);
  });
  return ValueWriter().document(state, head_of(kAutoscalerFormat));
}

Result<AutoscalerState> decode_autoscaler_state(std::string_view text) {
  JsonDocument scratch;
  return decode_line<AutoscalerState>(text, scratch, kAutoscalerFormat);
}

std::string encode_journal_entry(const JournalEntry& entry) {
  return ValueWriter().line(entry, "");
}

Result<JournalEntry> decode_journal_entry(std::string_view line, JsonDocument& scratch) {
  return decode_line<JournalEntry>(line, scratch);
}

}  // namespace kerf
