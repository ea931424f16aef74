#include "node/selfcheck/findings.h"

#include <array>

#include "base/json_output.h"
#include "base/text.h"
#include "base/text_table.h"

namespace kerf {
namespace {

std::string verdict_of(const Finding& finding) {
  constexpr std::array kWords = {"passed", "failed", "not tried"};
  return kWords.at(static_cast<std::size_t>(finding.verdict));
}

}  // namespace

std::string findings_json(const std::vector<Finding>& findings) {
  JsonValue root = {{"version", 1}};
  for (const Finding& one : findings) {
    root["checks"].push_back(
        {{"check", one.subject}, {"result", verdict_of(one)}, {"detail", one.detail}});
  }
  return to_json_text(root, 2) + '\n';
}

std::string findings_table(const std::vector<Finding>& findings) {
  std::vector<TableRow> rows = {{"CHECK", "RESULT", "DETAIL"}};
  for (const Finding& one : findings) {
    rows.push_back({one.subject, verdict_of(one), printable(one.detail)});
  }
  return align_table(rows, 3);
}

}  // namespace kerf
