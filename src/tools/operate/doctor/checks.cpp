#include "tools/operate/doctor/checks.h"

#include <array>

namespace kerf::doctor {

Findings diagnose(const Survey& survey) {
  struct Check {
    const char* name;  // Appears in the output, and programs rely on it.
    Findings (*run)(const Survey&);
  };
  constexpr std::array kChecks = {Check{"version", check_version},
                                  Check{"install", check_installation},
                                  Check{"platform", check_platform},
                                  Check{"pod-security", check_pod_security},
                                  Check{"rights", check_rights},
                                  Check{"crds", check_crds},
                                  Check{"scheduler", check_scheduler},
                                  Check{"webhook", check_webhook},
                                  Check{"agent", check_agent},
                                  Check{"rivals", check_other_drivers},
                                  Check{"runtime", check_runtime},
                                  Check{"gpu-operator", check_gpu_operator},
                                  Check{"enforcement", check_enforcement}};
  Findings all;
  for (const Check& check : kChecks) {
    for (Finding& finding : check.run(survey)) {
      finding.check = check.name;
      all.push_back(std::move(finding));
    }
  }
  return all;
}

}  // namespace kerf::doctor
