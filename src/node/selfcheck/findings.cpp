#include "node/selfcheck/findings.h"

#include <array>

#include "base/json_output.h"
#include "base/text.h"
#include "base/text_table.h"

namespace kerf {
namespace {

std::string verdict_text(const Finding& finding) {
  constexpr std::array kWords = {"passed", "failed", "not tried"};
  return kWords.at(static_cast<std::size_t>(finding.verdict));
}

}  // namespace

std::string findings_json(const std::vector<Finding>& findings) {
  JsonValue root = {{"version", 1}};
  for (const Finding& finding : findings) {
    root["checks"].push_back({{"check", finding.subject},
                              {"result", verdict_text(finding)},
                              {"detail", finding.detail}});
  }
  return to_json_text(root, 2) + '\n';
}

std::string findings_table(const std::vector<Finding>& findings) {
  std::vector<TableRow> rows = {{"CHECK", "RESULT", "DETAIL"}};
  for (const Finding& finding : findings) {
    rows.push_back({finding.subject, verdict_text(finding), printable(finding.detail)});
  }
  return align_table(rows, 3);
}

}  // namespace kerf
