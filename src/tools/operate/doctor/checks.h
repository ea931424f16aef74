#pragma once

#include "tools/operate/doctor/finding.h"
#include "tools/operate/doctor/survey.h"

// The checks of `kerf doctor`. Each is a pure function of the survey, and returns no finding if it
// does not apply, as the scheduler's does not before the install.
namespace kerf::doctor {

// Runs all of those below, in their order.
Findings diagnose(const Survey& survey);

// In cluster_checks.cpp.
Findings check_version(const Survey& survey);
Findings check_installation(const Survey& survey);
Findings check_platform(const Survey& survey);
Findings check_pod_security(const Survey& survey);
Findings check_rights(const Survey& survey);
Findings check_crds(const Survey& survey);

// In component_checks.cpp.
Findings check_scheduler(const Survey& survey);
Findings check_webhook(const Survey& survey);
Findings check_agent(const Survey& survey);

// In gpu_stack_checks.cpp.
Findings check_other_drivers(const Survey& survey);
Findings check_runtime(const Survey& survey);
Findings check_gpu_operator(const Survey& survey);
Findings check_enforcement(const Survey& survey);

}  // namespace kerf::doctor
