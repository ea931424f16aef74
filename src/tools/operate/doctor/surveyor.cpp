#include "tools/operate/doctor/surveyor.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>

#include "k8s/fields/selector_codec.h"
#include "tools/operate/doctor/cluster_reader.h"
#include "tools/operate/doctor/survey_codec.h"

namespace kerf::doctor {
namespace {

struct ChartPart {
  const char* component;  // The value of its label app.kubernetes.io/component.
  const char* resource;
  std::optional<Component> Installation::* member;
  std::vector<Right> (*rights)(const Component&, const std::string&);
};

constexpr std::array kChartParts = {
    ChartPart{"scheduler", "deployments", &Installation::scheduler, rights_of_scheduler},
    ChartPart{"webhook", "deployments", &Installation::webhook, rights_of_webhook},
    ChartPart{"agent", "daemonsets", &Installation::agent, rights_of_agent}};

std::string selector_of(std::string_view component) {
  return "labelSelector=" +
         url_escape(
             fmt::format("app.kubernetes.io/name=kerf,app.kubernetes.io/component={}", component));
}

class Surveyor {
 public:
  Surveyor(ApiClient& api, const SurveyOptions& options) : reader_(api), options_(&options) {}

  Result<Survey> run() && {
    KERF_TRY(read_version());
    survey_.name_space = find_namespace();
    survey_.namespace_labels = read_namespace_labels();
    survey_.installation = read_installation();
    survey_.kerf_kinds = read_kerf_kinds();
    if (survey_.is_installed()) {
      survey_.missing_account_rights = review_accounts();
    } else {
      survey_.missing_installer_rights =
          reader_.missing_among(rights_to_install(survey_.name_space));
    }
    if (const Component* scheduler = survey_.find(&Installation::scheduler)) {
      survey_.leader =
          reader_.observe_leader(scheduler->flag("--lease-namespace").value_or(survey_.name_space),
                                 scheduler->flag("--lease-name").value_or("kerf-scheduler"));
    }
    if (survey_.find(&Installation::webhook) != nullptr) {
      survey_.webhook_dry_run = reader_.try_webhook(options_->dry_run_namespace);
    }
    survey_.gpu_nodes = read_gpu_nodes();
    survey_.other_drivers = find_other_drivers();
    survey_.runtime_classes = read_runtime_classes();
    survey_.gpu_operator = read_gpu_operator();
    return std::move(survey_);
  }

 private:
  Result<> read_version() {
    KERF_TRY(reader_.get("/version", [this](const Json& version) {
      survey_.version_text = version["gitVersion"].text();
    }));
    if (survey_.version_text.empty()) return failed("the server is not a Kubernetes API server");
    survey_.version = parse_version(survey_.version_text);
    if (absl::StrContains(survey_.version_text, "-gke.")) survey_.platform = Platform::kGke;
    if (absl::StrContains(survey_.version_text, "-eks-")) survey_.platform = Platform::kEks;
    return reader_.get("/apis", [this](const Json& list) {
      for (const Json& group : list["groups"].items()) {
        if (group["name"].text() == "security.openshift.io") {
          survey_.platform = Platform::kOpenShift;
        }
        for (const Json& version : group["versions"].items()) {
          survey_.serves_claims |= version["groupVersion"].text() == "resource.k8s.io/v1";
        }
      }
    });
  }

  std::string find_namespace() {
    if (!options_->name_space.empty()) return options_->name_space;
    std::string found = "kerf-system";
    const Result<> searched =
        reader_.list("/apis/apps/v1/deployments", selector_of("scheduler"),
                     [&found](const Json& one) { found = namespace_of(one); });
    return searched ? found : "kerf-system";
  }

  Result<Labels> read_namespace_labels() {
    Labels labels;
    KERF_TRY(
        reader_.get("/api/v1/namespaces/" + url_escape(survey_.name_space),
                    [&](const Json& one) { labels = decode_labels(one["metadata"]["labels"]); }));
    return labels;
  }

  Result<Installation> read_installation() {
    Installation installation;
    for (const ChartPart& part : kChartParts) {
      std::optional<Component>& component = installation.*part.member;
      KERF_TRY(
          reader_.list(path_in_namespace(survey_.name_space, part.resource, "", "apis/apps/v1"),
                       selector_of(part.component),
                       [&](const Json& workload) { component = decode_component(workload); }));
      if (!component) continue;
      component->pods = read_pods(part);
      component->creation_error = read_creation_error(part).value_or("");
    }
    if (installation.agent) {
      const auto by_flag = installation.agent->flag("--device-list-strategy");
      installation.list_strategies = by_flag ? *by_flag : read_list_strategies().value_or("envvar");
    }
    return installation;
  }

  Result<std::vector<PodState>> read_pods(const ChartPart& part) {
    std::vector<PodState> pods;
    KERF_TRY(reader_.list(path_in_namespace(survey_.name_space, "pods"),
                          selector_of(part.component), [&pods](const Json& pod) {
                            const std::string phase = pod["status"]["phase"].text();
                            const bool is_over = phase == "Failed" || phase == "Succeeded" ||
                                                 pod["metadata"]["deletionTimestamp"].exists();
                            if (!is_over) pods.push_back(decode_pod_state(pod));
                          }));
    return pods;
  }

  // A FailedCreate event is where a refusal by Pod Security, a quota or a security context
  // constraint shows up.
  Result<std::string> read_creation_error(const ChartPart& part) {
    const std::string owner = fmt::format("kerf-{}", part.component);
    std::pair<std::string, std::string> latest;  // The latest event's time and message.
    KERF_TRY(reader_.list(
        path_in_namespace(survey_.name_space, "events"),
        "fieldSelector=" + url_escape("reason=FailedCreate"), [&](const Json& event) {
          if (!event["involvedObject"]["name"].text().starts_with(owner)) return;
          latest = std::max(latest, {event["lastTimestamp"].text(), event["message"].text()});
        }));
    return latest.second;
  }

  Result<std::string> read_list_strategies() {
    std::string config;
    KERF_TRY(
        reader_.get(path_in_namespace(survey_.name_space, "configmaps", "kerf-agent"),
                    [&config](const Json& map) { config = map["data"]["config.yaml"].text(); }));
    return decode_list_strategies(config).value_or("envvar");
  }

  Result<std::set<std::string>> read_kerf_kinds() {
    std::set<std::string> kinds;
    KERF_TRY(reader_.get("/apis/kerf.dev/v1alpha1", [&kinds](const Json& list) {
      for (const Json& resource : list["resources"].items()) kinds.insert(resource["name"].text());
    }));
    return kinds;
  }

  Result<std::map<std::string, MissingRights>> review_accounts() {
    std::map<std::string, MissingRights> missing;
    for (const ChartPart& part : kChartParts) {
      const Component* component = survey_.find(part.member);
      if (component == nullptr) continue;
      const std::string account = component->account.empty() ? "default" : component->account;
      const MissingRights some = KERF_TRY(reader_.missing_among(
          part.rights(*component, survey_.name_space), survey_.name_space, account));
      std::ranges::copy(some, std::back_inserter(missing[account]));
    }
    return missing;
  }

  Result<std::vector<GpuNode>> read_gpu_nodes() {
    std::vector<GpuNode> nodes;
    KERF_TRY(reader_.list("/api/v1/nodes", "", [&](const Json& object) {
      // An AKS cluster cannot be recognised by its version, but its nodes have this label.
      if (object["metadata"]["labels"]["kubernetes.azure.com/cluster"].exists()) {
        survey_.platform = Platform::kAks;
      }
      if (auto node = decode_gpu_node(object)) nodes.push_back(std::move(*node));
    }));
    return nodes;
  }

  Result<std::vector<OtherGpuDriver>> find_other_drivers() {
    std::vector<OtherGpuDriver> other_drivers;
    KERF_TRY(
        reader_.list("/api/v1/pods",
                     "fieldSelector=" +
                         url_escape("status.phase!=Succeeded,status.phase!=Failed,spec.nodeName!="),
                     [&other_drivers](const Json& pod) {
                       const auto vendor = vendor_of_other_plugin(pod);
                       if (!vendor) return;
                       const PodState state = decode_pod_state(pod);
                       other_drivers.push_back({state.node, "the pod " + state.name, *vendor});
                     }));
    if (!survey_.serves_claims) return other_drivers;
    for (const GpuVendor vendor : kGpuVendors) {
      const std::string driver(dra_driver_of(vendor));
      const auto add = [&](const Json& slice) {
        other_drivers.push_back(
            {slice["spec"]["nodeName"].text(), "the DRA driver " + driver, vendor});
      };
      KERF_TRY(reader_.list("/apis/resource.k8s.io/v1/resourceslices",
                            "fieldSelector=" + url_escape("spec.driver=" + driver), add));
    }
    return other_drivers;
  }

  Result<std::set<std::string>> read_runtime_classes() {
    std::set<std::string> classes;
    KERF_TRY(reader_.list("/apis/node.k8s.io/v1/runtimeclasses", "", [&](const Json& one) {
      classes.insert(one["metadata"]["name"].text());
    }));
    return classes;
  }

  Result<std::optional<GpuOperator>> read_gpu_operator() {
    std::optional<GpuOperator> found;
    // Discovery comes first. Anyone may ask whether a group is served, whereas a user without the
    // right to list gets "forbidden" even if the group does not exist.
    bool is_served = false;
    KERF_TRY(reader_.get("/apis/nvidia.com/v1", [&](const Json& /*list*/) { is_served = true; }));
    if (!is_served) return found;
    KERF_TRY(reader_.list("/apis/nvidia.com/v1/clusterpolicies", "",
                          [&found](const Json& policy) { found = decode_gpu_operator(policy); }));
    return found;
  }

  ClusterReader reader_;
  const SurveyOptions* options_;
  Survey survey_;
};

}  // namespace

Result<Survey> survey_cluster(ApiClient& api, const SurveyOptions& options) {
  Result<Survey> survey = Surveyor(api, options).run();
  if (!survey) return failed("cannot read the cluster: {}", survey.error().message);
  return survey;
}

}  // namespace kerf::doctor
