#include "tools/operate/doctor/cluster_reader.h"

#include <algorithm>

#include "base/json_output.h"
#include "k8s/fields/names.h"
#include "k8s/fields/timestamp.h"

namespace kerf::doctor {
namespace {

// This pod passes the `restricted` Pod Security level, and any ResourceQuota that demands requests.
constexpr const char* kDryRunPod = R"({"apiVersion":"v1","kind":"Pod",
  "metadata":{"generateName":"kerf-doctor-"},
  "spec":{"automountServiceAccountToken":false,"containers":[{"name":"trial","image":"none",
    "resources":{"limits":{"cpu":"100m","memory":"64Mi","kerf.dev/gpu-milli":"100"}},
    "securityContext":{"runAsNonRoot":true,"allowPrivilegeEscalation":false,
      "capabilities":{"drop":["ALL"]},"seccompProfile":{"type":"RuntimeDefault"}}}]}})";

HttpRequest access_review(const Right& right, const std::string& name_space,
                          const std::string& account) {
  const std::size_t slash = right.resource.find('/');
  const JsonValue attributes = {
      {"verb", right.verb},
      {"group", right.group},
      {"resource", right.resource.substr(0, slash)},
      {"subresource", slash == std::string::npos ? "" : right.resource.substr(slash + 1)},
      {"namespace", right.name_space},
      {"name", right.name}};
  JsonValue review;
  JsonValue& spec = review["spec"];
  spec["resourceAttributes"] = attributes;
  if (!account.empty()) {
    spec["user"] = fmt::format("system:serviceaccount:{}:{}", name_space, account);
    spec["groups"] = JsonValue::array(
        {"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + name_space});
  }
  return json_request("POST",
                      fmt::format("/apis/authorization.k8s.io/v1/{}subjectaccessreviews",
                                  account.empty() ? "self" : ""),
                      to_json_text(review));
}

Result<> visit_body(const HttpResponse& response, const ClusterReader::Visitor& visit) {
  JsonDocument document;
  const Json object = KERF_TRY(parse_response(response, document));
  visit(object);
  return {};
}

}  // namespace

Result<> ClusterReader::get(const std::string& path, const Visitor& visit) {
  const HttpResponse response = api_->read({.path = path});
  return response.status == 404 ? Result<>() : visit_body(response, visit);
}

Result<> ClusterReader::list(const std::string& path, const std::string& query,
                             const Visitor& visit) {
  std::string next_page;
  do {
    const std::string page_path = fmt::format("{}?{}&limit=500&continue={}", path, query,
                                              url_escape(std::exchange(next_page, "")));
    KERF_TRY(get(page_path, [&](const Json& page) {
      next_page = page["metadata"]["continue"].text();
      std::ranges::for_each(page["items"].items(), visit);
    }));
  } while (!next_page.empty());
  return {};
}

Result<MissingRights> ClusterReader::missing_among(const std::vector<Right>& rights,
                                                   const std::string& name_space,
                                                   const std::string& account) {
  // There are dozens of rights, so several reviews are sent at a time.
  constexpr std::size_t kMaxInFlight = 16;
  std::vector<HttpResponse> responses(rights.size());
  for (std::size_t sent = 0, answered = 0; answered < rights.size(); api_->poll(Millis(100))) {
    for (; sent < std::min(rights.size(), answered + kMaxInFlight); ++sent) {
      api_->send(access_review(rights[sent], name_space, account),
                 [&, sent](const HttpResponse& response) {
                   responses[sent] = response;
                   ++answered;
                 });
    }
  }
  MissingRights missing;
  for (std::size_t i = 0; i < rights.size(); ++i) {
    if (is_retryable(responses[i])) {
      responses[i] = api_->read(access_review(rights[i], name_space, account));
    }
    KERF_TRY(visit_body(responses[i], [&](const Json& review) {
      if (!review["status"]["allowed"].boolean()) missing.push_back(rights[i].text());
    }));
  }
  return missing;
}

Result<WebhookDryRun> ClusterReader::try_webhook(const std::string& name_space) {
  using Outcome = WebhookDryRun::Outcome;
  const HttpResponse response = api_->read(
      json_request("POST", path_in_namespace(name_space, "pods") + "?dryRun=All", kDryRunPod));
  WebhookDryRun dry_run{Outcome::kUnchanged, name_space};
  const Result<> created = visit_body(response, [&dry_run](const Json& pod) {
    if (pod["spec"]["schedulerName"].text() == names::kScheduler) {
      dry_run.outcome = Outcome::kCompleted;
    }
  });
  if (created) return dry_run;
  dry_run.message = created.error().message;
  const auto says = [&dry_run](const char* words) {
    return dry_run.message.find(words) != std::string::npos;
  };
  // The API server quotes the name of a webhook that fails. An error that names none of Kerf's
  // webhooks says nothing about Kerf.
  if (!says(".kerf.dev\"")) return Failure(created.error());
  dry_run.outcome = says("failed calling webhook") ? Outcome::kUnreachable : Outcome::kRefused;
  return dry_run;
}

Result<Leader> ClusterReader::observe_leader(const std::string& name_space,
                                             const std::string& lease) {
  constexpr Millis kLongestWait{30'000};
  const std::string path =
      path_in_namespace(name_space, "leases", lease, "apis/coordination.k8s.io/v1");
  std::optional<std::string> first_renewal;
  for (const Millis began = api_->now();; api_->poll(Millis(250))) {
    Leader leader;
    std::string renewal;
    Millis duration;
    KERF_TRY(get(path, [&](const Json& object) {
      const Json spec = object["spec"];
      leader.holder = spec["holderIdentity"].text();
      renewal = spec["renewTime"].text();
      duration = Millis(1000) * spec["leaseDurationSeconds"].integer(0, 1LL << 31);
    }));
    if (!first_renewal) first_renewal = renewal;
    leader.is_renewing = renewal != first_renewal;
    if (leader.holder.empty() || leader.is_renewing || api_->now() > began + duration) {
      return leader;
    }
    if (api_->now() > began + kLongestWait) {
      // The local clock may differ from the leader's, so it is used only when the Lease is too long
      // to wait for.
      leader.is_renewing = wall_now() < parse_timestamp(renewal).value_or(Millis()) + duration;
      return leader;
    }
  }
}

}  // namespace kerf::doctor
