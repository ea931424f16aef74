#include "k8s/workloads/kinds/workload_kinds.h"

#include <utility>

#include "base/containers.h"
#include "k8s/dialects/gang_codec.h"
#include "k8s/json/document_file.h"
#include "k8s/workloads/kinds/configured.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxConfiguredKinds = 64;

}  // namespace

int read_pod_count(const Json& value, int if_absent) {
  return value.exists() ? static_cast<int>(value.integer(0, kMaxGangSize)) : if_absent;
}

const WorkloadKinds& WorkloadKinds::built_in() {
  static const WorkloadKinds kinds = [] {
    WorkloadKinds all;
    for (const auto some : {batch_kinds, apps_kinds, jobset_kinds, kubeflow_kinds, ray_kinds,
                            leaderworkerset_kinds, spark_kinds, grove_kinds, volcano_job_kinds}) {
      append(all.kinds_, some());
    }
    all.kinds_.push_back(
        {"argoproj.io/v1alpha1", "Workflow", "workflows", {}, "", true, true, true});
    return all;
  }();
  return kinds;
}

Result<WorkloadKinds> WorkloadKinds::parse(std::string_view text, std::string file_name) {
  const DocumentFile file = KERF_TRY(DocumentFile::parse(text, std::move(file_name)));
  if (file.documents().size() != 1) return bad_input("{}:1: expected one document.", file.name());
  const Json root = file.documents().front();
  root.reject_keys_other_than({"version", "kinds"});
  if (root["version"].text() != "1") root["version"].reject("should be 1.");
  const std::vector<Json> entries = root["kinds"].items();
  if (entries.size() > kMaxConfiguredKinds) {
    root["kinds"].reject(fmt::format("has more than the limit of {}.", kMaxConfiguredKinds));
  }
  KERF_TRY(file.check(root));
  WorkloadKinds kinds = built_in();
  for (const Json& entry : entries) {
    WorkloadKind kind = read_configured_kind(entry);
    if (kinds.find(kind.api_version, kind.kind) != nullptr) {
      entry["kind"].reject_value("which is built in or listed twice.");
    }
    KERF_TRY(file.check(root));
    kinds.kinds_.push_back(std::move(kind));
  }
  return kinds;
}

const WorkloadKind* WorkloadKinds::find(std::string_view api_version, std::string_view kind) const {
  const std::string_view group = api_version.substr(0, api_version.find('/'));
  const WorkloadKind* found = nullptr;
  for (const WorkloadKind& one : kinds_) {
    if (one.kind != kind) continue;
    if (one.api_version == api_version) return &one;
    if (one.group() == group) found = &one;
  }
  return found;
}

}  // namespace kerf
