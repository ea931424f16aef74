#include "base/file.h"
#include "base/text.h"
#include "kerf/cluster_flags.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "tools/operate/doctor/checks.h"
#include "tools/operate/doctor/report.h"
#include "tools/operate/doctor/surveyor.h"

namespace kerf {
namespace {

class Doctor final : public Command {
 public:
  void declare(Flags& flags) override {
    cluster_.declare(flags);
    flags.text("-n,--namespace", "NAME", options_.name_space,
               "The namespace that Kerf is installed in. By default, the one where Kerf is found, "
               "or else kerf-system.");
    flags.text("--trial-namespace", "NAME", options_.dry_run_namespace,
               "The namespace in which to test the webhook, by creating a GPU pod as a dry run.");
    declare_output_flag(flags, output_);
    flags.example("Check the cluster, before or after `helm install`.", "kerf doctor");
    flags.example("Test the webhook in a team's namespace.",
                  "kerf doctor --trial-namespace team-a");
    flags.example("List only the problems.",
                  "kerf doctor -o json | jq '.findings[] | select(.status != \"ok\")'");
  }

  Result<> run() override {
    ApiClient api(KERF_TRY(cluster_.access()));
    const doctor::Findings findings = diagnose(KERF_TRY(survey_cluster(api, options_)));
    KERF_TRY(write_to_stdout(format(findings)));
    const std::size_t failures = count_with(findings, doctor::Status::kFailure);
    if (failures > 0) return failed("the doctor found {}.", count_of(failures, "failure"));
    return {};
  }

 private:
  std::string format(const doctor::Findings& findings) const {
    if (output_ == "json") return output_as_json(findings_as_output(findings));
    if (output_ == "csv") return output_as_csv(findings_as_output(findings));
    return findings_as_text(findings);
  }

  ClusterFlags cluster_;
  doctor::SurveyOptions options_;
  std::string output_ = "table";
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<Doctor>(); }

}  // namespace kerf
