#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"

// Reads the small text files of sysfs.
namespace kerf::sysfs {

// The names in a folder, sorted. Empty if it cannot be read.
std::vector<std::string> names_in(const std::string& folder);
// The numbers N of the entries that are called `prefix` followed by N, ascending.
std::vector<int> numbered_in(const std::string& folder, std::string_view prefix = "");

// The file's text without the space around it. Empty if it cannot be read.
std::string text_of(const std::string& file);
std::optional<std::uint64_t> number_in(const std::string& file);

// A file with a name and a number on each line, as in the KFD topology.
class Properties {
 public:
  // Fails with the file and the line if a line has another form.
  static Result<Properties> read(const std::string& file);

  // Fails with the file and the name if the property is missing.
  Result<std::uint64_t> required(const std::string& name) const;
  // Zero if the property is missing.
  std::uint64_t operator[](const std::string& name) const { return required(name).value_or(0); }

 private:
  std::string file_;
  std::map<std::string, std::uint64_t> values_;
};

}  // namespace kerf::sysfs
