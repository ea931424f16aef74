#include "node/gpu/amd/sysfs.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/str_split.h>

#include "base/file.h"
#include "base/text.h"

namespace kerf::sysfs {

std::vector<std::string> names_in(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<int> numbered_in(const std::string& folder, std::string_view prefix) {
  std::vector<int> numbers;
  for (const std::string& name : names_in(folder)) {
    if (!name.starts_with(prefix)) continue;
    const auto number = parse_unsigned(name.substr(prefix.size()));
    if (number && *number < (1 << 20)) numbers.push_back(static_cast<int>(*number));
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::string text_of(const std::string& file) {
  return std::string(trimmed(read_text_file(file).value_or("")));
}

std::optional<std::uint64_t> number_in(const std::string& file) {
  return parse_unsigned(text_of(file));
}

Result<Properties> Properties::read(const std::string& file) {
  const std::string text = KERF_TRY(read_text_file(file));
  Properties properties;
  properties.file_ = file;
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::vector<std::string> words = split_list(lines[i], ' ');
    if (words.empty()) continue;
    const auto value = words.size() == 2 ? parse_unsigned(words[1]) : std::nullopt;
    if (!value) {
      return failed("{}:{}: {} is not a name and a number", file, i + 1, in_quotes(lines[i]));
    }
    properties.values_[words[0]] = *value;
  }
  return properties;
}

Result<std::uint64_t> Properties::required(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return failed("{}: {} is missing", file_, name);
  return found->second;
}

}  // namespace kerf::sysfs
