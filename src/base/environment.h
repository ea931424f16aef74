#pragma once

#include <cstdlib>
#include <string>

namespace kerf {

// Returns the value of an environment variable, or "" if it is not set.
inline std::string environment(const std::string& name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): Kerf never modifies its environment.
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

}  // namespace kerf
