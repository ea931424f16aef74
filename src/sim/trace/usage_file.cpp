#include "sim/trace/usage_file.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "model/limits.h"
#include "sim/trace/cell_time.h"

namespace kerf {

Result<UsageByJob> read_usage(const std::string& path) {
  enum Field : std::uint8_t { kJob, kSeconds, kCpu, kMemory };
  static constexpr std::array kColumns = {CsvColumn{.name = "job", .other_name = "name"},
                                          CsvColumn{.name = "seconds", .numeric = true},
                                          CsvColumn{.name = "cpu_milli", .numeric = true},
                                          CsvColumn{.name = "memory_mib", .numeric = true}};
  const std::string text = KERF_TRY(read_text_file(path));
  const CsvTable table = KERF_TRY(CsvTable::parse(path, text, kColumns, kMaxPods));
  if (table.size() == 0) return bad_input("{}:1: the file has no usage.", path);
  std::map<std::string, std::map<Millis, Load>> points;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const CsvTable::Row row = table[i];
    if (row.text(kJob).empty()) return row.reject(kJob, "is empty.");
    const Millis time = KERF_TRY(read_duration_cell(row, kSeconds));
    const MilliCpu cpu(KERF_TRY(row.amount(kCpu, kMaxCpu.count(), 0)));
    const Bytes memory(
        KERF_TRY(row.amount(kMemory, kMaxMemory.count() / kMebibyte.count(), 0, 20)));
    if (!points[std::string(row.text(kJob))].emplace(time, Load{cpu, memory}).second) {
      return row.reject(kSeconds,
                        fmt::format("is given twice for the job {}.", in_quotes(row.text(kJob))));
    }
  }
  UsageByJob usage;
  for (const auto& [job, series] : points) usage[job] = {series.begin(), series.end()};
  return usage;
}

}  // namespace kerf
