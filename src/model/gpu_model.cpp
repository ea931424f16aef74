#include "model/gpu_model.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>

#include "base/containers.h"
#include "base/text.h"
#include "model/limits.h"

namespace kerf {
namespace {

constexpr std::array<std::string_view, 5> kBrands = {"nvidia", "geforce", "tesla", "amd",
                                                     "instinct"};
// The last four are the modes in which an AMD GPU is split into partitions.
constexpr std::array<std::string_view, 11> kMarksAnotherCard = {
    "ti", "super", "laptop", "ada", "pro", "d", "mig", "dpx", "tpx", "qpx", "cpx"};

std::vector<std::string> words_of(std::string_view name) {
  std::string spaced(name);
  for (char& c : spaced) {
    const auto byte = static_cast<unsigned char>(c);
    c = absl::ascii_ispunct(byte) ? ' ' : absl::ascii_tolower(byte);
  }
  std::vector<std::string> words = split_list(spaced, ' ');
  std::erase_if(words, [](const std::string& word) { return contains(kBrands, word); });
  return words;
}

}  // namespace

bool model_covers(std::string_view wanted, std::string_view product) {
  if (wanted == product) return true;
  const std::vector<std::string> wanted_words = words_of(wanted);
  std::size_t matched = 0;
  for (const std::string& word : words_of(product)) {
    if (matched < wanted_words.size() && word == wanted_words[matched]) {
      ++matched;
    } else if (contains(kMarksAnotherCard, word)) {
      return false;
    }
  }
  return matched > 0 && matched == wanted_words.size();
}

bool any_model_covers(std::span<const std::string> wanted, std::string_view product) {
  return wanted.empty() || std::ranges::any_of(wanted, [product](const std::string& model) {
           return model_covers(model, product);
         });
}

Result<std::vector<std::string>> parse_model_list(std::string_view text) {
  if (text.size() > kMaxModelsPerPod * kMaxNameBytes) {
    return bad_input("is over the limit of {} bytes.", kMaxModelsPerPod * kMaxNameBytes);
  }
  if (text.find_first_of(",;") != std::string_view::npos) {
    return bad_input("is {}, but models are separated by |.", in_quotes(text));
  }
  std::vector<std::string> models = split_list(text, '|');
  std::ranges::sort(models);
  models.erase(std::unique(models.begin(), models.end()), models.end());
  if (models.size() > kMaxModelsPerPod) {
    return bad_input("names {} models, but the limit is {}.", models.size(), kMaxModelsPerPod);
  }
  return models;
}

}  // namespace kerf
