#include "model/gpu_name.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {
namespace {

constexpr std::array<std::string_view, 12> kFillerWords = {
    "nvidia", "geforce", "tesla", "gpu",      "generation", "edition",
    "with",   "design",  "amd",   "instinct", "radeon",     "oam"};

struct SizedProduct {
  std::string_view name;
  int first_gib = 0;
  int other_gib = 0;
};

constexpr std::array kSizedProducts = {
    SizedProduct{"1050", 2, 3},     SizedProduct{"1060", 6, 3},
    SizedProduct{"1060", 6, 5},     SizedProduct{"2060", 6, 12},
    SizedProduct{"3050", 8, 6},     SizedProduct{"3060", 12, 8},
    SizedProduct{"3080", 10, 12},   SizedProduct{"3080-laptop", 8, 16},
    SizedProduct{"4060-ti", 8, 16}, SizedProduct{"5060-ti", 8, 16},
};

bool is_number(std::string_view word) {
  return !word.empty() && std::ranges::all_of(word, absl::ascii_isdigit);
}

// Whether the number is that of a GeForce even without the brand: 3070 is, but 4000 and 5880 are
// not.
bool is_consumer_number(std::string_view word) {
  return word.size() == 4 && is_number(word) && word[1] == '0' && word[2] >= '5';
}

std::vector<std::string> significant_words(std::string_view product) {
  std::string spaced(product);
  for (char& c : spaced) {
    const auto byte = static_cast<unsigned char>(c);
    c = absl::ascii_isalnum(byte) ? absl::ascii_tolower(byte) : ' ';
  }
  std::vector<std::string> words;
  for (const std::string& word : split_list(spaced, ' ')) {
    if (word.ends_with("ti") && is_number(word.substr(0, word.size() - 2))) {
      words.insert(words.end(), {word.substr(0, word.size() - 2), "ti"});
    } else if (!contains(kFillerWords, word)) {
      words.push_back(word);
    }
  }
  const bool geforce = spaced.find("geforce") != std::string::npos;
  if (words.size() > 1 && (words[0] == "rtx" || words[0] == "gtx") &&
      (geforce ? is_number(words[1]) : is_consumer_number(words[1]))) {
    words.erase(words.begin());
  }
  // The driver tells these laptop parts from the desktop's "SUPER" by letter case alone.
  if (product.ends_with("2070 Super") || product.ends_with("2080 Super")) {
    words.emplace_back("laptop");
  }
  return words;
}

std::string size_suffix(std::string_view name, Bytes memory) {
  // The driver and ECC reserve some memory, so a GPU reports a little less than its nominal size.
  const auto distance = [memory](int gib) {
    return std::abs((kGibibyte * gib * 97 - memory * 100).count());
  };
  int nearest = 0;
  for (const SizedProduct& product : kSizedProducts) {
    if (product.name != name || memory == Bytes()) continue;
    if (distance(product.other_gib) < distance(nearest > 0 ? nearest : product.first_gib)) {
      nearest = product.other_gib;
    }
  }
  return nearest > 0 ? fmt::format("-{}gb", nearest) : "";
}

}  // namespace

std::string model_name(std::string_view product, Bytes memory) {
  const std::string name = absl::StrJoin(significant_words(product), "-");
  if (name.empty()) return "unknown";
  return shortened(name + size_suffix(name, memory), kMaxModelNameBytes);
}

std::string model_name(const Gpu& gpu) {
  return model_name(gpu.product, gpu.total_memory()) +
         (gpu.mig_profile.empty() ? "" : "-mig-" + gpu.mig_profile);
}

std::string product_of_partition(const std::string& product, std::string_view modes) {
  if (modes.empty() || modes.starts_with("spx")) return product;
  return product + ' ' + absl::AsciiStrToUpper(std::string(modes.substr(0, 3)));
}

std::string shortened(std::string name, std::size_t most) {
  if (name.size() <= most) return name;
  std::uint32_t hash = 2166136261;  // FNV-1a.
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 16777619;
  return fmt::format("{}-{:08x}", name.substr(0, most - 9), hash);
}

}  // namespace kerf
