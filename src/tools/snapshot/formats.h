#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "k8s/json/json.h"
#include "tools/snapshot/journal_entry.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// Snapshots, journals and a scheduler's settings as JSON, all of version 1.

enum class Names : std::uint8_t { kKept, kReplaced };

std::string encode_snapshot(const Snapshot& snapshot, Names names = Names::kKept);
bool is_a_snapshot(const Json& root);
// The caller must check root.take_problem().
Snapshot decode_snapshot(const Json& root);

// Each of these is one line. A journal is the settings, and then its entries.
std::string encode_settings(const EngineOptions& settings);
Result<EngineOptions> decode_settings(std::string_view line);
std::string encode_journal_entry(const JournalEntry& entry);
Result<JournalEntry> decode_journal_entry(std::string_view line, JsonDocument& scratch);

}  // namespace kerf
