#include "k8s/fields/unknown_keys.h"

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "k8s/fields/names.h"

namespace kerf {

std::vector<std::string> unknown_key_warnings(const Json& metadata) {
  constexpr std::size_t kMaxWarnings = 8;
  std::vector<std::string> warnings;
  for (const std::string_view map : {"labels", "annotations"}) {
    for (const auto& [key, value] : metadata[map].fields()) {
      if (!key.starts_with("kerf.dev/") || contains(names::kPodKeys, key) ||
          warnings.size() >= kMaxWarnings) {
        continue;
      }
      warnings.push_back(
          fmt::format("Kerf does not know the key {}. Is it misspelt?", in_quotes(key)));
    }
  }
  return warnings;
}

}  // namespace kerf
