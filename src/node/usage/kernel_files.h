#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kerf {

// A small file of /proc or /sys. Empty if it cannot be read, as when its cgroup has just gone.
std::string read_kernel_file(const std::string& path);
// Returns whether the kernel took it.
bool write_kernel_file(const std::string& path, const std::string& text);

// The number that follows `key` at the start of a line, or with no key, starts the text.
std::optional<std::int64_t> number_after(std::string_view text, std::string_view key = {});

}  // namespace kerf
