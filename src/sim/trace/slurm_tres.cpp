#include "sim/trace/slurm_tres.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "base/decimal.h"
#include "base/text.h"
#include "model/limits.h"

namespace kerf {
namespace {

// Slurm's suffixes are powers of 1,024, for counts too. The result is multiplied by 2^`twos`.
std::optional<std::int64_t> parse_tres_amount(std::string_view text, int twos, std::int64_t most) {
  const std::size_t suffix =
      text.empty() ? std::string_view::npos : std::string_view("KMGTP").find(text.back());
  if (suffix != std::string_view::npos) {
    text.remove_suffix(1);
    twos = 10 * static_cast<int>(suffix + 1);
  }
  const auto number = Decimal::parse(text);
  const auto whole = number && !number->is_negative() ? number->scaled(0, twos) : std::nullopt;
  return whole && whole->magnitude <= most ? std::optional(whole->magnitude) : std::nullopt;
}

}  // namespace

Result<SlurmTres> parse_slurm_tres(std::string_view text) {
  SlurmTres tres;
  std::int64_t typed_gpus = 0;
  for (const std::string& entry : split_list(text, ',')) {
    const std::size_t equals = entry.find('=');
    if (equals == std::string::npos) return bad_input("has {}, not NAME=AMOUNT.", in_quotes(entry));
    const std::string name = entry.substr(0, equals);
    const auto amount = [&](std::int64_t most, int twos = 0) -> Result<std::int64_t> {
      if (const auto value =
              parse_tres_amount(std::string_view(entry).substr(equals + 1), twos, most)) {
        return *value;
      }
      return bad_input("has {}, whose amount is no number or is too large.", in_quotes(entry));
    };
    if (name == "cpu") tres.cpu = MilliCpu(1000 * KERF_TRY(amount(kMaxCpu.count() / 1000)));
    if (name == "mem") tres.memory = Bytes(KERF_TRY(amount(kMaxMemory.count(), 20)));
    if (name == "node") tres.nodes = static_cast<int>(KERF_TRY(amount(kMaxNodes)));
    if (name == "gres/gpu") tres.gpus = static_cast<int>(KERF_TRY(amount(kMaxGpusPerPod)));
    tres.has_gpu_shares |= name.starts_with("gres/shard") || name.starts_with("gres/mps");
    if (name.starts_with("gres/gpu:")) typed_gpus += KERF_TRY(amount(kMaxGpusPerPod - typed_gpus));
  }
  // A cluster may account for GPUs by their types, in all, or in both ways.
  tres.gpus = std::max(tres.gpus, static_cast<int>(typed_gpus));
  tres.has_gpu_types = typed_gpus > 0;
  return tres;
}

}  // namespace kerf
