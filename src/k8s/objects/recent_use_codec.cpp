#include "k8s/objects/recent_use_codec.h"

#include <fmt/format.h>

#include "base/json_output.h"
#include "k8s/json/json.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxUseBytes = 512 << 10;  // A ConfigMap holds 1 MiB.

}  // namespace

std::string encode_recent_use(const RecentUse& use) {
  std::string lines;  // The stored format has one queue on each line.
  for (const auto& [name, amount] : use) {
    if (lines.size() > kMaxUseBytes) break;
    lines += fmt::format("{}\n{}:{}", lines.empty() ? "" : ",", to_json_text(name), amount);
  }
  return R"({"version":1,"queues":{)" + lines + "}}\n";
}

Result<RecentUse> decode_recent_use(const std::string& text) {
  JsonDocument document;
  const auto root = document.parse(text);
  if (!root) return bad_input("line {}: {}", root.error().line, root.error().cause);
  if ((*root)["version"].text() != "1") (*root)["version"].reject("should be 1.");
  RecentUse use;
  for (const auto& [name, amount] : (*root)["queues"].fields()) {
    use[std::string(name)] = amount.integer(0, 1LL << 50);
  }
  if (const auto problem = root->take_problem()) return bad_input("{}", problem->message);
  return use;
}

}  // namespace kerf
