#include "tools/operate/doctor/report.h"

#include <algorithm>

#include "base/text.h"

namespace kerf::doctor {
namespace {

std::string tally_of(const Findings& findings) {
  return fmt::format("{}, {} and {}.", count_of(count_with(findings, Status::kFailure), "failure"),
                     count_of(count_with(findings, Status::kWarning), "warning"),
                     count_of(count_with(findings, Status::kSkipped), "skipped check"));
}

}  // namespace

std::size_t count_with(const Findings& findings, Status status) {
  return static_cast<std::size_t>(std::ranges::count(findings, status, &Finding::status));
}

std::string findings_as_text(const Findings& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{:<8} {:<13} {}\n", name_of(finding.status), finding.check,
                        printable(finding.message));
    if (!finding.remedy.empty()) {
      text += fmt::format("{:>22} {}\n", "fix:", printable(finding.remedy));
    }
  }
  return text + '\n' + tally_of(findings) + '\n';
}

CommandOutput findings_as_output(const Findings& findings) {
  CommandOutput output{.kind = "doctor",
                       .summary = {tally_of(findings)},
                       .figures = {{"failures", count_with(findings, Status::kFailure)},
                                   {"warnings", count_with(findings, Status::kWarning)},
                                   {"skipped", count_with(findings, Status::kSkipped)}}};
  CommandOutput::Table& table =
      output.add_table("findings", "Findings", {"check", "status", "message", "remedy"});
  for (const Finding& finding : findings) {
    table.rows.push_back({finding.check, std::string(name_of(finding.status)), finding.message,
                          finding.remedy.empty() ? Cell() : Cell(finding.remedy)});
  }
  return output;
}

}  // namespace kerf::doctor
