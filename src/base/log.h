#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include <fmt/core.h>

// The log of long-running commands, which goes to standard error. Each call writes exactly one
// line, because control characters are escaped.
namespace kerf::log {

enum class Level : std::uint8_t { kInfo, kWarning };

enum class Format : std::uint8_t { kText, kJson, kNothing };

// Keys and values that say what a line is about, so that programs can filter on them.
using Fields = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void set_format(Format format);
void write(Level level, std::string_view message, Fields fields = {});

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace kerf::log
