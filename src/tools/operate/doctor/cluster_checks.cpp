// The checks of whether the cluster can run Kerf at all.

#include "tools/operate/doctor/checks.h"

namespace kerf::doctor {

Findings check_version(const Survey& survey) {
  constexpr Version kOldest{1, 32};
  if (survey.version < kOldest) {
    return {{Status::kFailure, fmt::format("Kubernetes {} is too old.", survey.version_text),
             fmt::format("Upgrade the cluster to {}.{} or later.", kOldest.major, kOldest.minor)}};
  }
  return {
      {Status::kOk,
       fmt::format("Kubernetes {} is supported{}.", survey.version_text,
                   survey.serves_claims ? "" : ", but ResourceClaims need resource.k8s.io/v1")}};
}

Findings check_installation(const Survey& survey) {
  if (!survey.installation) {
    // This is a failure and not a skipped check: most other checks depend on it, and a doctor that
    // has seen nothing must not report a healthy cluster.
    Finding finding = skipped("whether Kerf is installed", survey.installation.error());
    finding.status = Status::kFailure;
    return {finding};
  }
  return {{Status::kOk, fmt::format("Kerf is {}installed in the namespace {}.",
                                    survey.is_installed() ? "" : "not yet ", survey.name_space)}};
}

Findings check_platform(const Survey& survey) {
  const auto advise = [&survey](const char* name, const char* need,
                                const char* remedy) -> Findings {
    // Once Kerf is installed, the other checks find any problem that the platform causes.
    if (survey.is_installed()) return {{Status::kOk, fmt::format("This is {}.", name)}};
    return {{Status::kWarning, fmt::format("This is {}, {}.", name, need), remedy}};
  };
  switch (survey.platform) {
    case Platform::kGke:
      return advise("GKE", "which admits critical pods only under a quota",
                    "Install with --set platform=gke, and in a private cluster also with --set "
                    "webhook.port=10250.");
    case Platform::kEks:
      return advise("EKS", "whose API server cannot reach pods on an overlay network",
                    "Install with --set platform=eks, and unless the pods use the VPC CNI also "
                    "with --set webhook.hostNetwork=true.");
    case Platform::kAks:
      return advise("AKS", "whose GPU nodes have a label of their own",
                    "Install with --set platform=aks.");
    case Platform::kOpenShift:
      return advise("OpenShift", "which refuses fixed user ids and privileged pods",
                    "Install with --set platform=openshift.");
    case Platform::kOther:
      break;
  }
  return {};
}

Findings check_pod_security(const Survey& survey) {
  // Only the agent is privileged.
  if (survey.is_agent_off()) return {};
  if (!survey.namespace_labels) return {skipped("the namespace", survey.namespace_labels.error())};
  constexpr std::string_view kLabel = "pod-security.kubernetes.io/enforce";
  const std::string* level = survey.namespace_labels->find(kLabel);
  if (level == nullptr || *level == "privileged") {
    return {{Status::kOk, fmt::format("No label of {} forbids the agent's privileged pods.",
                                      survey.name_space)}};
  }
  return {{Status::kFailure,
           fmt::format("The namespace {} enforces the level {}, which forbids the agent's pods.",
                       survey.name_space, *level),
           fmt::format("kubectl label --overwrite namespace {} {}=privileged", survey.name_space,
                       kLabel)}};
}

Findings check_rights(const Survey& survey) {
  if (!survey.is_installed()) {
    if (!survey.missing_installer_rights) {
      return {skipped("your rights", survey.missing_installer_rights.error())};
    }
    if (survey.missing_installer_rights->empty()) {
      return {{Status::kOk, "You may install the chart."}};
    }
    return {{Status::kFailure,
             fmt::format("To install the chart, you lack: {}.",
                         some_of(*survey.missing_installer_rights, 20)),
             "Install it as a cluster administrator."}};
  }
  if (!survey.missing_account_rights) {
    return {skipped("the service accounts' rights", survey.missing_account_rights.error())};
  }
  Findings findings;
  for (const auto& [account, missing] : *survey.missing_account_rights) {
    if (missing.empty()) continue;
    findings.push_back(
        {Status::kFailure,
         fmt::format("The service account {} lacks: {}.", account, some_of(missing, 20)),
         "Run helm upgrade with the chart of this version of Kerf, which restores its roles."});
  }
  if (findings.empty()) return {{Status::kOk, "The service accounts have the rights they need."}};
  return findings;
}

Findings check_crds(const Survey& survey) {
  if (!survey.is_installed()) return {};
  if (!survey.kerf_kinds) return {skipped("Kerf's CRDs", survey.kerf_kinds.error())};
  std::vector<std::string> missing;
  for (const char* kind : {"colocationprofiles", "maintenancewindows", "migrations", "nodegroups",
                           "nodeusages", "queues", "reservations", "topologies"}) {
    if (!survey.kerf_kinds->contains(kind)) missing.emplace_back(kind);
  }
  if (missing.empty()) return {{Status::kOk, "All of Kerf's CRDs are installed."}};
  return {{Status::kFailure,
           fmt::format("These CRDs of kerf.dev are missing: {}.", some_of(missing)),
           "kerf crds | kubectl apply -f -"}};
}

}  // namespace kerf::doctor
