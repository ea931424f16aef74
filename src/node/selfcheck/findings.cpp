#include "node/selfcheck/findings.h"

#include <array>

#include <nlohmann/json.hpp>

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
  nlohmann::ordered_json root = {{"version", 1}};
  for (const Finding& one : findings) {
    root["checks"].push_back(
        {{"check", one.subject}, {"result", verdict_of(one)}, {"detail", one.detail}});
  }
  return root.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n';
}

std::string findings_table(const std::vector<Finding>& findings) {
  std::vector<TableRow> rows = {{"CHECK", "RESULT", "DETAIL"}};
  for (const Finding& one : findings) {
    rows.push_back({one.subject, verdict_of(one), printable(one.detail)});
  }
  return align_table(rows, 3);
}

}  // namespace kerf
