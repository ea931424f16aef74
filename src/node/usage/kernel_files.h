#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kerf {

// Reads up to 8 KiB of a file in /proc or /sys. Returns "" if the file cannot be read, as when its
// cgroup has just been removed.
std::string read_kernel_file(const std::string& path);
// Writes to an existing file in /proc or /sys, and returns whether the kernel accepted the text.
bool write_kernel_file(const std::string& path, const std::string& text);

// Parses the number after `key` on the first line that starts with `key`. With no key, parses the
// number at the start of the text.
std::optional<std::int64_t> number_after(std::string_view text, std::string_view key = {});

}  // namespace kerf
