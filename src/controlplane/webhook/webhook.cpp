#include "controlplane/webhook/webhook.h"

#include <algorithm>
#include <list>
#include <map>
#include <thread>

#include <absl/strings/escaping.h>

#include "base/json_output.h"
#include "base/recurring_problem.h"
#include "controlplane/webhook/feature_watch.h"
#include "controlplane/webhook/job_review.h"
#include "controlplane/webhook/tier_patch.h"
#include "infra/metrics/metrics.h"
#include "infra/metrics/status_page.h"
#include "k8s/client/reflector.h"
#include "k8s/fields/selector_codec.h"

namespace kerf {
namespace {

// The API server accepts objects of up to 3 MiB, and a review may hold an old and a new one.
constexpr std::size_t kMaxReviewBytes = std::size_t{7} << 20;

std::string encode_review(const std::string& uid, const Review& review) {
  JsonValue response = {{"uid", uid}, {"allowed", !review.denial}};
  if (review.denial) response["status"] = {{"code", 400}, {"message", *review.denial}};
  if (!review.warnings.empty()) response["warnings"] = review.warnings;
  if (!review.patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = absl::Base64Escape(review.patch);
  }
  return to_json_text(
      {{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}});
}

// Answers the webhook's HTTP requests. answer() runs on the server's one thread.
class Reviewer {
 public:
  Reviewer(const WebhookOptions& options, StatusPage& page, ApiClient* api)
      : options_(&options), page_(&page), reader_(api, options.workload_kinds) {}

  // Returns the reflectors that keep this object's view of the cluster current. The main thread
  // must pump them.
  std::list<Reflector> follow(const WebhookCluster& cluster) {
    std::list<Reflector> all;
    if (cluster.api == nullptr) return all;
    Api& api = *cluster.api;
    all.emplace_back(api, features_.collection());
    if (!cluster.applies_profiles) return all;
    all.emplace_back(
        api, Reflector::Options{
                 .path = "/apis/kerf.dev/v1alpha1/colocationprofiles",
                 .on_change = std::bind_front(&ColocationProfiles::profile_changed, &profiles_),
                 .on_remove = std::bind_front(&ColocationProfiles::profile_removed, &profiles_),
                 .may_be_undefined = true});
    all.emplace_back(
        api,
        Reflector::Options{
            .path = "/api/v1/limitranges",
            .on_change = std::bind_front(&ColocationProfiles::limit_range_changed, &profiles_),
            .on_remove = std::bind_front(&ColocationProfiles::limit_range_removed, &profiles_)});
    return all;
  }

  TextReply answer(const HttpCall& call) {
    if (call.path == "/metrics") page_->set_metrics(metrics());
    if (call.path != "/mutate" && call.path != "/validate" && call.path != "/colocate") {
      return page_->answer(call);
    }
    if (call.method != "POST") return {405, "POST an AdmissionReview\n"};
    const auto root = document_.parse(call.body);
    if (!root) return {400, fmt::format("not JSON: {}\n", root.error().cause)};
    const Json request = (*root)["request"];
    const std::string uid = request["uid"].text();
    if (uid.empty()) return {400, "not an AdmissionReview: request.uid is missing\n"};

    Review review;
    if (is_new_pod(request) && call.path == "/colocate") {
      const std::string name_space = request["namespace"].exists()
                                         ? request["namespace"].text()
                                         : namespace_of(request["object"]);
      review.patch = tier_patch_for(request["object"], name_space, profiles_, features_.features());
    } else if (is_new_pod(request)) {
      reader_.forget_old_answers();
      review = (call.path == "/mutate" ? mutate_pod : validate_pod)(
          request["object"], *options_, features_.features(),
          {&reader_, request["namespace"].text()});
    } else if (call.path == "/mutate" && request["operation"].text() == "CREATE" &&
               request["kind"]["group"].text() == "batch" &&
               request["kind"]["kind"].text() == "Job") {
      review = mutate_job(request["object"], *options_);
    }
    const char* outcome = review.patch.empty() ? "allowed" : "patched";
    ++counts_[{std::string(call.path.substr(1)), review.denial ? "denied" : outcome}];
    return {200, encode_review(uid, review), "application/json"};
  }

 private:
  static bool is_new_pod(const Json& request) {
    const auto is_or_absent = [](const Json& value, std::string_view expected) {
      return !value.exists() || value.text() == expected;
    };
    return request["object"].is_object() && is_or_absent(request["operation"], "CREATE") &&
           is_or_absent(request["kind"]["kind"], "Pod") && is_or_absent(request["subResource"], "");
  }

  std::string metrics() const {
    Metrics page;
    for (const auto& [key, count] : counts_) {
      page.counter("kerf_webhook_reviews_total",
                   "Admission reviews, by webhook (mutate, validate or colocate) and outcome "
                   "(allowed, patched or denied).",
                   count, {{"webhook", key.first}, {"outcome", key.second}});
    }
    return page.text();
  }

  const WebhookOptions* options_;
  StatusPage* page_;
  ObjectReader reader_;
  JsonDocument document_;
  ColocationProfiles profiles_;
  FeatureWatch features_;
  std::map<std::pair<std::string, std::string>, double> counts_;
};

}  // namespace

Result<> run_webhook(const std::string& address, const WebhookOptions& options,
                     const CertificateSource& certificates, WebhookCluster cluster,
                     const std::atomic<bool>& stop) {
  StatusPage page;
  Reviewer reviewer(options, page, cluster.review_api);
  HttpServer server =
      KERF_TRY(HttpServer::start({address, true, kMaxReviewBytes},
                                 [&](const HttpCall& call) { return reviewer.answer(call); }));
  std::optional<KeyPair> served;
  const auto serve = [&](const KeyPair& pair) -> Result<> {
    if (pair == served) return {};
    KERF_TRY(server.set_certificate(pair.certificate_pem, pair.key_pem));
    log::info("serving /mutate and /validate on port {}, with a new certificate", server.port());
    served = pair;
    return {};
  };

  RecurringProblem problem;
  std::list<Reflector> reflectors = reviewer.follow(cluster);
  const auto wait_a_moment = [&] {
    for (Reflector& reflector : reflectors) reflector.pump();
    if (cluster.api != nullptr) {
      cluster.api->poll(Millis(100));
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  };
  bool has_listed = false;
  for (Millis next_fetch; !stop; wait_a_moment()) {
    // A kind that cannot be read counts as listed, so that it does not block GPU pods. The log says
    // how to fix it.
    has_listed |= std::ranges::all_of(reflectors, &Reflector::is_settled);
    // Readiness does not depend on the certificate, since no probe can connect without one.
    page.set_readiness(has_listed ? "" : "the cluster has not been listed yet");
    if (steady_now() < next_fetch) continue;
    Result<> outcome = certificates.fetch().and_then(serve);
    if (!outcome && !served && certificates.must_work_at_once) return outcome;
    const bool ok =
        problem.check(outcome, served ? "keeping the last certificate" : "no certificate yet");
    next_fetch = steady_now() + (ok ? certificates.every : Millis(1000));
  }
  log::info("stopped");
  return {};
}

}  // namespace kerf
