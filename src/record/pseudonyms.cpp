#include "record/pseudonyms.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {
namespace {

// Small numbers stay for the operators Gt and Lt, and single letters tell PodGroups' systems apart.
bool gives_nothing_away(std::string_view word) {
  return word.size() < 2 || (word.size() < 7 && parse_unsigned(word)) || word == "true" ||
         word == "false" || word == "default" || word == "metadata.name";
}

bool is_well_known(std::string_view text) {
  constexpr std::array kPrefixes = {
      "kubernetes.io/", "node.kubernetes.io/", "topology.kubernetes.io/",
      "nvidia.com/",    "kerf.dev/",           "index:"};
  return std::ranges::any_of(kPrefixes, [text](const char* one) { return text.starts_with(one); });
}

}  // namespace

bool Pseudonyms::is_plain(std::string_view field) {
  // What selectors say and what they read stays too, since they are programs.
  constexpr std::array<std::string_view, 22> kFields = {
      "access_modes", "attribute",   "attributes", "banned_products", "capacity",
      "consumes",     "counted",     "counters",   "device_driver",   "effect",
      "kind",         "mig_profile", "models",     "policy_name",     "pool",
      "pools",        "product",     "products",   "protocol",        "resource",
      "selectors",    "share"};
  return std::ranges::binary_search(kFields, field);
}

std::string Pseudonyms::replace(std::string_view field, std::string_view text) {
  if (field == "problem") return "Its message was left out.";
  if (is_well_known(text)) return std::string(text);
  std::string result;
  // Names are joined as "namespace/name" and "name@more".
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("/@", start), text.size());
    const std::string word(text.substr(start, end - start));
    result += gives_nothing_away(word) ? word : words_[word];
    result += text.substr(end, 1);
    start = end + 1;
  }
  return result;
}

void Pseudonyms::settle() {
  const std::size_t digits = std::to_string(words_.size()).size();
  std::size_t number = 0;
  for (auto& [word, pseudonym] : words_) pseudonym = fmt::format("n{:0{}}", ++number, digits);
}

}  // namespace kerf
