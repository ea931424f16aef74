#include "tools/snapshot/pseudonyms.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "model/resource_claim.h"
#include "model/topology.h"

namespace kerf {
namespace {

// Whether a word may stay as it is. Small numbers must stay for the operators Gt and Lt, and a
// single letter in a PodGroup's name says which system it belongs to. A MIG profile is a part of
// a PlacementId.
bool is_harmless(std::string_view word) {
  const bool is_a_mig_profile = word.size() > 5 && word.substr(1, 2) == "g." &&
                                word.ends_with("gb") &&
                                parse_unsigned(word.substr(3, word.size() - 5));
  return is_a_mig_profile || word.size() < 2 || (word.size() < 7 && parse_unsigned(word)) ||
         word == "true" || word == "false" || word == "default" || word == "metadata.name";
}

bool is_device_uuid(std::string_view word) {
  return word.size() > 4 && (word.starts_with("GPU-") || word.starts_with("MIG-"));
}

bool is_well_known(std::string_view text) {
  constexpr std::array kPrefixes = {"kubernetes.io/",
                                    "node.kubernetes.io/",
                                    "topology.kubernetes.io/",
                                    "nvidia.com/",
                                    "amd.com/",
                                    "kerf.dev/",
                                    "index:"};
  const auto has_it = [text](const auto& labels) { return contains(labels, text); };
  return std::ranges::any_of(kPrefixes,
                             [text](const char* one) { return text.starts_with(one); }) ||
         std::ranges::any_of(well_known_networks(), has_it) || has_it(well_known_nvlink_labels()) ||
         tier_of_level(text) || text == kComputeDomainClass;
}

}  // namespace

bool Pseudonyms::is_public_field(std::string_view field) {
  // The list is sorted.
  constexpr std::array<std::string_view, 22> kFields = {
      "access_modes",  "attribute",     "banned_products", "capacity",    "consumes", "counted",
      "counters",      "device_driver", "effect",          "enforcement", "kind",     "mig_profile",
      "model_weights", "models",        "policy_name",     "pool",        "pools",    "product",
      "products",      "protocol",      "resource",        "share"};
  return std::ranges::binary_search(kFields, field);
}

bool Pseudonyms::is_selector_field(std::string_view field) {
  return field == "attributes" || field == "selectors";
}

std::string Pseudonyms::replace_words(std::string_view text, std::string_view separators,
                                      bool (*may_stay)(std::string_view word)) {
  std::string result;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    const std::string word(text.substr(start, end - start));
    result += may_stay(word) ? word : pseudonyms_by_word_[word];
    result += text.substr(end, 1);
    start = end + 1;
  }
  return result;
}

std::string Pseudonyms::replace_uuids(std::string_view text) {
  return replace_words(text, "'\"", [](std::string_view word) { return !is_device_uuid(word); });
}

std::string Pseudonyms::replace(std::string_view field, std::string_view text) {
  if (field == "problem") return "Its message was left out.";
  if (is_well_known(text)) return std::string(text);
  // A text may consist of several names, as in "namespace/name" and "name@suffix".
  return replace_words(text, "/@", is_harmless);
}

void Pseudonyms::assign_pseudonyms() {
  const std::size_t digits = std::to_string(pseudonyms_by_word_.size()).size();
  std::size_t number = 0;
  for (auto& [word, pseudonym] : pseudonyms_by_word_) {
    pseudonym = fmt::format("n{:0{}}", ++number, digits);
  }
}

}  // namespace kerf
