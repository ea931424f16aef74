#include "base/log.h"

#include <atomic>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/json_output.h"
#include "base/text.h"

namespace kerf::log {
namespace {

struct Output {
  spdlog::logger logger{"kerf", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  std::atomic<Format> format = Format::kText;

  Output() { set(Format::kText); }

  void set(Format chosen) {
    format = chosen;
    logger.set_pattern(chosen == Format::kJson
                           ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v)"
                           : "%Y-%m-%dT%H:%M:%S.%eZ %l %v",
                       spdlog::pattern_time_type::utc);
  }
};

Output& output() {
  static Output instance;
  return instance;
}

std::string text_line(std::string_view message, Fields fields) {
  std::string line = printable(message);
  for (const auto& [key, value] : fields) {
    line += fmt::format(" {}={}", key, to_json_text(printable(value)));
  }
  return line;
}

// The result lacks its opening brace, which the logger's pattern writes with the time and level.
std::string json_line(std::string_view message, Fields fields) {
  JsonValue line = {{"message", printable(message)}};
  for (const auto& [key, value] : fields) line[std::string(key)] = printable(value);
  return to_json_text(line).substr(1);
}

}  // namespace

void set_format(Format format) { output().set(format); }

void write(Level level, std::string_view message, Fields fields) {
  const Format format = output().format;
  if (format == Format::kNothing) return;
  const std::string line =
      format == Format::kJson ? json_line(message, fields) : text_line(message, fields);
  output().logger.log(level == Level::kInfo ? spdlog::level::info : spdlog::level::warn, line);
}

}  // namespace kerf::log
