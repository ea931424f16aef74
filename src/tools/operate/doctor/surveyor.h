#pragma once

#include <string>

#include "k8s/client/api_client.h"
#include "tools/operate/doctor/survey.h"

namespace kerf::doctor {

struct SurveyOptions {
  // Kerf's namespace. If it is empty, the survey uses the one where Kerf is found, or else
  // kerf-system.
  std::string name_space;
  std::string dry_run_namespace = "default";  // Where a GPU pod is created as a dry run.
};

// Reads everything that the checks need. It fails only if the API server does not answer the caller
// at all; any other error is stored in the Survey.
Result<Survey> survey_cluster(ApiClient& api, const SurveyOptions& options);

}  // namespace kerf::doctor
