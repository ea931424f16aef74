#include "tools/operate/doctor/rights.h"

#include <algorithm>

#include "base/text.h"
#include "k8s/objects/object_kinds.h"

namespace kerf::doctor {
namespace {

// Adds each of `verbs` on each of `resources`. Both are separated by spaces.
void add_rights(std::vector<Right>& rights, std::string_view verbs, const std::string& group,
                std::string_view resources, const std::string& name_space = "",
                const std::string& name = "") {
  for (const std::string& resource : split_list(resources, ' ')) {
    for (const std::string& verb : split_list(verbs, ' ')) {
      Right right{verb, group, resource, name_space, name};
      if (std::ranges::count(rights, right) == 0) rights.push_back(std::move(right));
    }
  }
}

}  // namespace

std::string Right::text() const {
  const std::size_t slash = std::min(resource.find('/'), resource.size());
  std::string result = fmt::format("{} {}", verb, resource.substr(0, slash));
  if (!group.empty()) result += '.' + group;
  if (!name.empty()) result += '/' + name;
  if (slash < resource.size()) result += " --subresource=" + resource.substr(slash + 1);
  return name_space.empty() ? result : result + " -n " + name_space;
}

std::vector<Right> rights_to_install(const std::string& name_space) {
  std::vector<Right> rights;
  add_rights(rights, "create", "apiextensions.k8s.io", "customresourcedefinitions");
  add_rights(rights, "create", "rbac.authorization.k8s.io", "clusterroles clusterrolebindings");
  // Without these verbs, a user can grant only the rights that they already have.
  add_rights(rights, "escalate bind", "rbac.authorization.k8s.io", "clusterroles");
  add_rights(rights, "create", "admissionregistration.k8s.io",
             "mutatingwebhookconfigurations validatingwebhookconfigurations "
             "validatingadmissionpolicies validatingadmissionpolicybindings");
  add_rights(rights, "create", "rbac.authorization.k8s.io", "roles rolebindings", name_space);
  add_rights(rights, "create", "", "serviceaccounts secrets configmaps services", name_space);
  add_rights(rights, "create", "apps", "deployments daemonsets", name_space);
  add_rights(rights, "create", "policy", "poddisruptionbudgets", name_space);
  return rights;
}

std::vector<Right> rights_of_scheduler(const Component& scheduler, const std::string& name_space) {
  std::vector<Right> rights;
  add_rights(rights, "list watch", "", "pods nodes");
  add_rights(rights, "list watch", "kerf.dev", "reservations");
  for (const ObjectKind& kind : object_kinds()) {
    if (!kind.needs_rights) continue;
    // A path is /api/VERSION/RESOURCE or /apis/GROUP/VERSION/RESOURCE.
    const std::vector<std::string> parts = split_list(kind.path, '/');
    add_rights(rights, "list watch", parts.front() == "api" ? "" : parts[1], parts.back());
  }
  add_rights(rights, "create", "", "pods/binding pods/eviction events");
  add_rights(rights, "patch", "", "pods/status persistentvolumes persistentvolumeclaims");
  add_rights(rights, "patch", "kerf.dev", "queues/status reservations/status");
  add_rights(rights, "update patch", "resource.k8s.io",
             "resourceclaims resourceclaims/status resourceclaims/binding");
  if (scheduler.flag("--tiers") == "true") add_rights(rights, "patch", "", "nodes/status");

  const std::string lease_namespace = scheduler.flag("--lease-namespace").value_or(name_space);
  const std::string lease = scheduler.flag("--lease-name").value_or("kerf-scheduler");
  add_rights(rights, "create", "coordination.k8s.io", "leases", lease_namespace);
  add_rights(rights, "get update", "coordination.k8s.io", "leases", lease_namespace, lease);
  add_rights(rights, "create", "", "configmaps", lease_namespace);
  for (const char* suffix : {"-settings", "-mix", "-use", "-forecast", "-budgets", "-autoscaler"}) {
    add_rights(rights, "get update", "", "configmaps", lease_namespace, lease + suffix);
  }
  const std::string autoscaler = scheduler.flag("--autoscaler").value_or("none");
  if (autoscaler != "none") {
    add_rights(rights, "patch", "", "nodes");
    add_rights(rights, "create delete", "", "pods", lease_namespace);
  }
  if (autoscaler == "provisioning-request") {
    add_rights(rights, "list watch create delete", "", "podtemplates", lease_namespace);
    add_rights(rights, "list watch create delete", "autoscaling.x-k8s.io", "provisioningrequests",
               lease_namespace);
  }
  return rights;
}

std::vector<Right> rights_of_webhook(const Component& webhook, const std::string& name_space) {
  std::vector<Right> rights;
  if (const auto secret = webhook.flag("--tls-secret")) {
    add_rights(rights, "get patch", "", "secrets", name_space,
               secret->substr(secret->find('/') + 1));
    add_rights(rights, "get patch", "admissionregistration.k8s.io",
               "mutatingwebhookconfigurations validatingwebhookconfigurations", "",
               webhook.flag("--configuration").value_or("kerf"));
  }
  add_rights(rights, "list watch", "resource.k8s.io", "deviceclasses");
  add_rights(rights, "get", "", "namespaces");
  add_rights(rights, "get", "batch", "jobs");
  add_rights(rights, "get", "apps", "deployments replicasets statefulsets");
  if (webhook.flag("--tiers") == "true") {
    add_rights(rights, "list watch", "kerf.dev", "colocationprofiles");
    add_rights(rights, "list watch", "", "limitranges");
  }
  return rights;
}

std::vector<Right> rights_of_agent(const Component& agent, const std::string& /*name_space*/) {
  std::vector<Right> rights;
  add_rights(rights, "get list watch patch", "", "nodes");
  add_rights(rights, "list watch", "", "pods");
  add_rights(rights, "create", "", "events");
  if (agent.flag("--dra") == "true") {
    add_rights(rights, "list watch create update delete", "resource.k8s.io", "resourceslices");
    add_rights(rights, "get", "resource.k8s.io", "resourceclaims");
  }
  if (agent.flag("--measure") == "true") {
    add_rights(rights, "create patch", "kerf.dev", "nodeusages");
    add_rights(rights, "patch", "", "pods/resize");
  }
  return rights;
}

}  // namespace kerf::doctor
