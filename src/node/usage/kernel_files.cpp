#include "node/usage/kernel_files.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>

#include <fcntl.h>
#include <unistd.h>

namespace kerf {

std::string read_kernel_file(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return "";
  // One read returns all that is needed from any of these files.
  std::array<char, 8192> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t size = read(descriptor, buffer.data(), buffer.size());
  close(descriptor);
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

bool write_kernel_file(const std::string& path, const std::string& text) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool is_written = write(descriptor, text.data(), text.size()) == std::ssize(text);
  close(descriptor);
  return is_written;
}

std::optional<std::int64_t> number_after(std::string_view text, std::string_view key) {
  while (!text.starts_with(key)) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    text.remove_prefix(end + 1);
  }
  text.remove_prefix(std::min(text.find_first_not_of(' ', key.size()), text.size()));
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) {
    return std::nullopt;
  }
  return number;
}

}  // namespace kerf
