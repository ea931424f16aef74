#pragma once

#include "tools/operate/doctor/finding.h"
#include "tools/operate/doctor/survey.h"

// The checks of `kerf doctor`. Each is a pure function of the Survey. A check that does not apply
// returns no finding; for example, the scheduler is not checked before Kerf is installed.
namespace kerf::doctor {

// Runs all the checks below, in order, and labels each finding with the name of its check.
Findings diagnose(const Survey& survey);

// Whether the cluster can run Kerf. These are defined in cluster_checks.cpp.
Findings check_version(const Survey& survey);
Findings check_installation(const Survey& survey);
Findings check_platform(const Survey& survey);
Findings check_pod_security(const Survey& survey);
Findings check_rights(const Survey& survey);
Findings check_crds(const Survey& survey);

// Whether Kerf's own programs work. These are defined in component_checks.cpp.
Findings check_scheduler(const Survey& survey);
Findings check_webhook(const Survey& survey);
Findings check_agent(const Survey& survey);

// Whether the rest of the GPU software suits the agent. These are defined in gpu_stack_checks.cpp.
Findings check_other_drivers(const Survey& survey);
Findings check_runtime(const Survey& survey);
Findings check_gpu_operator(const Survey& survey);
Findings check_enforcement(const Survey& survey);

}  // namespace kerf::doctor
