#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "k8s/json/json.h"
#include "tools/snapshot/journal_entry.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// The stored JSON formats: snapshots, journals, and the state that a scheduler saves in ConfigMaps.
// All are at version 1. docs/reference/snapshots.md describes them.

// Whether a snapshot is written with its real names, or with pseudonyms.
enum class Names : std::uint8_t { kKept, kReplaced };

std::string encode_snapshot(const Snapshot& snapshot, Names names = Names::kKept);
// Whether a document has a "format" field, which Kubernetes objects lack.
bool is_a_snapshot(const Json& root);
// The caller must check root.take_problem().
Snapshot decode_snapshot(const Json& root);

// Settings and journal entries each take one line. A journal is a line of settings, followed by a
// line for each entry.
std::string encode_settings(const EngineOptions& settings);
Result<EngineOptions> decode_settings(std::string_view line);
std::string encode_journal_entry(const JournalEntry& entry);
Result<JournalEntry> decode_journal_entry(std::string_view line, JsonDocument& scratch);

std::string encode_forecast_history(const ForecastHistory& history);
Result<ForecastHistory> decode_forecast_history(std::string_view text);

std::string encode_budget_use(const BudgetUse& use);
Result<BudgetUse> decode_budget_use(std::string_view text);

// This leaves out the shapes that can be learned again from the nodes and NodeGroups that exist.
std::string encode_autoscaler_state(AutoscalerState state);
Result<AutoscalerState> decode_autoscaler_state(std::string_view text);

}  // namespace kerf
