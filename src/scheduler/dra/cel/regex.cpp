#include "scheduler/dra/cel/regex.h"

#include <string>

#include <re2/re2.h>

#include "base/text.h"

namespace kerf::cel {
namespace {

constexpr std::int64_t kMaxRegexMemory = 256 << 10;
constexpr std::size_t kStepsPerPatternByte = 50;
constexpr std::size_t kStepsPerInstruction = 10;

// RE2 can match \B and \C inside a code point, and Go cannot.
bool has_bytewise_escape(std::string_view pattern) {
  for (std::size_t i = 0; i + 1 < pattern.size(); ++i) {
    if (pattern[i] != '\\') continue;
    ++i;
    if (pattern[i] == 'B' || pattern[i] == 'C') return true;
  }
  return false;
}

}  // namespace

Result<Regex> Regex::compile(std::string_view pattern, Budget& budget) {
  KERF_TRY(budget.spend((1 + pattern.size()) * kStepsPerPatternByte));
  if (has_bytewise_escape(pattern)) return unsupported("\\B or \\C in a regular expression");
  re2::RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(kMaxRegexMemory);
  Regex regex;
  regex.compiled_ = std::make_shared<const re2::RE2>(std::string(pattern), options);
  if (!regex.compiled_->ok()) {
    const std::string& why = regex.compiled_->error();
    return unsupported("the regular expression {}: {}", in_quotes(pattern),
                       printable(why.substr(0, why.find(':'))));
  }
  const auto instructions = static_cast<std::size_t>(regex.compiled_->ProgramSize());
  KERF_TRY(budget.spend(instructions * kStepsPerInstruction));
  return regex;
}

Result<bool> Regex::occurs_in(std::string_view text, Budget& budget) const {
  KERF_TRY(pay_for_scan(text.size(), budget));
  return re2::RE2::PartialMatch({text.data(), text.size()}, *compiled_);
}

Result<std::optional<Regex::Match>> Regex::find(std::string_view text, std::size_t from,
                                                Budget& budget) const {
  KERF_TRY(pay_for_scan(text.size() - from, budget));
  re2::StringPiece found;
  if (!compiled_->Match({text.data(), text.size()}, from, text.size(), re2::RE2::UNANCHORED, &found,
                        1)) {
    return std::nullopt;
  }
  return Match{static_cast<std::size_t>(found.data() - text.data()), found.size()};
}

Result<> Regex::pay_for_scan(std::size_t bytes, Budget& budget) const {
  const auto instructions = static_cast<std::size_t>(compiled_->ProgramSize());
  return budget.spend(1 + (1 + bytes) * instructions / kBytesPerStep);
}

}  // namespace kerf::cel
